"""Which records of a Codex rollout are live, and what a copy keeps of them."""

import json

import lcc
import sessions as s
from lcc.testing import TranscriptBuilder
from live_context import live


def test_a_codex_checkpoint_replaces_the_history_and_is_compacted_too():
    kept = s.responses(s.talk(2).messages)
    checkpoint = {"type": "compacted", "payload": {"message": "", "replacement_history": kept}}
    records = s.codex(s.talk(9).messages)
    result = lcc.compact(
        s.as_lines([*records, records[0], checkpoint]), provider="recency", reduce=1
    )
    assert s.ids_in(result.content) and b" wrote " not in result.content
    assert s.records_in(lcc.restore(result.content).content)[1:] == [checkpoint]


def test_a_codex_rollback_drops_whole_turns():
    builder = s.talk(1).user("a mistake").call("Bash", "x").user("<environment_context>…")
    undo = {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}}
    assert live([*s.codex(builder.messages), undo]) == s.responses(s.talk(1).messages)


def test_a_codex_fork_includes_its_parent_up_to_the_fork(cli):
    early, late = s.talk().messages, TranscriptBuilder().user("In the fork.").messages
    parent = s.write(
        s.codex([*early, *s.talk(1).messages]), f"sessions/1/rollout-{s.SESSION}.jsonl"
    )
    base = {"thread_id": s.SESSION, "end_ordinal_exclusive": len(early) + 1}
    fork = s.write(s.codex(late, "fork", len(early) + 1, history_base=base), "sessions/2/f.jsonl")
    small = lcc.compact(fork).content
    assert b"history_base" not in small
    assert s.sent(lcc.restore(small).content) == s.responses([*early, *late])
    assert "is the input" in cli("compact", fork, "-o", parent, code=2).said
    parent.unlink()
    assert "whose rollout was not found" in cli("compact", fork, code=2).said


def test_the_first_codex_format_is_read():
    header = {"id": s.SESSION, "timestamp": "2025-05-01T10:00:00Z", "instructions": None}
    records = [header, {"record_type": "state"}, *s.responses(s.talk().messages)]
    small = lcc.compact(s.as_lines(records))
    assert small.report.worth_it
    assert s.records_in(lcc.restore(small.content).content)[1:] == records[1:]


def test_a_codex_copy_renames_the_thread_but_not_inside_messages():
    result = lcc.compact(s.write(s.codex(s.talk().user(f"see {s.SESSION}").messages)))
    header, *_, last = s.records_in(result.path)
    assert (
        result.path.stem.endswith(header["payload"]["id"]) and header["payload"]["id"] != s.SESSION
    )
    assert s.SESSION in json.dumps(last)


def test_codex_failures_are_read_from_the_header():
    header = "Chunk ID: 1f\nWall time: 0.1 seconds\nProcess exited with code {}\nOutput:\n"
    builder = s.talk(0)
    for code in (2, 0):
        builder.call("exec_command", header.format(code) + s.log(f"code{code}"), cmd="make")
    small = lcc.compact(s.responses(builder.chat().messages), provider="recency", reduce=1).text
    assert "code2_39" in small and "code0_39" not in small


def test_a_rollback_reaches_into_a_checkpoint():
    history = s.responses(s.talk(1).user("a mistake").assistant("Oh.").messages)
    checkpoint = {"type": "compacted", "payload": {"replacement_history": history}}
    undo = {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}}
    written = s.records_in(
        lcc.compact(s.as_lines([*s.codex([]), checkpoint, undo]), reduce=0).content
    )
    assert written[1]["payload"]["replacement_history"] == history[:-2]
