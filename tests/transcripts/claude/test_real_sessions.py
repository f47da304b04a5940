"""The real Claude Code goes on from lcc's checkpoints and copies, and sends what lcc reads."""

import base64
import json
import os
import random
import re
import shlex
import subprocess
import time
import uuid

import pytest

import claude_client as c
import sessions as s
from lcc.plugin import Source, note_id
from lcc_transcripts.claude import reader

pytestmark = pytest.mark.clients

SMALL_WINDOW = ("--autocompact", "100000")


def cat(claude, name):
    (claude.work / name).write_text(s.log(name, 250))
    return c.use("Bash", command=f"cat {name}")


def work(claude, name, *options):
    """A turn with a batch of three large outputs, and some small steps after it."""
    batch = [cat(claude, name + key) for key in "abc"]
    steps = [[c.think(f"Note on {name}."), c.say(f"Reading {name}."), *batch]]
    for number in range(3):
        steps.append([c.think(""), c.use("Bash", command=f"echo {name} {number}")])
    claude.prompt(f"Look at {name}.", *steps, options=options)


def hooks(claude, **commands):
    settings = {}
    for event, command in commands.items():
        settings[event] = [{"hooks": [{"type": "command", "command": command}]}]
    (claude.config / "settings.json").write_text(json.dumps({"hooks": settings}))


def adding_context(event):
    output = {"hookEventName": event, "additionalContext": f"Context from {event}."}
    return shlex.join(["echo", json.dumps({"hookSpecificOutput": output})])


def history(body):
    """A request's blocks in order, without the marks that move from one request to the next."""
    found = []
    for message in body["messages"]:
        content = message["content"]
        for block in [c.say(content)] if isinstance(content, str) else content:
            block = {key: value for key, value in block.items() if key != "cache_control"}
            if block["type"] == "text":
                block["text"] = block["text"].strip()
            found.append((message["role"], block))
    return found


def resumed(claude, *arguments):
    """The request with which the client goes on. `arguments` choose the session."""
    arguments = arguments or ("--resume", claude.session)
    claude.run("claude", *c.HEADLESS, *arguments, stdin="Carry on.")
    return claude.api.turns[-1]


def would_send(claude, *arguments):
    """What the client sends on resuming, with its file put back afterwards."""
    data = claude.file.read_bytes()
    body = resumed(claude, *arguments)
    claude.file.write_bytes(data)
    return history(body)


def blocks_read(path):
    return reader.lcc_read_document(Source(path)).transcript.blocks


def assert_read_as_sent(blocks, body):
    """lcc has the request's results, and all that it counts as said is in the request."""
    outputs = [block.text for block in blocks if block.kind == "output" and block.is_sent]
    assert outputs == c.results(body)
    said = [
        block["text"] for role, block in history(body) if role == "assistant" and "text" in block
    ]
    read = [b.text for b in blocks if b.kind == "message" and b.role == "assistant"]
    assert read == said[: len(read)] and said[len(read) :] in ([], ["No response requested."])
    for block in blocks:
        if block.kind == "message" and block.text:
            assert json.dumps(block.text.strip())[1:-1] in json.dumps(body["messages"])


def apart_from_results(blocks):
    """A history as a pass should leave it, were its results blank."""
    kept = []
    for role, block in blocks:
        if block["type"] == "tool_result":
            kept.append((role, block["tool_use_id"]))
        elif block["type"] != "thinking":
            kept.append((role, block))
        elif block["thinking"]:
            kept.append((role, c.say(block["thinking"])))
    return kept


def apart_from_folds(blocks, after):
    """The same without notes, and without the calls that are no longer in the history `after`."""
    calls = [block["id"] for _, block in after if block["type"] == "tool_use"]
    kept = []
    for role, block in blocks:
        call = block.get("id") or block.get("tool_use_id")
        if call in (None, *calls) and not note_id(block.get("text", "")):
            kept.append((role, block))
    return apart_from_results(kept)


def compact_in_place(claude, program, *options):
    """Compact, and see that the client then sends all that it did, with stubs and notes."""
    before, data = would_send(claude), claude.file.read_bytes()
    said = claude.run(program, "compact", *options).stderr
    assert said.strip().endswith(f"claude --resume {claude.session}")
    assert claude.file.read_bytes().startswith(data)
    after = would_send(claude)
    assert apart_from_folds(after, after) == apart_from_folds(before, after)
    assert len(json.dumps(after)) < len(json.dumps(before)) and s.ids_in(after)
    return after


def grow_past_five_megabytes(claude):
    """The client loads a large file in another way. Its terminal's copy of a result is not sent."""
    records = s.records_in(claude.file)
    for record in records:
        if "toolUseResult" in record:
            record["toolUseResult"]["stderr"] = "x" * 1_000_000
    lines = [json.dumps(record, separators=(",", ":")) + "\n" for record in records]
    claude.file.write_text("".join(lines))
    assert claude.file.stat().st_size > 5 * 1024**2


def test_a_nearly_full_session_goes_on_under_its_id_and_its_name(claude, program):
    hooks(
        claude,
        SessionStart="echo The house rules.",
        PreToolUse=adding_context("PreToolUse"),
        PostToolUse=adding_context("PostToolUse"),
    )
    work(claude, "one")
    claude.prompt("/rename ledger work")
    work(claude, "two")
    whole = would_send(claude)
    compact_in_place(claude, program, "--fold", "none")
    claude.run(
        program,
        "compact",
        "--provider",
        "rules",
        "--deep",
        "--keep-share",
        "0",
        "--min-reduction",
        "0",
    )
    assert "onea" not in json.dumps([block.get("input") for _, block in would_send(claude)])
    claude.run(program, "restore", str(claude.file))
    restored = would_send(claude)
    assert apart_from_results(restored) == apart_from_results(whole)
    assert not s.ids_in(restored) and "onea_249" in json.dumps(restored)

    claude.api.input_tokens = 95_000
    claude.prompt("Anything else?", [c.say("No, that is all.")])
    claude.api.input_tokens = 1000
    claude.run(program, "compact")
    for choice in (["--continue"], ["--resume", "ledger work"]):
        after = json.dumps(would_send(claude, *choice, *SMALL_WINDOW))
        assert s.ids_in(after) and "No, that is all." in after
        assert after.count("The house rules.") == 1
    assert claude.api.summaries == []
    assert list(claude.config.glob("projects/*/*.jsonl")) == [claude.file]


def test_a_short_file_is_still_listed_after_a_checkpoint(claude, program):
    work(claude, "one", "--name", "ledger")
    lines = []
    for line in claude.file.read_bytes().splitlines():
        record = json.loads(line)
        record.pop("toolUseResult", None)
        if record["type"] == "attachment":
            record = {key: record[key] for key in ("parentUuid", "type", "uuid", "timestamp")}
            record |= {"type": "system", "subtype": "informational", "content": "Left out."}
        if "uuid" in record or record["type"] == "custom-title":
            lines.append(json.dumps(record, separators=(",", ":")) + "\n")
    claude.file.write_text("".join(lines))
    assert claude.file.stat().st_size < 60_000
    claude.run(program, "compact")
    assert s.ids_in(would_send(claude, "--resume", "ledger"))


@pytest.mark.parametrize("large", [False, True], ids=["small", "large"])
def test_checkpoints_take_turns_with_the_clients_own_compactions(claude, program, large):
    work(claude, "one")
    if large:
        grow_past_five_megabytes(claude)
    compact_in_place(claude, program)
    work(claude, "two")
    compact_in_place(claude, program)

    claude.prompt("/compact")
    assert "Reading two." in json.dumps(claude.api.summaries[0])
    work(claude, "three")
    after = json.dumps(compact_in_place(claude, program))
    assert "The agent read some logs." in after and "Look at two." not in after

    claude.run(program, "setup", "claude")
    work(claude, "four")
    claude.prompt("/compact")
    work(claude, "five")
    after = json.dumps(compact_in_place(claude, program))
    assert "Look at three." in after and len(claude.api.summaries) == 1


def test_files_and_the_conversation_rewind_to_a_prompt_from_before_a_checkpoint(claude, program):
    claude.env["CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING"] = "1"
    plan = claude.work / "plan"
    claude.prompt("Draft it.", [c.think(), c.use("Write", file_path=str(plan), content="first")])
    claude.prompt("Redo it.", [c.think(), c.use("Write", file_path=str(plan), content="second")])
    prompts = [r for r in s.records_in(claude.file) if r.get("message", {}).get("content")]
    redo = next(r for r in prompts if r["message"]["content"] == "Redo it.")
    for name in ("one", "two"):
        work(claude, name)
        claude.run(program, "compact")
    assert s.ids_in(would_send(claude))
    claude.run("claude", "-p", "--resume", claude.session, "--rewind-files", redo["uuid"])
    assert plan.read_text() == "first"

    for prompt in (redo, prompts[0]):
        latest = [r for r in s.records_in(claude.file) if r.get("uuid") == prompt["uuid"]][-1]
        rewind = ("--resume-session-at", latest["parentUuid"])
        claude.prompt("Another way.", options=rewind)
        blocks, body = blocks_read(claude.file), resumed(claude)
        assert_read_as_sent(blocks, body)
        assert prompt["message"]["content"] not in json.dumps(body["messages"])


@pytest.mark.parametrize("kind", ["plain", "unfinished", "summarised", "second", "large"])
def test_an_append_that_is_cut_anywhere_leaves_the_session_as_before_or_after(
    claude, program, kind
):
    work(claude, "one", "--name", "ledger")
    if kind == "summarised":
        claude.prompt("/compact")
    elif kind == "second":
        claude.run(program, "compact")
    work(claude, "two")
    if kind != "plain":
        # A note in the last response makes the chain's very last record a changed one.
        claude.prompt("Sum up.", [c.think("Summing up."), c.say("All is well.")])
    if kind == "large":
        grow_past_five_megabytes(claude)
    elif kind == "unfinished":
        claude.file.write_bytes(claude.file.read_bytes().rstrip())
    old, before = claude.file.read_bytes(), would_send(claude)
    after = compact_in_place(claude, program, "--inputs")
    appended = claude.file.read_bytes()[len(old) :]

    switch = appended.index(b"\n", appended.index(b"compact_boundary"))
    chance = random.Random(kind)
    cuts = [switch - 1, switch, switch + 1]
    cuts += chance.sample(range(switch), 5) + chance.sample(range(switch, len(appended)), 5)
    for cut in cuts:
        claude.file.write_bytes(old + appended[:cut])
        choice = chance.choice([["--continue"], ["--resume", "ledger"], []])
        blocks, first = blocks_read(claude.file), resumed(claude, *choice)
        assert history(first) == (before if cut < switch else after), cut
        assert_read_as_sent(blocks, first)
        if cut in cuts[::4]:
            claude.run(program, "compact", *s.ALL, "--min-reduction", "0")
        blocks, second = blocks_read(claude.file), resumed(claude)
        assert_read_as_sent(blocks, second)
        earlier, later = history(first), history(second)
        assert apart_from_folds(later, later)[:-2] == apart_from_folds(earlier, later), cut


@pytest.mark.parametrize("damage", ["torn", "zeroed", "no object"])
def test_a_session_that_went_on_after_a_crash_is_read_as_the_client_sends_it(
    claude, program, damage
):
    work(claude, "one")
    data = claude.file.read_bytes()
    middle_of_last_message = data.rindex(b'"text":"Done."')
    damaged = {
        "torn": data[:middle_of_last_message],
        "zeroed": data[:middle_of_last_message].ljust(len(data), b"\0"),
        "no object": data + b"[1]\n",
    }
    claude.file.write_bytes(damaged[damage])
    work(claude, "two")
    assert_read_as_sent(blocks_read(claude.file), resumed(claude))
    assert "Reading one." in json.dumps(compact_in_place(claude, program))


def refusal(claude, *command):
    data = claude.file.read_bytes()
    done = subprocess.run(command, env=claude.env, cwd=claude.work, capture_output=True, text=True)
    assert done.returncode == 2, done.stderr
    assert b"compact_boundary" not in claude.file.read_bytes()[len(data) :]
    return " ".join(done.stderr.split())


def wait_until_open(claude):
    for _ in range(600):
        for entry in claude.config.glob("sessions/*.json"):
            if claude.session in entry.read_text():
                return entry
        time.sleep(0.1)
    raise AssertionError("the client did not open the session")


def test_a_session_that_a_headless_client_has_open_is_refused(claude, program):
    work(claude, "one")
    claude.run(program, "compact")
    work(claude, "two")
    with claude.live() as live:
        live.prompt("Wait.")
        process = f"process {wait_until_open(claude).stem}"
        assert process in refusal(claude, program, "compact")
        assert process in refusal(claude, program, "restore", str(claude.file))
    compact_in_place(claude, program)


def test_a_client_in_a_container_is_found_under_its_outer_pid(claude, program):
    work(claude, "one")
    command = ["unshare", "--pid", "--fork", "--mount-proc", "claude", *c.HEADLESS]
    with c.LiveSession(
        claude, [*command, "--input-format", "stream-json", "--resume", claude.session]
    ) as live:
        live.prompt("Wait.")
        assert wait_until_open(claude).stem == "1"
        assert re.search(r"process \d\d+", refusal(claude, program, "compact"))


def test_an_interactive_client_blocks_a_pass_until_it_is_killed(claude, program):
    work(claude, "one")
    accepted = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": ["dummy"]},
        "projects": {str(claude.work): {"hasTrustDialogAccepted": True}},
    }
    (claude.config / ".claude.json").write_text(json.dumps(accepted))
    ours, theirs = os.openpty()
    with subprocess.Popen(
        ["claude", "--resume", claude.session],
        env=claude.env,
        cwd=claude.work,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
    ) as client:
        try:
            entry = wait_until_open(claude)
            assert f"process {client.pid}" in refusal(claude, program, "compact")
        finally:
            client.kill()
            os.close(ours)
            os.close(theirs)
    assert entry.exists()
    compact_in_place(claude, program)


def test_a_bare_compact_takes_the_session_of_this_very_folder(claude, program):
    top, sessions = claude.work, {}
    long = "x" * 120 + "/" + "y" * 120
    for name in ("app-web", "app/web", "数据😀", "文档😀", f"{long}1", f"{long}2", "named"):
        claude.work, claude.session = top / name, None
        (claude.work / "sub").mkdir(parents=True)
        if name == "named":
            claude.env["CLAUDE_CODE_PROJECT_DIR_NAME"] = "mine"
        claude.prompt("Go down.", [c.use("Bash", command="cd sub")])
        sessions[name] = claude.session
    del claude.env["CLAUDE_CODE_PROJECT_DIR_NAME"]
    claude.work, claude.session = top / "app-web", None
    claude.prompt("/usage")  # which leaves a newer session that is empty
    (top / "link").symlink_to(top / "app-web")
    for name, session in (sessions | {"link": sessions["app-web"]}).items():
        claude.work = top / name
        assert session in claude.run(program, "compact", "--provider", "recency").stderr, name


def test_attachments_are_counted_as_they_are_sent(claude):
    hooks(
        claude,
        SessionStart="seq 1000 1400",
        UserPromptSubmit="seq 2000 2100",
        PreToolUse="seq 3000 3400",
        Stop="seq 4000 4400",
    )
    picture = {"image/png": base64.b64encode(s.PNG).decode(), "text/plain": ["a figure"]}
    output = {"output_type": "display_data", "data": picture, "metadata": {}}
    cell = {"cell_type": "code", "source": [s.log("cell")], "metadata": {}, "outputs": [output]}
    pdf = b"%PDF-1.4\n" + b"%% padding\n" * 900 + b"%%EOF\n"
    files = {
        "notes.txt": s.log("notes", 100).encode(),
        "CLAUDE.md": s.log("memory").encode(),
        "shot.png": s.PNG,
        "named.pdf": pdf,
        "read.pdf": pdf,
        "book.ipynb": json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4}).encode(),
    }
    for name, data in files.items():
        (claude.work / name).write_bytes(data)
    with claude.live() as live:

        def interrupt(_body):
            live.type([c.say("Mind the staging database."), s.IMAGE])
            time.sleep(0.5)
            return [c.use("Bash", command="sleep 0.5")]

        read = [c.use("Read", file_path=str(claude.work / "read.pdf"))]
        live.prompt("See @notes.txt @shot.png @named.pdf @book.ipynb", read, interrupt)
        live.prompt("/context")
    blocks = [block for block in blocks_read(claude.file) if block.is_sent]
    sent = []
    for _, block in history(resumed(claude))[:-2]:
        content = block.get("content")
        sent += content if isinstance(content, list) else [c.say(content) if content else block]

    media = sorted(block["source"]["media_type"] for block in sent if "source" in block)
    assert media == ["application/pdf", "image/png", "image/png", "image/png"]
    assert sorted(block.image.media_type for block in blocks if block.image) == media
    sent_text = "\n".join(block.get("text", "") for block in sent)
    read_text = "\n".join(block.text for block in blocks if block.kind != "input")
    for mark in ("notes_99", "memory_39", "cell_39", "1399", "2099", "staging", "Context Usage"):
        assert read_text.count(mark) == sent_text.count(mark) > 0, mark
    assert "\n3399\n" not in read_text and "\n4399\n" not in read_text
    assert len(read_text) == pytest.approx(len(sent_text), rel=0.05)


def test_notes_between_calls_stay_as_assistant_text(claude, program):
    work(claude, "one", "--model", "claude-opus-5-5")
    claude.run(program, "compact")
    after = would_send(claude, "--continue", "--model", "claude-opus-5-5")
    assert ("assistant", c.say("Note on one.")) in after
    assert s.ids_in(after) and "thinking" not in [block["type"] for _, block in after]


def test_the_thinking_of_a_model_that_does_not_bind_it_stays(claude, program, monkeypatch):
    monkeypatch.setattr(c, "_fingerprint", lambda _messages: "bound to nothing")
    haiku = ("--model", "claude-haiku-4-5")
    work(claude, "one", *haiku)
    before = c.blocks(claude.api.turns[-1], "thinking")
    claude.run(program, "compact")
    after = resumed(claude, "--continue", *haiku)
    assert after["thinking"]["type"] == "enabled" and s.ids_in(c.results(after))
    assert c.blocks(after, "thinking") == before != []


def test_results_that_came_before_an_api_error_stay(claude, program):
    work(claude, "one")
    batch = [cat(claude, name) for name in ("lasta", "lastb", "lastc")]
    claude.prompt("Once more.", batch)
    records = s.records_in(claude.file)
    last = [record for record in records if record["type"] == "assistant"][-1]
    last["isApiErrorMessage"] = True
    last["message"] |= {"model": "<synthetic>", "content": [c.say("API Error: 529")]}
    s.write(records, claude.file)
    claude.run(program, "compact", *s.ALL, "--preserve-recent", "0")
    results = c.results(resumed(claude))
    assert s.ids_in(claude.api.turns[-1]["messages"]) and not s.ids_in(results[-3:])


def resume_copy(claude, program, *arguments):
    """Go on from a copy by the printed command."""
    said = claude.run(program, "compact", *map(str, arguments)).stderr
    command = shlex.split(said.rpartition("Resume with:\n")[2])
    claude.run(*command, *c.HEADLESS, *SMALL_WINDOW, stdin="Carry on.")
    return claude.api.turns[-1]


def test_a_copy_of_a_nearly_full_session_is_resumed_and_restored(claude, program):
    work(claude, "one")
    claude.prompt("/compact")
    work(claude, "two")
    claude.run(program, "compact")
    work(claude, "three")
    claude.api.input_tokens = 95_000
    claude.prompt("Anything else?", [c.say("No, that is all.")])
    claude.api.input_tokens = 1000
    data = claude.file.read_bytes()
    after = json.dumps(resume_copy(claude, program, "--copy")["messages"])
    assert claude.file.read_bytes() == data and len(claude.api.summaries) == 1
    for message in ("The agent read some logs.", "Reading two.", "No, that is all."):
        assert after.count(message) == 1
    assert s.ids_in(after) and "onea_7" not in after

    whole = claude.work / f"{uuid.uuid4()}.jsonl"
    claude.run(program, "restore", str(claude.file), "-o", str(whole))
    assert s.log("twoa", 250).strip() in c.results(resumed(claude, "--resume", str(whole)))


def test_a_stubbed_file_can_be_read_again(claude, program):
    notes = claude.work / "notes"
    notes.write_text(s.log("notes", 250))
    claude.prompt("Read it.", [c.use("Read", file_path=str(notes))])
    work(claude, "one")
    compact_in_place(claude, program, "--reduce", "1")
    claude.prompt("Read it again.", [c.use("Read", file_path=str(notes))])
    assert "notes_249" in c.results(claude.api.turns[-1])[-1]


def test_claude_code_resumes_the_sample(claude, program):
    after = resume_copy(claude, program, s.SAMPLE, "-o", "small.jsonl")
    assert "exactly 2 kg" in json.dumps(after["messages"])
    assert s.ids_in(c.results(after))
