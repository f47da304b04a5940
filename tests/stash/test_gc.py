"""`lcc stash gc` deletes only what no session needs."""

import gzip
import os
import sqlite3
import sys
import uuid
from contextlib import closing
from importlib import import_module
from pathlib import Path

import pytest

import lcc
import sessions as s
from sessions import EVERYTHING
from stash_state import APPLY, digests, ledger_in, session_with_stubs

posix_only = pytest.mark.skipif(os.name != "posix", reason="POSIX limits and signals")
GC = ("stash", "gc", "--apply", "--older-than", "0", "--grace", "0")


def compacted_file(name):
    """A session in the client's folder and its copy, with the id of the one blob."""
    folder = Path.home() / ".claude/projects/p"
    records = s.claude(s.talk(0).call("Bash", s.log(name)).chat().messages)
    source = s.write(records, folder / f"{uuid.uuid4()}.jsonl")
    result = lcc.compact(source, copy=True, provider="recency")
    return source, result.path, s.ids_in(result.content)[0]


def test_gc_previews_keeps_a_trash_and_deletes_only_after_the_grace(cli, location, stash):
    *files, blob = compacted_file("gone")
    for path in files:
        assert "still exists" in cli(*APPLY, "--older-than", "0").said
        path.unlink()
    assert "not old enough" in cli(*APPLY).said
    assert blob in cli("stash", "gc", "--sole-user", "--older-than", "0").stdout
    assert len(digests(cli)) == 1
    cli(*APPLY, "--older-than", "0")
    assert digests(cli) == []
    cli("stash", "verify")
    assert lcc.recall(blob) == s.log("gone").encode()
    # A recall puts it back, but uploads nothing.
    cli(*APPLY, blob, "--stash", stash if location.startswith("s3") else location)
    cli(*APPLY, "--grace", "0")
    cli("recall", blob, code=2)


def test_gc_keeps_what_a_session_refers_to_directly_or_through_a_blob(cli, home):
    *inner_files, inner = compacted_file("inner")
    *outer_files, outer = compacted_file(f"see lcc recall {inner} ")
    moved = home / ".codex/archived_sessions/rollout-moved.jsonl"
    moved.parent.mkdir(parents=True)
    moved.write_text(f"lcc recall {outer}")
    for path in (*inner_files, *outer_files):
        path.unlink()
    assert "Kept 2: a session or another blob refers" in cli(*APPLY, "--older-than", "0").said
    assert "Moved 0" in cli(*APPLY, inner).said
    moved.rename(moved.with_suffix(".jsonl.xz"))
    assert "it is compressed" in cli(*APPLY, "--older-than", "0", code=1).said


def test_gc_keeps_untracked_blobs_unless_asked_by_age(cli, stash):
    lcc.compact(s.talk(1).messages, provider="recency")
    stash.joinpath("0" * 64).write_text("unknown to the ledger")
    stash.joinpath("notes.txt").write_text("no blob at all")
    assert "Kept 2: its stubs may be where lcc cannot look" in cli(*APPLY, "--older-than", "0").said
    assert "Moved 0" in cli(*APPLY, "--untracked-older-than", "1").said
    assert "Moved 2" in cli(*APPLY, "--untracked-older-than", "0").said
    assert os.listdir(stash) == ["notes.txt"]


def test_gc_keeps_a_blob_that_someone_else_stored_first(cli, monkeypatch):
    with monkeypatch.context() as other:
        other.setenv("LCC_DATA_DIR", "their-ledger")
        compacted_file("both")
    for path in compacted_file("both")[:2]:
        path.unlink()
    assert "Moved 0" in cli(*APPLY, "--older-than", "0").said


@posix_only
def test_gc_refuses_a_shared_stash(cli, location):
    lcc.compact(s.talk().messages)
    if not location.startswith("s3"):
        Path(location.removeprefix("sqlite:///")).chmod(0o770)
    assert "--sole-user" in cli("stash", "gc", "--apply", code=2).said


@pytest.mark.skipif(sys.platform != "linux", reason="file names that are not UTF-8")
def test_gc_sees_through_linked_folders_and_odd_file_names(cli, home):
    source, copy, _ = compacted_file("linked")
    source.unlink()
    (home / ".claude/projects/linked").symlink_to(Path.cwd())
    copy.rename("moved.jsonl")
    (odd := home / os.fsdecode(b"caf\xe9")).mkdir()
    os.chdir(odd)
    compacted_file("odd")
    assert "Moved 0" in cli(*APPLY, "--older-than", "0").said


@pytest.mark.parametrize("next_step", [GC, ("stash", "repair")], ids=str)
def test_a_session_that_comes_back_gets_its_blobs_out_of_the_trash(cli, home, next_step):
    path = session_with_stubs(home)
    path.rename(home / "away")
    assert "Moved 6" in cli(*GC).said
    (home / "away").rename(path)
    assert cli("stash", "verify", code=1).stdout.count("missing") == 6
    cli(*next_step)
    cli(*GC)
    cli("stash", "verify")
    assert s.sent(lcc.restore(path, output="whole").content) == s.talk().messages


@pytest.mark.parametrize("data", [s.log("a", 99).encode(), s.as_lines(s.claude(s.talk().messages))])
def test_a_file_that_vanished_from_the_users_own_folder_may_have_moved(cli, data):
    Path("before").mkdir()
    Path("before/long").write_bytes(data)
    lcc.compact("before/long", output="before/short", provider="recency")
    Path("before/long").unlink()
    Path("before").rename("after")
    for _ in range(2):
        assert "Moved 0" in cli(*GC).said
    assert lcc.restore("after/short", output="whole").report.restored


def test_gc_and_repair_read_a_compressed_rollout(cli, home, stash):
    zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    folder = home / ".codex/sessions/2026"
    source = s.write(s.codex(s.talk().messages), folder / "rollout-source.jsonl")
    small = lcc.compact(
        source, output=folder / "rollout-small.jsonl", fold="none", **EVERYTHING
    ).path
    for path in (source, small):
        path.with_suffix(".jsonl.zst").write_bytes(zstd.compress(path.read_bytes()))
        path.unlink()
    assert "Kept 6: a session" in cli(*GC, "--untracked-older-than", "0").said
    os.unlink(next(stash.iterdir()))
    assert "Rebuilt 1" in cli("stash", "repair").said
    packed = small.with_suffix(".jsonl.zst")
    packed.write_bytes(packed.read_bytes()[:-20])
    assert "compression is damaged" in cli(*GC, "--untracked-older-than", "0", code=1).said


def test_a_session_that_the_user_packed_is_not_taken_for_deleted(cli, home):
    path = session_with_stubs(home)
    path.with_suffix(".jsonl.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()
    assert "Moved 0" in cli(*GC).said


def test_gc_takes_a_clients_missing_folder_for_one_that_has_moved(cli, home):
    session_with_stubs(home)
    (home / ".claude").rename(home / "elsewhere")
    assert "Moved 0" in cli(*GC).said


def test_gc_leaves_the_trash_alone_if_it_cannot_read_the_ledger(cli, home):
    small = lcc.compact(s.talk().messages, output="small.json", **EVERYTHING).path
    small.rename("away.json")
    assert "Moved 6" in cli(*APPLY, "--untracked-older-than", "0").said
    Path("away.json").rename(small)
    with closing(sqlite3.connect(ledger_in(home))) as ledger:
        ledger.execute("PRAGMA user_version = 99")
    assert "from a newer lcc" in cli(*GC, code=1).said
    assert lcc.restore(small.read_bytes()).messages == s.talk().messages
