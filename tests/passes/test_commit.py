"""A pass takes effect in order: the ledger, the stash, the output. A failure loses nothing."""

import errno
import os
import shutil
import sqlite3
import sys
from contextlib import closing, nullcontext
from pathlib import Path

import pytest

import lcc
import sessions as s
from inline_plugins import everything, memory_stash, plug, provider
from lcc.plugin import FileStash, Session
from sessions import EVERYTHING
from stash_state import digests, ledger_in

MESSAGES = s.talk(2).messages
LATER_TURN = s.as_lines(s.claude(s.talk(0).messages[:1], f"u{len(MESSAGES) - 1}", "later"))


@pytest.fixture
def session(home):
    return s.write(s.claude(MESSAGES), home / f".claude/projects/p/{s.SESSION}.jsonl")


def outcomes(home):
    with closing(sqlite3.connect(ledger_in(home))) as ledger:
        return [name for (name,) in ledger.execute("SELECT outcome FROM passes ORDER BY id")]


def disk_full(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def compact_while(monkeypatch, source, meanwhile):
    """Make a pass, and call `meanwhile` after it has read the source."""

    def rank(request):
        meanwhile()
        return everything(request)

    provider(monkeypatch, "slow", rank)
    return lcc.compact(source, provider="slow", reduce=1)


def test_blobs_are_stored_after_the_ledger_knows_them_and_before_the_output(monkeypatch, home):
    stash = memory_stash(monkeypatch)
    store = stash.put
    seen = []

    def put(blobs):
        seen.append((outcomes(home), Path("out").exists()))
        store(blobs)

    stash.put = put
    report = lcc.compact(MESSAGES, output="out", stash="memory://", **EVERYTHING).report
    assert seen == [(["COMPACTED"], False)]
    assert (report.applied, report.stash, report.output) == (True, "memory://", "out")


@pytest.mark.parametrize("put", [disk_full, lambda blobs: None], ids=["fails", "forgets"])
def test_a_session_is_untouched_if_the_stash_does_not_keep_its_blobs(
    cli, monkeypatch, home, session, put
):
    memory_stash(monkeypatch).put = put
    before = session.read_bytes()
    with pytest.raises(lcc.StashError):
        lcc.compact(session, stash="memory://", **EVERYTHING)
    assert session.read_bytes() == before
    assert outcomes(home) == ["STASH_FAILED"]
    cli("stash", "verify", "--stash", "memory://")


def test_a_pass_that_the_ledger_cannot_record_writes_nothing_but_a_restore_goes_on(home):
    small = lcc.compact(MESSAGES, **EVERYTHING).messages
    with closing(sqlite3.connect(ledger_in(home))) as ledger:
        ledger.execute("PRAGMA user_version = 99")
    with pytest.raises(lcc.StashError, match="newer lcc"):
        lcc.compact(MESSAGES, output="out", **EVERYTHING)
    assert not Path("out").exists()
    thought = s.TranscriptBuilder().thinking("Hm.").assistant("Done.").messages
    assert lcc.restore(small + thought).messages == MESSAGES + thought[1:]


def test_thinking_that_a_restore_takes_out_is_stashed(cli):
    small = lcc.compact(MESSAGES, **EVERYTHING).messages
    thought = s.TranscriptBuilder().thinking("The shard is full.").assistant("Done.").messages
    lcc.restore(small + thought, output="whole")
    assert "shard is full" not in Path("whole").read_text()
    assert b"The shard is full." in [lcc.recall(digest) for digest in digests(cli)]


def test_a_turn_that_arrives_during_the_ranking_is_not_cut_off(monkeypatch, stash, session):
    grown = session.read_bytes() + LATER_TURN
    with pytest.raises(lcc.SessionOpenError, match="changed while lcc read it"):
        compact_while(monkeypatch, session, lambda: session.write_bytes(grown))
    assert session.read_bytes() == grown
    assert not stash.exists()


def test_a_turn_that_arrives_while_blobs_are_stored_is_not_cut_off(monkeypatch, home, session):
    grown = session.read_bytes() + LATER_TURN
    put = FileStash.put

    def put_slowly(self, blobs):
        session.write_bytes(grown)
        put(self, blobs)

    monkeypatch.setattr(FileStash, "put", put_slowly)
    with pytest.raises(lcc.SessionOpenError, match="changed while lcc read it"):
        lcc.compact(session, **EVERYTHING)
    assert session.read_bytes() == grown
    assert outcomes(home) == ["OUTPUT_FAILED"]


def test_a_session_that_is_replaced_during_a_pass_gets_no_checkpoint(monkeypatch, session):
    other = session.read_bytes()
    Path("other").write_bytes(other)
    with pytest.raises(lcc.SessionOpenError, match="changed while lcc read it"):
        compact_while(monkeypatch, session, lambda: os.replace("other", session))
    assert session.read_bytes() == other


def test_a_failed_append_is_taken_back(monkeypatch, session):
    memory_stash(monkeypatch)
    before = session.read_bytes()
    write = os.write

    def write_half(descriptor, data):
        write(descriptor, data[: len(data) // 2])
        disk_full()

    with monkeypatch.context() as patch, pytest.raises(lcc.LccError, match="cannot append"):
        patch.setattr(os, "write", write_half)
        lcc.compact(session, stash="memory://", **EVERYTHING)
    assert session.read_bytes() == before


@pytest.fixture
def database(monkeypatch):
    """The versions of the one session `base:one`, which a client keeps outside any file."""
    versions = [s.as_lines(s.claude(MESSAGES))]
    hooks = {
        "lcc_list_sessions": lambda: [Session("base", "one")],
        "lcc_export_session": lambda: versions[-1],
        "lcc_save_session": lambda content: versions.append(content) or "base resume",
        "lcc_lock_session": lambda: nullcontext(),
    }
    plug(monkeypatch, ["clients"], "base", hooks)
    return versions


def test_a_session_in_a_database_is_saved_unless_a_copy_is_asked_for(database):
    lcc.compact("base:one", output="copy", **EVERYTHING)
    lcc.compact("base:one", copy=True, **EVERYTHING)
    assert len(database) == 1
    result = lcc.compact("base:one", **EVERYTHING)
    assert database[1:] == [result.content]
    assert (result.report.resume, result.report.output) == ("base resume", "base:one")
    lcc.restore("base:one")
    assert s.sent(database[-1]) == MESSAGES
    lcc.restore("base:one")
    assert len(database) == 3


def test_a_session_in_a_database_that_changes_during_a_pass_is_not_saved(monkeypatch, database):
    grown = database[0] + LATER_TURN
    with pytest.raises(lcc.SessionOpenError, match="changed while lcc read it"):
        compact_while(monkeypatch, "base:one", lambda: database.append(grown))
    assert database[-1] == grown


def test_a_later_pass_stores_the_blobs_of_earlier_stubs_in_its_own_stash():
    small = lcc.compact(MESSAGES, stash="first", **EVERYTHING).messages
    later = s.talk(0)
    later.messages = small
    later.call("Bash", s.log("later")).chat()
    smaller = lcc.compact(later.messages, stash="second", **EVERYTHING).content
    shutil.rmtree("first")
    restored = lcc.restore(smaller, stash="second").messages
    assert s.outputs(restored) == [s.log("step0"), s.log("step1"), s.log("later")]


@pytest.mark.parametrize("ledger", ["kept", "lost"])
def test_an_output_with_a_dead_stub_is_protected_until_its_blob_is_back(home, stash, ledger):
    messages = s.talk(0).call("Bash", s.log("long", 400)).chat().messages
    small = lcc.compact(messages, provider="rules").messages
    assert "--lines" in s.outputs(small)[0]
    stash.rename("away")
    if ledger == "lost":
        ledger_in(home).unlink()
    assert lcc.compact(small, **EVERYTHING).messages == small
    assert lcc.restore(small, stash="away").messages == messages


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux flushes a folder with fsync")
def test_each_blob_and_its_name_are_on_the_disk_before_the_output_shows(monkeypatch, stash):
    flushed = set()

    def fsync(descriptor):
        if not Path("out").exists():
            flushed.add(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(os, "fsync", fsync)
    lcc.compact(MESSAGES, output="out", **EVERYTHING)
    assert {path.stat().st_ino for path in (stash, *stash.iterdir())} <= flushed
