"""Each backend under the contract, under load and under upkeep."""

import json
import os
import random
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import anyio
import pytest

import lcc
import sessions as s
from lcc.testing import StashContract
from loopback import Reply, Server
from test_agent import connected

BACKENDS = ["files", "sqlite", pytest.param("s3", marks=pytest.mark.servers)]
KILLS = int(os.environ.get("LCC_TEST_KILLS", "20"))
LCC = [sys.executable, "-P", "-m", "lcc"]
APPLY = ("stash", "gc", "--apply", "--sole-user")
posix_only = pytest.mark.skipif(os.name != "posix", reason="POSIX limits and signals")


@pytest.fixture(params=BACKENDS)
def location(request, home, tmp_path, monkeypatch):
    where = str(tmp_path / "stash")
    if request.param == "sqlite":
        where = f"sqlite:///{tmp_path.as_posix()}/stash.db"
    elif request.param == "s3":
        request.getfixturevalue("s3_server").configure(monkeypatch)
        where = f"s3://stash/{uuid.uuid4().hex}"
    monkeypatch.setenv("LCC_STASH", where)
    return where


class TestBackends(StashContract):
    @pytest.fixture(autouse=True)
    def _choose(self, location):
        self.location = lambda _folder: location


@pytest.fixture
def backend(location, tmp_path):
    contract = StashContract()
    contract.location = lambda _folder: location
    return contract.open(tmp_path)


def digests(cli):
    return [line.split()[0] for line in cli("stash", "ls").stdout.splitlines()]


def test_recall_search_restore_the_hook_and_mcp_work(cli, location, stash):
    small = lcc.compact(s.talk().messages, provider="recency")
    assert lcc.restore(small.content).messages == s.talk().messages
    assert lcc.search("step1_5", small.content)[0].line == 6
    reply = cli(
        "hook", "compact", stdin=s.hook_event(s.talk(2, 50).messages, {"provider": "recency"})
    )

    async def recall():
        async with connected() as client:
            return (
                (await client.call_tool("recall", {"id": s.ids_in(reply.stdout)[0]}))
                .content[0]
                .text
            )

    assert anyio.run(recall) == s.log("step0", 50)
    assert not stash.exists()


def distinct_session(name, outputs=30):
    builder = s.talk(0)
    for step in range(outputs):
        builder.call("Bash", s.log("common" if step % 3 == 0 else name, 20 + step))
    return builder.chat().messages


def start_pass(name):
    source = Path(f"{name}.json")
    source.write_text(json.dumps(distinct_session(name)))
    command = [*LCC, "compact", source, "-o", f"{name}.out", *s.ALL]
    return subprocess.Popen(command, stderr=subprocess.DEVNULL)


def assert_whole(name):
    Path(f"{name}.json").unlink()  # or recall would repair from it
    assert lcc.restore(f"{name}.out").messages == distinct_session(name)


def test_eight_passes_at_once_beside_gc(cli, location):
    passes = [start_pass(f"pass{n}") for n in range(8)]
    while any(each.poll() is None for each in passes):
        cli(*APPLY, "--untracked-older-than", "0", "--older-than", "0")
    assert [each.returncode for each in passes] == [0] * 8
    cli("stash", "verify")
    for number in range(8):
        assert_whole(f"pass{number}")


@pytest.mark.servers
def test_killed_passes_leave_no_dead_stub_and_no_partial_output(cli, location):
    assert start_pass("warm").wait() == 0  # a new server's first writes are slow
    started = time.monotonic()
    assert start_pass("timed").wait() == 0
    duration, draw = time.monotonic() - started, random.Random(1)
    for number in range(KILLS):
        running = start_pass(name := f"killed{number}")
        time.sleep(duration * draw.uniform(0.5, 1.05))  # the first half only imports
        running.kill()
        running.wait()
        if Path(f"{name}.out").exists():
            assert_whole(name)
    assert len(list(Path().glob("killed*.out"))) < KILLS, "no pass was cut short"
    assert start_pass("after").wait() == 0
    assert_whole("after")
    assert (
        "damaged "
        not in subprocess.run([*LCC, "stash", "verify"], capture_output=True, text=True).stdout
    )


@pytest.mark.servers
@pytest.mark.parametrize("where", ["small/stash", "sqlite:///small/stash.db"])
def test_a_full_disk_gives_a_clear_error_and_no_output(where):
    Path("small").mkdir()
    Path("big.json").write_text(json.dumps(distinct_session("full", 400)))
    script = 'mount -t tmpfs -o size=64k none small && exec "$@"'
    command = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        script,
        "-",
        *LCC,
        "compact",
        "big.json",
        "-o",
        "out",
        "--stash",
        where,
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and not Path("out").exists()
    assert "cannot write to the stash" in done.stderr
    assert "No space left" in done.stderr or "disk is full" in done.stderr


@pytest.mark.servers
def test_a_server_that_goes_away_gives_a_clear_error_and_no_output(cli, tmp_path, monkeypatch):
    from seaweed import Seaweed

    with Seaweed(tmp_path / "server") as server:
        server.configure(monkeypatch)
        lcc.compact(s.talk().messages, stash="s3://stash")
    given = json.dumps(s.talk(9).messages)
    result = cli("compact", "-", "--stash", "s3://stash", stdin=given, code=1)
    assert "the stash s3://stash" in result.said and result.stdout == ""


@pytest.mark.parametrize("where", ["file/stash", "sqlite:///file", "sqlite:///theirs.db"])
def test_a_stash_that_cannot_be_written_gives_no_output(cli, where):
    Path("file").write_text("Not a folder, nor a database.")
    with closing(sqlite3.connect("theirs.db")) as database:
        database.execute("CREATE TABLE blobs (theirs)")
    result = cli("compact", "-", "--stash", where, stdin=json.dumps(s.talk().messages), code=1)
    assert "the stash" in result.said and result.stdout == ""


def test_verify_finds_damage_and_repair_mends_it(cli, backend):
    source = s.write(s.codex(s.talk().messages))
    lcc.compact(source, provider="recency", reduce=1)
    damaged, missing, *_ = before = digests(cli)
    backend.put({damaged: b"rot"})
    backend.delete([missing])
    assert cli("stash", "verify", code=1).stdout.split() == ["damaged", damaged, "missing", missing]
    source.rename(moved := Path("elsewhere.jsonl"))
    assert "not found" in cli("stash", "repair", code=1).stdout
    assert "Rebuilt 2 blobs" in cli("stash", "repair", moved.parent).said
    cli("stash", "verify")
    assert sorted(digests(cli)) == sorted(before)


def test_repair_needs_no_ledger(cli, home):
    source = s.write(s.claude(s.talk().messages), home / ".claude/projects/p/a.jsonl")
    small = lcc.compact(source, copy=True).path
    for folder in set(home.iterdir()) - {home / ".claude"}:
        shutil.rmtree(folder)
    cli("stash", "repair")
    assert s.sent(lcc.restore(small, copy=True).content) == s.talk().messages


def test_copy_moves_every_blob_both_ways(cli, location):
    small = lcc.compact(s.talk().messages, stash="first")
    cli("stash", "copy", "first", location)
    assert "Copied 0 blobs" in cli("stash", "copy", "first", location).said
    cli("stash", "copy", location, "last")
    shutil.rmtree("first")
    assert lcc.restore(small.content, stash="last").messages == s.talk().messages


def compacted_file(name):
    """A session in the client's folder and its copy, with the id of the one blob."""
    folder = Path.home() / ".claude/projects/p"
    records = s.claude(s.talk(0).call("Bash", s.log(name)).chat().messages)
    source = s.write(records, folder / f"{uuid.uuid4()}.jsonl")
    result = lcc.compact(source, copy=True, provider="recency")
    return source, result.path, s.ids_in(result.content)[0]


def test_gc_previews_keeps_a_trash_and_deletes_only_after_the_grace(cli, location):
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
    cli(*APPLY, blob)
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


def test_a_ledger_from_a_newer_version_is_left_alone(cli, home):
    small = lcc.compact(s.talk().messages)
    with closing(sqlite3.connect(next(home.rglob("ledger.db")))) as database:
        database.execute("PRAGMA user_version = 2")
    assert "from a newer lcc" in cli("restore", "-", stdin=small.content).said
    assert "from a newer lcc" in cli("compact", "-", stdin=small.content, code=1).said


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


@pytest.mark.servers
def test_an_upload_cut_short_does_not_replace_a_sound_blob(cli, s3_server, monkeypatch):
    s3_server.configure(monkeypatch)
    where = f"s3://stash/{uuid.uuid4().hex}"
    small = lcc.compact(s.talk().messages, stash=where)

    def forward_without_the_body(request):
        headers = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
        head = f"{request.method} {request.path} HTTP/1.1\r\n{headers}\r\n"
        with socket.create_connection(("127.0.0.1", urlsplit(s3_server.url).port)) as server:
            server.sendall(head.encode())
            server.shutdown(socket.SHUT_WR)
            while server.recv(4096):
                pass
        return Reply(status=400)

    with Server(forward_without_the_body) as relay, monkeypatch.context() as cut:
        cut.setenv("AWS_ENDPOINT_URL", relay.url)
        cli("compact", "-", "--stash", where, stdin=json.dumps(s.talk().messages), code=1)
    assert {request.method for request in relay.requests} == {"PUT"}
    assert lcc.restore(small.content).messages == s.talk().messages
