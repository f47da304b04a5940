"""What gc must keep: at the edges of its ages, beside a running pass, and when it cannot see."""

import os
import time
from pathlib import Path

import pytest

import lcc
import sessions as s
from inline_plugins import memory_stash, plug
from lcc.plugin import Session
from sessions import EVERYTHING
from stash_state import APPLY, digests, ledger_in, put

DAY = 86_400
ANY_AGE = (*APPLY, "--older-than", "0", "--untracked-older-than", "0")
MESSAGES = s.talk(1).messages


def set_clock(monkeypatch, seconds):
    monkeypatch.setattr(time, "time", lambda: seconds)


def deleted_session(home, name="a"):
    """Compact a session in its client's folder, and delete it as the client would."""
    path = s.write(s.claude(MESSAGES), home / f".claude/projects/{name}/{s.SESSION}.jsonl")
    assert lcc.compact(path, **EVERYTHING).report.checkpoint
    path.unlink()


@pytest.mark.parametrize("ledger", ["kept", "lost"])
def test_a_blob_that_a_pass_claims_while_gc_runs_stays_in_the_stash(cli, monkeypatch, home, ledger):
    stash = memory_stash(monkeypatch)
    monkeypatch.setenv("LCC_STASH", "memory://")
    lcc.compact(s.talk(2).messages, **EVERYTHING)
    if ledger == "lost":
        ledger_in(home).unlink()
    get = stash.get
    claimed = []

    def get_after_a_pass(wanted):
        stash.get = get
        claimed.extend(s.ids_in(lcc.compact(MESSAGES, **EVERYTHING).content))
        return get(wanted)

    stash.get = get_after_a_pass
    assert "Moved 1 blob" in cli(*ANY_AGE).said
    assert [digest[:12] for digest in digests(cli)] == claimed
    cli("stash", "verify")


def test_an_earlier_blob_stays_while_a_later_pass_may_have_taken_its_stub_elsewhere(cli, home):
    path = s.write(s.claude(MESSAGES), home / f".claude/projects/p/{s.SESSION}.jsonl")
    small = s.sent(lcc.compact(path, output=path.with_name("small.jsonl"), **EVERYTHING).content)
    later = s.talk(0)
    later.messages = small
    lcc.compact(later.call("Bash", s.log("later")).chat().messages, **EVERYTHING)
    for file in path.parent.iterdir():
        file.unlink()
    assert "Moved 0" in cli(*APPLY, "--older-than", "0").said


@pytest.mark.parametrize(("days", "left"), [(29.9, 1), (30.1, 0)])
def test_a_blob_ages_from_the_last_pass_that_used_it(cli, home, stash, monkeypatch, days, left):
    now = time.time()
    set_clock(monkeypatch, now - 100 * DAY)
    deleted_session(home, "first")
    set_clock(monkeypatch, now)
    deleted_session(home, "second")
    os.utime(next(stash.iterdir()), (0, 0))
    set_clock(monkeypatch, now + days * DAY)
    cli(*APPLY)
    assert len(digests(cli)) == left


def test_a_blob_that_someone_stored_again_after_its_pass_is_not_tracked(cli, home, stash):
    deleted_session(home)
    blob = next(stash.iterdir())
    later = time.time() + 2 * 3600
    os.utime(blob, (later, later))
    assert "where lcc cannot look" in cli(*APPLY, "--older-than", "0").said


def test_storing_a_blob_again_makes_it_young(cli, stash, monkeypatch):
    lcc.compact(MESSAGES, **EVERYTHING)
    blob = next(stash.iterdir())
    os.utime(blob, (0, 0))
    monkeypatch.setenv("LCC_STASH", str(stash))
    monkeypatch.setenv("LCC_DATA_DIR", "another-ledger")
    lcc.compact(MESSAGES, **EVERYTHING)
    monkeypatch.setenv("LCC_DATA_DIR", "a-third-ledger")
    assert "Moved 0" in cli(*APPLY, "--untracked-older-than", "1").said


@pytest.mark.parametrize(("days", "deleted"), [(6.9, 0), (7.1, 1)])
def test_the_trash_keeps_a_blob_for_the_whole_grace(cli, stash, monkeypatch, days, deleted):
    digest = put(stash, b"unused")
    cli(*ANY_AGE)
    set_clock(monkeypatch, time.time() + days * DAY)
    assert f"Deleted {deleted}" in cli(*APPLY).said
    assert (stash.with_name("trash") / digest).exists() != bool(deleted)


def test_naming_a_blob_takes_no_other_and_a_wrong_name_takes_none(cli, stash):
    named = put(stash, b"named")
    other = put(stash, b"other")
    assert "names 0 blobs" in cli(*APPLY, named[:12], "0" * 12, code=2).said
    twin = stash / (named[:12] + "0" * 52)
    twin.write_text("another blob with that prefix")
    assert "names 2 blobs" in cli(*APPLY, named[:12], code=2).said
    twin.unlink()
    cli(*APPLY, named)
    assert digests(cli) == [other]


def test_every_blob_stays_that_any_session_reaches_through_other_blobs(cli, home, stash):
    put(stash, b"unused")
    needed = []
    for name in ("one", "two"):
        needed.append(put(stash, name.encode()))
        for _ in range(3):
            needed.append(put(stash, f"lcc recall {needed[-1][:12]}".encode()))
        s.write([f"lcc recall {needed[-1][:12]}"], home / f".claude/projects/p/{name}.jsonl")
    cli(*ANY_AGE)
    assert sorted(digests(cli)) == sorted(needed)


def test_a_blob_stays_that_a_younger_blob_names(cli, stash):
    old = put(stash, b"old")
    os.utime(stash / old, (0, 0))
    put(stash, f"lcc recall {old[:12]}".encode())
    assert "Moved 0" in cli(*APPLY, "--untracked-older-than", "1").said


def test_every_stub_of_a_large_session_is_seen(cli, home, stash):
    first, astride, last = (put(stash, name) for name in (b"first", b"astride", b"last"))
    # The file is read 8 MiB at a time, and one stub lies across that boundary.
    data = f"lcc recall {first[:12]}".encode().ljust(8 * 1024**2 - 22)
    data += f"lcc recall {astride[:12]} lcc recall {last[:12]}".encode()
    s.write([], home / ".claude/projects/p/large.jsonl").write_bytes(data)
    assert "Moved 0" in cli(*ANY_AGE).said


def test_a_session_that_was_renamed_in_its_folder_is_not_taken_for_deleted(cli, home):
    path = s.write(s.claude(MESSAGES), home / f".claude/projects/[p]/{s.SESSION}.jsonl")
    lcc.compact(path, **EVERYTHING)
    path.unlink()
    Path(f"{path}.bz2").write_bytes(b"packed")
    assert "Moved 0" in cli(*APPLY, "--older-than", "0").said


def test_a_session_in_a_database_keeps_its_blobs_until_it_is_deleted(cli, monkeypatch, stash):
    contents = {"one": s.as_lines(s.claude(MESSAGES))}

    def lcc_list_sessions(session_id):
        return [Session("base", name) for name in contents if session_id in (None, name)]

    hooks = {
        "lcc_list_sessions": lcc_list_sessions,
        "lcc_list_session_places": lambda: [Path.home()],
        "lcc_export_session": lambda session: contents[session.id],
        "lcc_save_session": lambda session, content: contents.update({session.id: content}),
    }
    plug(monkeypatch, ["clients"], "base", hooks)
    lcc.compact("base:one", **EVERYTHING)
    assert "still exists" in cli(*ANY_AGE).said
    contents["fork"] = contents.pop("one")
    assert "Kept 1: a session" in cli(*ANY_AGE).said
    contents.clear()
    assert "Moved 1" in cli(*APPLY, "--older-than", "0").said


@pytest.mark.parametrize("failing", ["lcc_list_sessions", "lcc_export_session"])
def test_gc_stops_if_a_client_cannot_show_its_sessions(cli, monkeypatch, stash, failing):
    hooks = {
        "lcc_list_sessions": lambda: [Session("base", "one")],
        "lcc_export_session": lambda: b"",
    }
    plug(monkeypatch, ["clients"], "base", hooks | {failing: lambda: 1 / 0})
    digest = put(stash, b"perhaps in use")
    cli(*ANY_AGE, code=1)
    assert digests(cli) == [digest]
    cli("stash", "verify")


@pytest.mark.parametrize("name", ["small.json", "not\u200bprintable.json"])
def test_a_file_that_a_pass_wrote_keeps_its_blobs_whatever_their_age(cli, name):
    lcc.compact(MESSAGES, output=name, **EVERYTHING)
    assert "Moved 0" in cli(*ANY_AGE).said


def test_stubs_that_went_to_the_caller_are_not_tracked_by_their_source(cli, monkeypatch):
    sessions = [Session("base", "one")]
    hooks = {
        "lcc_list_sessions": lambda: sessions,
        "lcc_list_session_places": lambda: [Path.home()],
        "lcc_export_session": lambda: s.as_lines(s.claude(MESSAGES)),
    }
    plug(monkeypatch, ["clients"], "base", hooks)
    lcc.compact("base:one", **EVERYTHING)
    sessions.clear()
    assert "where lcc cannot look" in cli(*APPLY, "--older-than", "0").said
