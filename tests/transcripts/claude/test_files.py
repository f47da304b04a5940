"""Claude Code's session files in its own folder: checkpoints, open sessions, and what is sent."""

import json
import os
import random
import re
import subprocess
import sys
import time
import uuid
from pathlib import Path

import pytest

import lcc
import sessions as s
from lcc.plugin import Source
from lcc_transcripts.claude import reader
from lcc_transcripts.claude.client import lcc_list_session_places, lcc_list_sessions
from sessions import claude_record as record

TITLE = {"type": "custom-title", "customTitle": "ledger", "sessionId": s.SESSION}


def transcript(data):
    data = s.as_lines(data) if isinstance(data, list) else data
    return reader.lcc_read_document(Source(data=data)).transcript


def sent(data):
    return [block.text for block in transcript(data).blocks if block.is_sent]


def response(name, parent, content, model="claude-opus-5-6", **more):
    made = record(name, parent, "assistant", content, **more)
    made["message"]["model"] = model
    return made


def use(name):
    return [{"type": "tool_use", "id": name, "name": "Bash", "input": {"command": name}}]


def answer(name):
    return [{"type": "tool_result", "tool_use_id": name, "content": s.log(name)}]


def turn(name, parent=None):
    """A prompt, a note, two parallel calls, and small talk. Its last uuid is `name`."""
    note = [{"type": "thinking", "thinking": f"Note on {name}.", "signature": "signed"}]
    records = [
        record(f"{name}-prompt", parent, "user", f"Look at {name}."),
        response(f"{name}-note", f"{name}-prompt", note, response=name),
        response(f"{name}-a", f"{name}-note", use(f"{name}a"), response=name),
        response(f"{name}-b", f"{name}-a", use(f"{name}b"), response=name),
        record(f"{name}-ra", f"{name}-a", "user", answer(f"{name}a")),
        record(f"{name}-rb", f"{name}-b", "user", answer(f"{name}b")),
        *s.claude(s.TranscriptBuilder().chat().messages, f"{name}-rb", f"{name}-chat"),
    ]
    return [*records, response(name, records[-1]["uuid"], "Done.", response=f"{name}-end")]


@pytest.fixture
def projects(home):
    return home / ".claude" / "projects"


@pytest.fixture
def session(projects):
    return s.write([TITLE, *turn("one")], projects / "p" / f"{s.SESSION}.jsonl")


def append(path, records):
    with path.open("ab") as file:
        file.write(s.as_lines(records))


def test_compact_and_restore_append_to_the_session_round_after_round(cli, session):
    leaf = "one"
    for name in ("two", "three", "four"):
        data = session.read_bytes()
        assert f"claude --resume {s.SESSION}" in cli("compact", session, *s.ALL).said
        assert session.read_bytes().startswith(data)
        assert s.log(f"{leaf}a") not in sent(session.read_bytes())
        append(session, turn(name, leaf))
        leaf = name
    cli("restore", session)
    whole = turn("one") + turn("two", "one") + turn("three", "two") + turn("four", "three")
    assert sent(session.read_bytes()) == sent(whole)
    assert list(session.parent.iterdir()) == [session]
    assert s.records_in(session)[-1] == TITLE


def test_a_checkpoint_ends_in_a_plain_chain_in_which_prompts_keep_their_uuids(cli, session):
    cli("compact", session, *s.ALL)
    records = [each for each in s.records_in(session) if "uuid" in each]
    start = [each.get("subtype") for each in records].index("compact_boundary")
    chain = records[start:]
    assert s.ids_in(s.sent(s.as_lines(chain))) == s.ids_in(sent(session.read_bytes())) != []
    assert "one-prompt" in [each["uuid"] for each in chain]
    assert not any(each.get("isSidechain") for each in chain)


def test_what_an_earlier_summary_recorded_is_carried_on(cli, session):
    metadata = {"trigger": "auto", "preCompactDiscoveredTools": ["WebFetch"]}
    boundary = {"type": "system", "subtype": "compact_boundary", "uuid": "b", "parentUuid": None}
    append(session, [boundary | {"compactMetadata": metadata}, *turn("two", "b")])
    cli("compact", session, *s.ALL)
    last = [each["compactMetadata"] for each in s.records_in(session) if "compactMetadata" in each]
    assert len(last) == 2 and last[1]["preCompactDiscoveredTools"] == ["WebFetch"]


@pytest.mark.parametrize("ending", [b"\n", b"", b'\n{"type": "us'], ids=["whole", "bare", "torn"])
@pytest.mark.parametrize("second_round", [False, True])
def test_every_prefix_of_a_checkpoint_reads_as_before_or_after(cli, session, ending, second_round):
    if second_round:
        cli("compact", session, *s.ALL)
    append(session, turn("two", "one"))
    session.write_bytes(session.read_bytes().rstrip() + ending)
    old = session.read_bytes()
    cli("compact", session, *s.ALL)
    appended = session.read_bytes()[len(old) :]
    before, after = sent(old), sent(old + appended)
    assert before != after

    switch = appended.index(b"\n", appended.index(b"compact_boundary"))
    cuts = random.Random(0).sample(range(len(appended)), 60)
    for line_end in re.finditer(b"\n", appended):
        cuts += [line_end.start(), line_end.end()]
    later = b"\n" + s.as_lines([record("later", "two", "user", "Carry on.")])
    for cut in cuts:
        expected = before if cut < switch else after
        assert sent(old + appended[:cut]) == expected
        assert sent(old + appended[:cut] + later) == [*expected, "Carry on."]
    for cut in (switch // 2, switch - 1, switch, switch + 3000):
        session.write_bytes(old + appended[:cut])
        lcc.compact(session, provider="recency", reduce=1)
        assert sent(session.read_bytes()) == after
        cli("restore", session)
        assert sent(session.read_bytes()) == sent(turn("one") + turn("two", "one"))


def test_the_name_is_near_the_end_wherever_a_long_checkpoint_is_cut(cli, session):
    leaf = "one"
    for number in range(60):
        append(session, turn(f"turn{number}", leaf))
        leaf = f"turn{number}"
    size = session.stat().st_size
    cli("compact", session, *s.ALL)
    stretches = session.read_bytes()[size:].split(b'"customTitle":"ledger"')
    assert len(stretches) > 3 and max(map(len, stretches)) < 64 * 1024


def test_what_a_hook_added_beside_a_call_survives(cli, session):
    context = {"type": "hook_additional_context", "content": ["Mind the locks."]}
    records = turn("one")
    records.insert(4, attachment("hook", "one-b", context))
    s.write(records, session)
    cli("compact", session, *s.ALL)
    assert sent(session.read_bytes()).count("Mind the locks.") == 1


def test_parallel_calls_keep_the_order_in_which_they_were_made():
    records = [
        record("u", None, "user", "Go."),
        response("a", "u", use("first"), response="m"),
        response("b", "a", use("second"), response="m"),
        record("rb", "b", "user", answer("second")),
        record("ra", "a", "user", answer("first")),
        response("c", "ra", use("third"), response="m"),
        record("rc", "c", "user", answer("third")),
    ]
    outputs = [s.log("second"), s.log("first"), s.log("third")]
    assert sent(records) == ["Go.", "first", "second", "third", *outputs]


def test_records_without_uuids_get_a_checkpoint_too(cli, session):
    records = s.claude(s.talk().messages)
    for each in records:
        del each["uuid"], each["parentUuid"]
    s.write(records, session)
    cli("compact", session, *s.ALL)
    assert not any(s.log(f"step{number}") in sent(session.read_bytes()) for number in range(6))
    cli("restore", session)
    assert sent(session.read_bytes()) == sent(records)
    assert list(session.parent.iterdir()) == [session]


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_a_link_to_a_session_is_that_session(cli, session):
    Path("latest.jsonl").symlink_to(session)
    assert f"claude --resume {s.SESSION}" in cli("compact", "latest.jsonl", *s.ALL).said
    assert s.ids_in(sent(session.read_bytes()))


@pytest.mark.parametrize("place", ["backup", "subagent"])
def test_any_other_file_gets_a_copy(cli, session, place):
    if place == "backup":
        path = s.write(turn("one"), Path("backup", session.name))
    else:
        records = [each | {"isSidechain": True} for each in turn("one")]
        path = s.write(records, session.with_suffix("") / "subagents" / "agent-a1.jsonl")
    data = path.read_bytes()
    cli("compact", path, *s.ALL)
    assert path.read_bytes() == data and len(list(path.parent.iterdir())) == 2


@pytest.fixture
def client(home):
    """A running process, and a function that registers it as a client."""
    command = [sys.executable, "-c", "import sys; sys.stdin.read()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:

        def register(**fields):
            entry = {
                "pid": process.pid,
                "sessionId": s.SESSION,
                "startedAt": int(time.time() * 1e3),
            }
            s.write([entry | fields], home / ".claude" / "sessions" / f"{process.pid}.json")

        yield process, register


def test_an_open_session_is_refused_until_its_client_ends(cli, session, client):
    process, register = client
    register()
    data = session.read_bytes()
    assert f"process {process.pid}" in cli("compact", session, *s.ALL, code=2).said
    assert session.read_bytes() == data
    process.communicate()
    cli("compact", session, *s.ALL)
    assert s.ids_in(sent(session.read_bytes()))


@pytest.mark.parametrize(
    "fields",
    [
        {"sessionId": "another"},
        {"startedAt": 1_600_000_000_000},
        {"startedAt": 1_600_000_000_000, "procStart": "1"},
        {"pid": "none"},
        {"pid": 2**40},
    ],
    ids=["another session", "reused pid", "reused pid by ticks", "no pid", "impossible pid"],
)
def test_a_stale_or_foreign_entry_does_not_block(cli, home, session, client, fields):
    client[1](**fields)
    (home / ".claude" / "sessions" / "1.json").write_text('{"pid": 1, "sess')
    cli("compact", session, *s.ALL)
    assert s.ids_in(sent(session.read_bytes()))


def folder_name(path):
    return re.sub("[^A-Za-z0-9]", "-", str(path))


def start(folder, cwd, records=None):
    """A session that was started in `cwd`."""
    records = turn("one") if records is None else records
    return s.write([{"cwd": str(cwd)} | each for each in records], folder / f"{uuid.uuid4()}.jsonl")


def found(project):
    sessions = lcc_list_sessions(project=project, session_id=None)
    return sorted(session.path for session in sessions)


@pytest.mark.parametrize("names", [("app-web", "app/web"), ("数据", "文档")])
def test_projects_that_share_a_folder_keep_their_own_sessions(cli, projects, monkeypatch, names):
    folders = [Path.cwd() / name for name in names]
    paths = []
    for folder in folders:
        folder.mkdir(parents=True)
        paths.append(start(projects / folder_name(folder), folder))
    assert paths[0].parent == paths[1].parent
    for folder, path in zip(folders, paths, strict=True):
        monkeypatch.chdir(folder)
        assert path.stem in cli("compact").said


@pytest.mark.parametrize("folder", ["chosen-name", "-named-after-a-link"])
def test_a_session_is_found_by_its_cwd_whatever_its_folder_is_called(projects, folder):
    ours = start(projects / folder, Path.cwd())
    start(projects / folder, Path.cwd().parent)
    assert found(Path.cwd()) == [ours]


def test_a_session_belongs_where_it_started_or_was_moved_to(projects):
    top, sub, tree = Path.cwd(), Path.cwd() / "sub", Path.cwd() / "tree"
    wandering = start(projects / folder_name(top), top)
    append(wandering, [each | {"cwd": str(sub)} for each in turn("two", "one")])
    copy_made_after_cd = start(projects / folder_name(top), sub)
    moved = start(projects / folder_name(tree), top)
    append(moved, [{"type": "relocated", "relocatedCwd": str(tree)}])
    moved_by_hand = start(projects / folder_name(top), top.with_name("old-name"))
    assert found(top) == sorted([wandering, copy_made_after_cd, moved_by_hand])
    assert found(tree) == [moved]


def test_an_empty_session_is_never_found(projects):
    folder, here = projects / folder_name(Path.cwd()), Path.cwd()
    real = start(folder, here)
    start(folder, here, [])
    start(folder, here, [TITLE])
    start(folder, here, [record("a", None, "user", "<command-name>/clear</command-name>")])
    start(folder, here, [record("a", None, "user", "Warm up.", isSidechain=True)])
    (folder / "folder.jsonl").mkdir()
    assert found(here) == [real]


def test_the_clients_folder_is_listed(monkeypatch, tmp_path):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "config"))
    assert list(lcc_list_session_places()) == [tmp_path / "config" / "projects"]


def attachment(name, parent, fields, **more):
    return {"type": "attachment", "uuid": name, "parentUuid": parent, "attachment": fields} | more


@pytest.mark.parametrize(
    ("fields", "times"),
    [
        ({"type": "hook_success", "hookEvent": "SessionStart", "content": "@", "stdout": "@"}, 1),
        ({"type": "hook_success", "hookEvent": "PostToolUse", "content": "@", "stdout": "@"}, 0),
        ({"type": "hook_stopped_continuation", "message": "@"}, 1),
        ({"type": "async_hook_response", "stdout": "@", "response": {"systemMessage": "@"}}, 1),
        ({"type": "deferred_tools_delta", "addedNames": ["@"], "addedLines": ["@"]}, 1),
        ({"type": "nested_memory", "content": {"content": "@", "rawContent": "@"}}, 1),
        ({"type": "file", "content": {"type": "text", "file": {"content": "@"}}}, 1),
        ({"type": "file", "content": {"type": "pdf", "file": {"base64": "@"}}}, 0),
        ({"type": "already_read_file", "content": {"type": "text", "file": {"content": "@"}}}, 0),
    ],
    ids=lambda value: value["type"] if isinstance(value, dict) else str(value),
)
def test_an_older_clients_attachment_counts_as_often_as_it_is_sent(fields, times):
    assert "".join(sent([*turn("one"), attachment("a", "one", fields)])).count("@") == times


def test_where_the_client_records_what_it_sends_only_that_counts():
    shown = {"rendered": [{"content": "as sent"}], "renderedRole": "user"}
    records = [
        record("u", None, "user", "Go."),
        attachment("a", "u", {"type": "novel", "data": "raw"}, **shown),
        attachment("b", "a", {"type": "private", "data": "raw"}),
    ]
    assert sent(records) == ["Go.", "as sent"]


def test_what_the_client_drops_on_loading_does_not_count():
    thought = [{"type": "thinking", "thinking": "refused", "signature": "signed"}]
    records = [
        record("u", None, "user", "Go."),
        response("t", "u", thought + use("unanswered")),
        record("r", "t", "user", answer("uncalled")),
        attachment("s", "r", {"type": "thinking_stripped", "scope": "all"}),
        response("e", "s", "API Error: 500", "<synthetic>", isApiErrorMessage=True),
        record("v", "e", "user", "for the terminal", isVirtual=True),
        response("z", "v", "Done."),
    ]
    assert sent(records) == ["Go.", "Done."]


def test_the_model_and_the_cache_lifetime_come_from_the_log_also_after_a_pass(cli, session):
    records = turn("one")
    records[1]["message"]["model"] = "claude-haiku-4-5"
    records[2]["message"]["usage"]["cache_creation"] = {"ephemeral_5m_input_tokens": 9}
    records[-1]["message"]["usage"]["cache_creation"] = {"ephemeral_1h_input_tokens": 9}
    s.write([*records, response("e", "one", "No response requested.", "<synthetic>")], session)
    usage = next(reader.lcc_read_history(Source(session))).usage
    assert (usage[0].model, usage[0].cache_seconds) == ("claude-opus-5-6", 300)
    assert usage[-2].cache_seconds == 3600
    cli("compact", session, *s.ALL)
    after = transcript(session.read_bytes())
    assert (after.model, after.cache_seconds) == ("claude-opus-5-6", 3600)
    assert [b.model for b in after.blocks if b.kind == "thinking"] == ["claude-haiku-4-5"]


@pytest.mark.parametrize(("display", "last_stays"), [("updates", True), ("summarized", False)])
def test_among_summaries_only_thinking_before_a_call_is_a_note(display, last_stays):
    thought = [{"type": "thinking", "thinking": "Last thought.", "signature": "signed"}]
    records = [
        *turn("one"),
        response("t", "one", thought, response="last"),
        response("z", "t", "Bye.", response="last"),
    ]
    data = s.as_lines([each | {"thinkingDisplay": display} for each in records])
    texts = sent(lcc.compact(data, provider="recency", reduce=1).content)
    assert "Note on one." in texts and ("Last thought." in texts) == last_stays


@pytest.mark.parametrize(
    "ending",
    [
        [],
        [response("e", "r2", "API Error: 529", "<synthetic>", isApiErrorMessage=True)],
        [
            response("e", "r2", "No response requested.", "<synthetic>"),
            record("again", "e", "user", "Go on."),
        ],
    ],
    ids=["interleaved", "error", "synthetic"],
)
def test_results_that_the_model_has_not_seen_stay(ending):
    records = [
        *turn("one"),
        response("c1", "one", use("first"), response="last"),
        record("r1", "c1", "user", answer("first")),
        response("c2", "r1", use("second"), response="last"),
        record("r2", "c2", "user", answer("second")),
        *ending,
    ]
    small = lcc.compact(s.as_lines(records), provider="recency", reduce=1, preserve_recent=0)
    texts = json.dumps(sent(small.content))
    assert "first_39" in texts and "second_39" in texts and "onea_39" not in texts
