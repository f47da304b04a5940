"""Which records of a Claude Code session are live, and what a copy keeps of them."""

import tracemalloc

import pytest

import lcc
import sessions as s
from live_context import live
from sessions import claude_record as record

BOUNDARY = {"type": "system", "subtype": "compact_boundary", "uuid": "b", "parentUuid": None}


def texts(records):
    found = (m["content"] for m in live(records))
    return [
        c if isinstance(c, str) else c[0].get("text") or c[0].get("id") or c[0]["content"]
        for c in found
    ]


def use(name):
    return [{"type": "tool_use", "id": name, "name": "Bash", "input": {}}]


def answer(name):
    return [{"type": "tool_result", "tool_use_id": name, "content": f"{name} out"}]


def test_old_usage_is_reset_in_a_copy():
    written = s.records_in(lcc.compact(s.as_lines(s.claude(s.talk().messages))).content)
    assert {sum(r["message"]["usage"].values()) for r in written if r["type"] == "assistant"} == {0}
    event = {"type": "token_count", "info": {"last_token_usage": {"total_tokens": 250_000}}}
    data = s.as_lines([*s.codex(s.talk().messages), {"type": "event_msg", "payload": event}])
    assert b"250000" not in lcc.compact(data).content


def test_history_before_a_compaction_is_not_counted():
    recent = s.claude(s.talk(2).messages, "b", "new")
    report = lcc.compact(s.as_lines([*s.claude(s.talk(9).messages), BOUNDARY, *recent])).report
    assert report.tokens_before == lcc.compact(s.talk(2).messages).report.tokens_before
    assert report.records_left_out == len(s.talk(9).messages)


BRANCHES = [
    record("a", None, "user", "root"),
    record("b1", "a", "assistant", "first"),
    record("c1", "b1", "user", "after first"),
    record("b2", "a", "assistant", "second"),
    record("s", None, "user", "sidechain", isSidechain=True),
]


@pytest.mark.parametrize(
    ("pointer", "expected"),
    [
        ({}, ["root", "second"]),
        ({"leafUuid": "b1"}, ["root", "first", "after first"]),
        ({"leafUuid": "b1", "explicit": True}, ["root", "first"]),
        ({"leafUuid": "unknown"}, ["root", "second"]),
    ],
)
def test_the_leaf_picks_the_branch(pointer, expected):
    assert texts([*BRANCHES, {"type": "last-prompt"} | pointer]) == expected


def test_in_a_subagents_own_file_the_sidechain_is_live():
    records = [r | {"isSidechain": True} for r in s.claude(s.talk().messages)]
    result = lcc.compact(s.write(records))
    assert result.report.worth_it
    assert not result.report.resume


def test_parallel_calls_and_a_prompt_that_rides_on_one_are_live():
    typed = {"type": "queued_command", "prompt": "use the staging database"}
    records = [
        record("a", None, "user", "go"),
        record("t1", "a", "assistant", use("one"), response="m"),
        record("t2", "t1", "assistant", use("two"), response="m"),
        record("r2", "t2", "user", answer("two")),
        {"type": "attachment", "uuid": "q", "parentUuid": "r2", "attachment": typed},
        record("r1", "t1", "user", answer("one")),
        record("z", "r1", "assistant", "done"),
    ]
    assert texts(records) == ["go", "one", "two", "two out", "one out", "done"]
    assert b"staging" in lcc.compact(s.as_lines(records)).content


@pytest.mark.parametrize(
    "metadata",
    [
        {"preservedMessages": {"anchorUuid": "summary", "uuids": ["k1", "k2"]}},
        {"preservedSegment": {"anchorUuid": "summary", "headUuid": "k1", "tailUuid": "k2"}},
    ],
)
@pytest.mark.parametrize("parent", ["summary", "k2"])
def test_a_preserved_tail_follows_the_summary(metadata, parent):
    records = [
        record("old", None, "user", "forgotten"),
        record("k1", "old", "assistant", "kept"),
        record("k2", "k1", "user", "kept too"),
        BOUNDARY | {"compactMetadata": metadata},
        record("summary", "b", "user", "summary", isCompactSummary=True),
        record("z", parent, "assistant", "later"),
    ]
    assert texts(records) == ["summary", "kept", "kept too", "later"]


def test_after_a_hook_compaction_a_stale_parent_does_not_lead_back():
    records = [
        record("a", None, "user", "old"),
        record("t", "a", "assistant", use("one"), response="m"),
        BOUNDARY,
        record("a2", "b", "user", "copy", copyOf="a"),
        record("t2", "a2", "assistant", use("one"), copyOf="t", response="m"),
        record("r2", "t", "user", answer("one")),
    ]
    assert texts(records) == ["copy", "one", "one out"]


def test_disorder_in_the_links_is_ordinary():
    records = [
        record("a", "never-written", "user", "go"),
        record("r", "t", "user", answer("one")),
        record("t", "a", "assistant", use("one"), sessionId="another"),
        record("orphan", "r", "user", answer("lost")),
        {"type": "progress", "uuid": "p", "parentUuid": "never-written"},
        record("pending", "p", "assistant", use("two")),
    ]
    assert texts(records) == ["go", "one", "one out", "lost out", "two"]


def test_a_circle_of_parents_ends():
    assert texts([record("a", "b", "user", "1"), record("b", "a", "user", "2")]) == ["1", "2"]


def test_a_subagents_own_compaction_counts():
    kept = {"preservedMessages": {"anchorUuid": "summary", "uuids": ["k"]}}
    records = [
        record("old", None, "user", "forgotten"),
        record("k", "old", "assistant", "kept"),
        BOUNDARY | {"compactMetadata": kept},
        record("summary", "b", "user", "summary", isCompactSummary=True),
    ]
    assert texts([each | {"isSidechain": True} for each in records]) == ["summary", "kept"]


def test_a_record_that_was_written_twice_is_live_once():
    records = [
        record("k", None, "assistant", "kept"),
        BOUNDARY | {"compactMetadata": {"preservedMessages": {"anchorUuid": "s", "uuids": ["k"]}}},
        record("s", "b", "user", "summary"),
        record("k", "s", "assistant", "kept"),
        record("z", "k", "user", "later"),
    ]
    assert texts(records) == ["summary", "kept", "later"]


def test_dead_history_is_not_held_in_memory():
    prompts = s.codex(s.TranscriptBuilder().user("x" * 10**6).messages * 60)
    checkpoint = {"replacement_history": s.responses(s.talk().messages)}
    path = s.write([*prompts, {"type": "compacted", "payload": checkpoint}])
    tracemalloc.start()
    try:
        assert lcc.compact(path, provider="recency").report.records_left_out == 60
        assert tracemalloc.get_traced_memory()[1] < 20 * 10**6
    finally:
        tracemalloc.stop()
