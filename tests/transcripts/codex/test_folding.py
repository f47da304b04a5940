"""Folding in Codex's rollouts, without Codex itself."""

import json
import lzma
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import codex_client as x
import lcc
import sessions as s
from codex_files import history, place_in_home
from lcc.plugin import Source
from lcc_transcripts.codex.reader import lcc_read_document

CALLS = {"provider": "recency", "deep": True, "keep_share": 0, "min_reduction": 0}
MESSAGES = CALLS | {"fold": "messages"}
ANNOTATIONS = "internal_chat_message_metadata_passthrough"
PICTURE = {"type": "input_image", "image_url": "data:image/png;base64," + s.IMAGE["source"]["data"]}
CORPUS = Path(os.environ.get("LCC_TEST_CORPUS", "none")).resolve()


def record(kind, **payload):
    return {"type": kind, "payload": payload}


def event(kind, **payload):
    return record("event_msg", type=kind, **payload)


def item(value, **metadata):
    return {"type": "response_item", "payload": value, "metadata": metadata}


def message(role, *parts):
    """A message with Codex's annotations, which differ for each part."""
    content = [{"type": "input_text", "text": p} if isinstance(p, str) else p for p in parts]
    annotations = {
        "content_item_kinds": [f"{role}.part{n}" for n in range(len(parts))],
        "content_item_metadata": [{"part": n} for n in range(len(parts))],
    }
    return {"type": "message", "role": role, "content": content, ANNOTATIONS: annotations}


def agent_message(author, recipient, text):
    heading = f"Message Type: MESSAGE\nTask name: {recipient}\nSender: {author}\nPayload:\n"
    content = [{"type": "input_text", "text": heading + text}]
    return {"type": "agent_message", "author": author, "recipient": recipient, "content": content}


def step(output, tool="exec_command", metadata=None, **arguments):
    call = x.call(tool, **(arguments or {"cmd": "make"}))
    result = {"type": "function_call_output", "call_id": call["call_id"], "output": output}
    return [item(x.reason()), item(call), item(result, **(metadata or {})), event("token_count")]


def turn(name, *more, window=258_400):
    """A prompt, `more`, three calls and an answer."""
    source = {"id": {"message_id": name}, "complete": True}
    records = [
        event("task_started", turn_id=name, model_context_window=window),
        record("turn_context", model=f"model-{name}"),
        item(message("user", f"Look at {name}."), retained_source=source),
        *more,
    ]
    for letter in "abc":
        records += step(s.log(name + letter), cmd=f"cat {name}{letter}")
    return [*records, item(x.say(f"Seen {name}.")), event("task_complete", turn_id=name)]


def rollout(*records):
    header = record("session_meta", id=s.SESSION, cwd="/srv/app", history_mode="paginated")
    lines = []
    for number, each in enumerate([header, *records]):
        lines.append({"timestamp": f"time {number}", "ordinal": number} | each)
    return s.as_lines(lines)


def items(data):
    return [value for value, _ in history(data)]


def sent(data):
    return json.dumps(items(data))


def transcript(data):
    return lcc_read_document(Source(data=data)).transcript


@pytest.fixture(params=["copy", "checkpoint"])
def run(request, home):
    """Runs `lcc.compact` or `lcc.restore` on a rollout's bytes, and returns those of the result."""

    def as_copy(function, data, **options):
        return function(data, **options).content

    def as_checkpoint(function, data, **options):
        path = place_in_home(data, home)
        function(path, **options)
        assert path.read_bytes().startswith(data)
        return path.read_bytes()

    return as_copy if request.param == "copy" else as_checkpoint


def test_rounds_with_new_turns_between_them_are_restored_exactly(run):
    picture = item(message("user", "<image>", PICTURE, "</image>", "This one."), order=1)
    blank = [*step(s.log("before")), item(x.say(""))]
    turns = [turn("one", picture), turn("two", *blank), turn("three"), turn("four")]
    data = rollout(*turns[0])
    for records, options in zip(turns[1:], [s.EVERYTHING, CALLS, MESSAGES], strict=True):
        data = run(lcc.compact, data + s.as_lines(records), **options)
    assert "onea_7" not in sent(data) and "threec_7" not in sent(data)
    assert sent(data).count('"reasoning"') == sent(data).count('"function_call"') < 4
    whole = rollout(*(each for records in turns for each in records))
    restored = run(lcc.restore, data)
    assert history(restored) == history(whole)
    models = [[block.model for block in transcript(each).blocks] for each in (restored, whole)]
    assert models[0] == models[1]


def test_a_copy_keeps_its_notes_in_their_turns_and_gets_every_record_back():
    aborted = turn("one")[:-2]
    whole = rollout(*aborted, *turn("two", item(x.say("First this."))), *turn("three"))
    small = lcc.compact(whole, **CALLS).content
    records = s.records_in(small)
    ordinals = [each["ordinal"] for each in records]
    assert ordinals == sorted(set(ordinals)) and ordinals[-1] == s.records_in(whole)[-1]["ordinal"]
    assert small.index(b"[lcc stashed") < small.index(b'"turn_id":"two"')
    assert s.records_in(lcc.restore(small).content)[1:] == s.records_in(whole)[1:]


def test_a_picture_leaves_a_prompt_with_its_annotations(run):
    prompt = message("user", "<image>", PICTURE, "</image>", "This one.")
    small = run(lcc.compact, rollout(*turn("one", item(prompt)), *turn("two")), **CALLS)
    [found] = [each for each in items(small) if "This one." in json.dumps(each)]
    assert found["content"] == [part for part in prompt["content"] if part != PICTURE]
    assert found[ANNOTATIONS]["content_item_kinds"] == ["user.part0", "user.part2", "user.part3"]
    assert "[lcc stashed" in json.dumps(items(small)[items(small).index(found) + 1])


def test_a_repeated_instruction_leaves_its_message_with_its_annotations(run):
    skills = "<skills_instructions>\n" + s.log("skill")
    first = item(message("developer", skills, "Never push."))
    whole = rollout(first, *turn("one"), item(message("developer", skills)), *turn("two"))
    small = run(lcc.compact, whole, **CALLS)
    assert sent(small).count("skill_7 ") == 1
    assert items(small)[0]["content"] == first["payload"]["content"][1:]
    annotations = {
        "content_item_kinds": ["developer.part1"],
        "content_item_metadata": [{"part": 1}],
    }
    assert items(small)[0][ANNOTATIONS] == annotations
    assert history(run(lcc.restore, small)) == history(whole)


def test_an_older_version_of_an_instruction_loses_the_lines_that_are_repeated(run):
    def permissions(last_line):
        text = (
            f"<permissions instructions>\n{s.log('rule')}{last_line}\n</permissions instructions>"
        )
        return item(message("developer", text))

    whole = rollout(permissions("Ask first."), *turn("one"), permissions("Go."), *turn("two"))
    small = run(lcc.compact, whole, **CALLS)
    assert sent(small).count("rule_7 ") == sent(small).count("Ask first.") == 1
    assert history(run(lcc.restore, small)) == history(whole)


@pytest.mark.parametrize(
    "bulk",
    [
        message("user", f"<user_shell_command>\n{s.log('bulk')}</user_shell_command>"),
        message("user", f"<subagent_notification>\n{s.log('bulk')}</subagent_notification>"),
        agent_message("/root/aide", "/root", s.log("bulk")),
    ],
    ids=["shell", "notification", "report"],
)
def test_bulk_leaves_and_can_be_recalled(run, bulk):
    whole = rollout(*turn("one", item(bulk)), *turn("two"))
    small = run(lcc.compact, whole, **CALLS)
    assert "bulk_7" not in sent(small)
    listed = lcc.recall(s.ids_in(sent(small))[0])
    assert s.log("bulk").encode() in lcc.recall(s.ids_in(listed)[0])
    assert history(run(lcc.restore, small)) == history(whole)


def test_only_the_lines_below_a_reports_heading_can_be_trimmed():
    report = item(agent_message("/root/aide", "/root", s.log("bulk")))
    [block] = [each for each in transcript(rollout(*turn("one", report))).blocks if each.bulk]
    assert block.bare_text == s.log("bulk")


LONG = s.log("standing", 200)


@pytest.mark.parametrize(
    "standing",
    [
        [item(agent_message("/root", "/root/aide", LONG))] * 2,
        [item(message("user", f"Another language model started to solve this problem\n{LONG}"))],
        [item(message("user", f'<codex_internal_context source="user_goal">\n{LONG}'))],
        [item(message("user", LONG), inherited_user_message=True)],
        [item(message("user", f"# AGENTS.md instructions for /srv\n{LONG}"))],
        step("Sent.", metadata={"delivered_assistant_message": "Hi"})[:3],
        [record("inter_agent_communication", author="/root/a", recipient="/root", content=LONG)],
    ],
    ids=["task", "summary", "goal", "inherited", "AGENTS.md", "delivery", "older report"],
)
def test_instructions_and_state_stay_when_messages_fold(standing):
    records = turn("one", window=4000) + turn("two", *standing, window=4000)
    records += turn("three", item(message("user", s.log("typed", 200))), window=4000)
    small = lcc.compact(rollout(*records, *turn("four", window=4000)), **MESSAGES).content
    assert b"typed_7" not in small
    payloads = [each["payload"] for each in s.records_in(small)]
    for each in standing:
        assert payloads.count(each["payload"]) == standing.count(each)


def test_the_reviewer_keeps_what_has_folded(home):
    earlier = record("compacted", message="", replacement_history=[], guardian_history=[])
    records = []
    for name in ("one", "two", "three"):
        records += turn(name, item(x.say(s.log(name + "said", 200))), window=4000)
    path = place_in_home(rollout(earlier, *records), home)
    for function, options in [(lcc.compact, MESSAGES), (lcc.restore, {})]:
        function(path, **options)
        assert ("Look at two." in sent(path)) == (function is lcc.restore)
        checkpoint = [r["payload"] for r in s.records_in(path) if r["type"] == "compacted"][-1]
        retained = checkpoint["retained_context"]["user_messages"]
        assert [each["message_id"] for each in retained] == ["one", "two", "three"]
        assert checkpoint["guardian_history"] == items(rollout(*records))


def test_items_fold_inside_codexs_own_checkpoint(run):
    values, all_metadata = zip(*history(rollout(*turn("one"))), strict=True)
    lists = {"replacement_history": values, "replacement_history_metadata": all_metadata}
    whole = rollout(*turn("gone"), record("compacted", message="", **lists), *turn("two"))
    small = run(lcc.compact, whole, **CALLS)
    assert "onea_7" not in sent(small)
    assert history(run(lcc.restore, small)) == history(whole)


def test_a_copy_of_a_folded_checkpoint_is_restored_with_codexs_truncation(home):
    limited = step(s.log("long", 400), metadata={"fallback_token_limit_override": 500})
    path = place_in_home(rollout(*turn("one", *limited), *turn("two")), home)
    lcc.compact(path, **CALLS)
    assert "long_1 " not in sent(path)
    restored = lcc.restore(path.read_bytes()).content
    assert "long_399" in sent(restored) and "long_200" not in sent(restored)
    assert s.log("long", 400) in [block.text for block in transcript(restored).blocks]


def test_a_checkpoint_is_restored_without_the_stash(home, stash):
    wordy = step("ok", cmd=s.log("cmd", 8), justification=s.log("why", 8))
    whole = rollout(*turn("one", *wordy), *turn("two"))
    path = place_in_home(whole, home)
    lcc.compact(path, **CALLS)
    assert "onea_7" not in sent(path)
    assert b"lcc_blobs" not in lcc.compact(path.read_bytes(), reduce=0).content
    shutil.rmtree(stash)
    lcc.restore(path)
    assert history(path) == history(whole)


def test_half_a_character_in_a_call_does_not_spoil_the_checkpoint(home):
    """Codex skips a line that has a lone surrogate, though it keeps one that is escaped twice."""
    odd = step(s.log("odd"), cmd="cat <<END\nhalf \ud83d\nEND")
    path = place_in_home(rollout(*turn("one", *odd), *turn("two")), home)
    lcc.compact(path, provider="recency", reduce=0.7)
    assert x.notes({"input": items(path)}) and "odd_7" not in sent(path)
    assert not re.search("[\ud800-\udfff]", json.dumps(s.records_in(path), ensure_ascii=False))


def test_no_note_stands_before_a_summary_that_has_no_history():
    picture = item(message("user", PICTURE, "This one."))
    summary = record("compacted", message="So far, so good.")
    small = lcc.compact(
        rollout(picture, summary, *turn("two")[3:], *turn("three")), **CALLS
    ).content
    assert small.index(b"input_image") < small.index(b"So far") < small.index(b"[lcc stashed")


def test_a_rollback_does_not_count_a_note_as_a_turn():
    small = lcc.compact(rollout(*turn("one"), *turn("two"), *turn("three")), **CALLS).content
    undone = small + s.as_lines([event("thread_rolled_back", num_turns=2)])
    texts = [block.text for block in transcript(undone).blocks if block.kind == "message"]
    assert texts == ["Look at one.", "Seen one."]


def test_the_token_count_is_that_of_the_folded_history(home):
    used = {"last_token_usage": {"total_tokens": 255_000}}
    long_calls = [each for n in range(9) for each in step("ok", cmd=s.log(f"script{n}", 200))]
    data = rollout(*turn("one", *long_calls), *turn("two"), event("token_count", info=used))
    path = place_in_home(data, home)
    report = lcc.compact(path, **CALLS).report
    counted = s.records_in(path)[-1]["payload"]["info"]["last_token_usage"]["total_tokens"]
    assert report.tokens_after / 2 < counted < report.tokens_after * 2 < report.tokens_before / 4


@pytest.mark.parametrize("logged_in", ["task_started", "token_count"])
def test_the_window_is_where_codex_summarises(logged_in):
    size = {"model_context_window": 258_400}
    logged = event(logged_in, **(size if logged_in == "task_started" else {"info": size}))
    assert transcript(rollout(*turn("one", window=None), logged)).window == 244_800


def process(status, lines=0):
    return f"Chunk ID: 1f\nProcess {status}\nOutput:\n{s.log('printed', lines)}"


def test_a_running_process_stays_reachable_over_rounds(run):
    running = process("running with session ID 7", 40)
    polls = [each for _ in range(3) for each in step(running, "write_stdin", session_id=7)]
    data = rollout(*turn("one", *step(running, cmd="./serve"), *polls), *turn("two"))
    for options in (s.EVERYTHING | {"fold": "none"}, CALLS, CALLS):
        data = run(lcc.compact, data, **options)
        assert x.results({"input": items(data)}).count(running) == 2


def test_a_script_whose_later_text_is_stubbed_is_still_running():
    header = "Script running with cell ID 7\nOutput:\n"
    parts = [{"type": "input_text", "text": text} for text in (header, s.log("printed"))]
    data = rollout(*turn("one", *step(header), *step(parts, "wait", cell_id="7")), *turn("two"))
    stubbed = lcc.compact(data, **s.EVERYTHING, fold="none").content
    assert "printed_7" not in sent(stubbed)
    assert sent(lcc.compact(stubbed, **CALLS).content).count("Script running") == 2


@pytest.mark.parametrize("fold", ["none", "calls"])
def test_a_process_does_not_seem_to_run_again_once_its_end_has_left(fold):
    start = step(process("running with session ID 7"), cmd="./build")
    end = step(process("exited with code 0", 400), "write_stdin", session_id=7)
    later = step(process("exited with code 0"), "write_stdin", session_id=8)
    data = rollout(*turn("one", *start, *end, *later), *turn("two"))
    data = lcc.compact(data, **s.EVERYTHING, fold=fold, keep_regex=["./build"]).content
    assert "session ID 7" in sent(data) and "printed_7" not in sent(data)
    assert "session ID 7" not in sent(lcc.compact(data, **CALLS).content)


@pytest.mark.corpus
@pytest.mark.parametrize(
    "log", sorted(CORPUS.glob("codex/*.xz"))[::3], ids=lambda log: log.name[:6]
)
def test_a_real_rollout_is_restored_after_three_rounds(run, log):
    data = lzma.decompress(log.read_bytes())
    whole = transcript(data)
    copied = history(lcc.compact(data, reduce=0, fold="none", provider="recency").content)
    for options in ({}, {"deep": True}, {"deep": True, "fold": "messages", "keep_share": 0}):
        data = run(lcc.compact, data, **options | {"provider": "rules", "min_reduction": 0})
    if len(x.results({"input": [value for value, _ in copied]})) > 20:
        assert x.notes({"input": items(data)})
    restored = run(lcc.restore, data)
    # The items of a checkpoint have no times of their own.
    for found, wanted in zip(transcript(restored).blocks, whole.blocks, strict=True):
        assert replace(found, time="") == replace(wanted, time="")
    # A checkpoint has outputs as Codex truncates them. The blocks above have them whole.
    for (found, _), (wanted, _) in zip(history(restored), copied, strict=True):
        assert found | {"output": None} == wanted | {"output": None}
