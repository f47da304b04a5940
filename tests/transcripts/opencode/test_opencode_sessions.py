"""OpenCode's stored sessions: its database, lcc's file of passes, summaries and forks."""

import json
import os
import time
from pathlib import Path

import pytest

import conversations as c
import sessions as s
import stored
from stash_state import digests
from stored import StoredOpenCode1, StoredOpenCode2, contents_of, context_of, history_of

DEEP = ("--deep", "--provider", "recency", "--keep-share", "0.002")
GC = ("stash", "gc", "--apply", "--older-than", "0", "--untracked-older-than", "0", "--grace", "0")


@pytest.fixture(params=[StoredOpenCode1, StoredOpenCode2])
def line(request):
    return request.param


@pytest.fixture
def session(line):
    return line(c.conversation(c.work(24)))


@pytest.fixture
def hook(cli):
    def send(name, event):
        words = ("hook", name, "--client", "opencode")
        return json.loads(cli(*words, stdin=json.dumps(event)).stdout)

    return send


def texts_of(reference):
    return [block.text for block in context_of(reference)]


def test_the_database_is_never_written_to(cli, session):
    before = session.database.read_bytes()
    cli("compact", *DEEP)
    assert s.ids_in(texts_of(session.reference))
    cli("restore", session.reference)
    assert session.database.read_bytes() == before


def test_without_the_plugin_only_a_copy_is_made(cli, home, session):
    (home / session.adapter).unlink()
    whole = contents_of(session.reference)
    assert "lcc setup opencode" in cli("compact", *DEEP, code=2).said
    assert contents_of(session.reference) == whole
    said = cli("compact", *DEEP, "--copy").said
    (copy,) = Path.cwd().iterdir()
    importing = f'import "{copy}"' if os.name == "nt" else f"import {copy} &&"
    assert f"{importing} opencode --session ses_oneLcc" in said


def test_a_session_in_mid_turn_is_refused(cli, line, monkeypatch):
    monkeypatch.setattr(stored, "START", round(time.time() * 1000) - 100_000)
    session = line(c.conversation(c.work(20)))
    assert "is answering" in cli("compact", *DEEP, code=2).said
    session.go_on([{"role": "assistant", "content": "Done."}])
    cli("compact", *DEEP)


def test_reverting_a_message_takes_back_the_passes_after_it(cli, session):
    cli("compact", *DEEP)
    after_one = contents_of(session.reference)
    count = len(session.history)
    session.go_on(c.messages_of(c.work(12, 30)))
    cli("compact", *DEEP)
    session.revert(len(session.history) - count)
    assert contents_of(session.reference) == after_one


def go_on_and_undo(session):
    """Adds a turn and undoes it. Returns how many messages it has."""
    count = len(session.history)
    session.go_on([{"role": "user", "content": "A wrong turn."}, *c.messages_of(c.work(12, 30))])
    session.undo(len(session.history) - count)
    return len(session.history) - count


def test_what_is_undone_stays_out_of_a_copy(cli, session):
    go_on_and_undo(session)
    cli("compact", *DEEP, "-o", "copy.json")
    assert "A wrong turn." not in Path("copy.json").read_text("utf-8")


def test_an_export_that_is_undone_from_a_part_on_keeps_the_parts_before():
    history = StoredOpenCode1(c.conversation(c.work(1))).history
    last = history[1]["parts"][-2]
    revert = {"messageID": last["messageID"], "partID": last["id"]}
    path = s.write([{"info": {"id": "ses_one", "revert": revert}, "messages": history}])
    assert texts_of(path) == ["Find out why the import stalls.", "Now for step 0."]


def test_a_restore_after_an_undo_outlasts_the_next_prompt(cli, session):
    whole = contents_of(session.reference)
    cli("compact", *DEEP)
    count = go_on_and_undo(session)
    cli("restore", session.reference)
    session.revert(count)
    assert contents_of(session.reference) == whole


def test_a_redo_does_not_mix_an_undone_pass_with_a_later_one(cli, session):
    count = go_on_and_undo(session)
    session.undo(0)
    whole = contents_of(session.reference)
    cli("compact", *s.ALL, "--fold", "messages")
    session.undo(count)
    cli("compact", *DEEP)
    session.undo(0)
    assert "A wrong turn." in texts_of(session.reference)
    cli("restore", session.reference)
    assert contents_of(session.reference) == whole


def test_a_summary_begins_a_stretch_and_search_reaches_behind_it(cli, session):
    cli("compact", *DEEP)
    kept_from = next(n for n, each in enumerate(session.history) if "after 19" in json.dumps(each))
    session.summarise("So far.", kept_from)
    session.go_on(c.messages_of(c.work(15, 30)))
    texts = texts_of(session.reference)
    assert "So far." in texts[:2] and "Now for step 4." not in texts
    assert ("Go on after 19." in texts) == (session.line == 1)
    last = history_of(session.reference)[-1]
    assert last.compaction.is_summary and last.compaction.is_requested
    assert (len(last.usage), last.summarised) == (16, last.usage[0].position)
    assert "read3_5" in cli("search", "read3_5", "--session", session.reference).stdout

    cli("compact", *DEEP, "-o", "copy.json")
    cli("restore", "copy.json", "-o", "again.json")
    cli("restore", session.reference)
    assert contents_of("again.json") == contents_of(session.reference)
    assert not s.ids_in(texts_of("again.json"))


def test_a_fork_with_its_parents_small_counts_gets_a_pass(line, hook):
    fork = line(c.conversation(c.work(80)))
    for message in fork.history:
        message.get("info", message).get("tokens", {}).update(cache={"read": 9000, "write": 0})
    assert hook("pass", fork.event(50_000))["verdict"] == "pass"


def test_gc_keeps_what_the_passes_of_a_database_out_of_sight_need(cli, line, monkeypatch):
    line(s.talk().messages, "other")
    session = line(c.conversation(c.work(24)), database="elsewhere.db")
    monkeypatch.setenv("OPENCODE_DB", "elsewhere.db")
    cli("compact", session.reference, *DEEP)
    monkeypatch.delenv("OPENCODE_DB")
    blobs = digests(cli)
    cli(*GC)
    assert digests(cli) == blobs


def test_the_passes_of_a_deleted_session_go_with_the_next_pass(cli, line, session):
    cli("compact", *DEEP)
    session.delete()
    line(c.conversation(c.work(24)), "next")
    cli("compact", *DEEP)
    assert [path.name for path in session.database.with_name("lcc").iterdir()] == ["ses_next.jsonl"]


def test_subagents_archived_sessions_and_older_copies_are_passed_over(cli):
    old = StoredOpenCode1(s.talk().messages)
    StoredOpenCode2(s.talk().user("After the move.").messages)
    assert texts_of(old.reference)[-1] == "After the move."
    for column in ("parent_id", "time_archived"):
        other = StoredOpenCode2(s.talk().messages, column)
        other.execute(
            f"UPDATE session_v2 SET {column} = 1, time_updated = 2e12 WHERE id = ?", [(other.id,)]
        )
    assert "Compacting opencode:ses_one" in cli("compact", "--dry-run").said


def test_a_damaged_database_stops_gc_and_no_other_clients_pass(cli, session):
    cli("compact", *DEEP)
    session.database.write_bytes(b"damaged" * 1000)
    stored.StoredPi(s.talk().messages)
    assert "some sessions may be missing" in cli("compact", *s.ALL).said
    assert "opencode" in cli(*GC, code=1).said


def test_an_attached_file_folds_from_the_middle_of_a_prompt(cli):
    session = StoredOpenCode1([c.OPENING, {"role": "assistant", "content": "Which file?"}])
    injected = {"type": "text", "synthetic": True}
    file = injected | {"text": f"<path>a.py</path>\n{c.source('attached', 80)}"}
    session.append_prompt(
        [injected | {"text": "Called the Read tool"}, file, {"type": "text", "text": "See."}]
    )
    session.store(2)
    session.go_on(c.messages_of(c.work(12)))
    whole = contents_of(session.reference)
    cli("compact", *s.ALL)
    assert c.is_note(texts_of(session.reference)[3]) and texts_of(session.reference)[4] == "See."
    cli("restore", session.reference)
    assert contents_of(session.reference) == whole


def test_the_marks_leave_room_for_a_step_under_opencodes_threshold(home, hook, monkeypatch):
    def mark(**limits):
        event = {"session": "ses_new", "cwd": str(Path.cwd()), "limits": limits}
        return hook("marks", event)["marks"]["step"]

    assert mark(line=1, context=64_000, output=4000) == 56_000
    assert mark(line=1, context=400_000, input=60_000, output=128_000, reserved=10_000) == 45_000
    assert mark(line=2, context=64_000, output=4000) == 36_000
    config = '{"$schema": "https://x//y", // Mine.\n "compaction": {/* all */ "buffer": "50%",},}'
    Path("opencode.jsonc").write_text(config)
    assert mark(line=2, context=64_000, output=4000) == 24_000
    monkeypatch.setenv("OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX", "64000")
    assert mark(line=1, context=124_000, output=128_000) == 54_000
