"""Files as clients and people really leave them."""

import json
import tracemalloc
from pathlib import Path

import pytest

import lcc
import sessions as s
from lcc.testing import TranscriptBuilder
from sessions import claude_record as record

CLIENTS = pytest.mark.parametrize("client", [s.claude, s.codex])
BOUNDARY = {"type": "system", "subtype": "compact_boundary", "uuid": "b", "parentUuid": None}


def live(records):
    """The records' live context, as a pass that removes nothing writes it."""
    return s.sent(lcc.compact(s.as_lines(records), reduce=0).content)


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


@CLIENTS
@pytest.mark.parametrize(
    "save",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.rstrip(),
        lambda data: b"\n" + data.replace(b"\n", b"\n \n"),
        lambda data: data.replace(b"\\u2028", "\u2028".encode()).replace(b"\\u0085", b"\xc2\x85"),
    ],
    ids=["bom", "crlf", "no final newline", "blank lines", "raw separators"],
)
def test_how_a_file_was_saved_does_not_matter(client, save):
    clean = s.as_lines(client(s.talk().call("Bash", s.log("a\u2028\x85\x0c")).chat().messages))
    assert s.sent(lcc.compact(save(clean)).content) == s.sent(lcc.compact(clean).content)


@CLIENTS
def test_a_last_line_cut_short_is_skipped_with_a_notice(cli, client):
    data = s.as_lines(client(s.talk().messages)) + '{"type": "user", "text": "é'.encode()[:-1]
    assert "cut short" in cli("compact", "-", stdin=data).said


@CLIENTS
@pytest.mark.parametrize("number", [1, 5])
@pytest.mark.parametrize(
    "junk", [b"oops", b'{"a', b'{"a": 1,}', b"\0" * 5000, b"[1]", b"7"], ids=len
)
def test_a_broken_line_is_skipped_with_a_notice(cli, client, number, junk):
    clean = s.as_lines(client(s.talk().messages))
    lines = clean.split(b"\n")
    lines.insert(number - 1, junk)
    result = cli("compact", "-", *s.ALL, stdin=b"\n".join(lines))
    assert f"line {number} is cut short or no JSON object" in result.said
    assert s.sent(result.stdout_bytes) == s.sent(
        cli("compact", "-", *s.ALL, stdin=clean).stdout_bytes
    )


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf \n", "is empty"),
        (b"[]", "holds no messages"),
        (b'{"event": "start"}\n{"event": "stop"}\n', "no reader knows"),
        (b'{"settings": {}}', "no reader knows"),
        (b'[{"role": "user", "content": "cut', "not valid JSON"),
        (b'{"type": "mode", "sessionId": "x"}\n', "no messages"),
        (b"\x89PNG\r\n\x1a\n\xff", "not UTF-8"),
        ("notes".encode("utf-16"), "not UTF-8"),
        (b"\x28\xb5\x2f\xfd....", "is compressed"),
    ],
)
def test_input_that_cannot_be_used_is_an_error_that_says_why(cli, data, cause):
    assert cause in cli("compact", "-", stdin=data, code=2).said


def test_a_missing_file_and_a_folder_are_errors(cli):
    assert "cannot read nothing.jsonl" in cli("compact", "nothing.jsonl", code=2).said
    assert "cannot read ." in cli("compact", ".", code=2).said


@CLIENTS
def test_a_lone_surrogate_is_stashed_and_recalled_exactly(cli, client):
    text = s.log("half \ud83d")
    data = s.as_lines(client(s.talk(0).call("Bash", text, command="\ud83d").chat().messages))
    small = cli("compact", "-", *s.ALL, "-r", "report.html", stdin=data).stdout_bytes
    assert cli("recall", *s.ids_in(small)).stdout_bytes.decode(errors="surrogatepass") == text
    assert "\\ud83d" in cli("explain").stdout


@pytest.mark.parametrize("provider", ["specialist", "rules", "mechanical"])
@pytest.mark.parametrize("text", [" " * 10**6, "a" * 40_000, "1.\n" * 10**5, "é" * 10**6], ids=len)
def test_degenerate_outputs_go_through(provider, text):
    messages = s.talk(0).call("Bash", text, command=text).chat().messages
    result = lcc.compact(messages, provider=provider, reduce=1)
    assert lcc.recall(s.ids_in(result.content)[0]) == text.encode()


@CLIENTS
def test_unknown_records_blocks_and_fields_pass_through(client):
    records = client(s.talk().messages)
    stranger = {"type": "hologram", "uuid": "h", "payload": {"depth": [1.5, None]}}
    content = (records[1].get("message") or records[1]["payload"])["content"]
    content.append({"type": "smell", "of": "rain"})
    records[1]["novel"] = True
    written = s.records_in(lcc.compact(s.as_lines([*records[:3], stranger, *records[3:]])).content)
    assert written[3] == stranger
    assert written[1]["novel"] and "rain" in json.dumps(written[1])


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


def test_a_codex_checkpoint_replaces_the_history_and_is_compacted_too():
    kept = s.responses(s.talk(2).messages)
    checkpoint = {"type": "compacted", "payload": {"message": "", "replacement_history": kept}}
    records = s.codex(s.talk(9).messages)
    result = lcc.compact(
        s.as_lines([*records, records[0], checkpoint]), provider="recency", reduce=1
    )
    assert len(s.ids_in(result.content)) == 2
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


@pytest.mark.parametrize("depth", [201, 100_000])
def test_nesting_past_the_limit_is_refused(cli, depth):
    line = b'{"type": "x", "deep": ' + b"[" * depth + b"]" * depth + b"}\n"
    data = s.as_lines(s.claude(s.talk().messages)) + line
    assert "deeper than the limit of 200" in cli("compact", "-", stdin=data, code=2).said


def test_a_line_past_the_limit_is_refused_within_a_memory_cap(process):
    resource = pytest.importorskip("resource")
    path = s.write(s.claude(s.talk().messages))
    with path.open("ab") as file:
        file.truncate(8 * 1024**3)  # sparse

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (600 * 1024**2,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    assert "over the limit of 128 MiB" in process("compact", path, code=2, preexec_fn=cap).said
    Path(path).unlink()


def test_a_subagents_own_compaction_counts():
    kept = {"preservedMessages": {"anchorUuid": "summary", "uuids": ["k"]}}
    records = [
        record("old", None, "user", "forgotten"),
        record("k", "old", "assistant", "kept"),
        BOUNDARY | {"compactMetadata": kept},
        record("summary", "b", "user", "summary", isCompactSummary=True),
    ]
    assert texts([each | {"isSidechain": True} for each in records]) == ["summary", "kept"]


def test_a_call_id_with_a_lone_surrogate_is_restored():
    data = json.dumps(s.talk().messages).replace("call_1", "\\ud83d").encode()
    assert lcc.restore(lcc.compact(data, reduce=1).content).messages == json.loads(data)


def test_a_record_that_was_written_twice_is_live_once():
    records = [
        record("k", None, "assistant", "kept"),
        BOUNDARY | {"compactMetadata": {"preservedMessages": {"anchorUuid": "s", "uuids": ["k"]}}},
        record("s", "b", "user", "summary"),
        record("k", "s", "assistant", "kept"),
        record("z", "k", "user", "later"),
    ]
    assert texts(records) == ["summary", "kept", "later"]


def test_a_rollback_reaches_into_a_checkpoint():
    history = s.responses(s.talk(1).user("a mistake").assistant("Oh.").messages)
    checkpoint = {"type": "compacted", "payload": {"replacement_history": history}}
    undo = {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}}
    written = s.records_in(
        lcc.compact(s.as_lines([*s.codex([]), checkpoint, undo]), reduce=0).content
    )
    assert written[1]["payload"]["replacement_history"] == history[:-2]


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
