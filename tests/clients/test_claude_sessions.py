"""The real Claude Code resumes lcc's copy by the printed command."""

import json
import shlex

import pytest

import claude_client as c
import sessions as s

pytestmark = pytest.mark.clients


def logs(client, *names):
    for name in names:
        (client.work / name).write_text(s.log(name, 250))
    return [f"cat {name}" for name in names]


def resume_command(client, program, *arguments):
    """It also leaves the client set to carry on with the copy."""
    said = client.run(program, "compact", *map(str, arguments)).stderr
    return said.rpartition("Resume with:\n")[2].strip()


def claude_turn(claude, name):
    batch = [c.use("Bash", command=command) for command in logs(claude, *(name + k for k in "abc"))]
    later = [[c.think(), c.use("Bash", command=f"echo {name} {n}")] for n in range(3)]
    claude.prompt(f"Look at {name}.", [c.think(), c.say(f"Reading {name}."), *batch], *later)


def spoken(body):
    texts = (b["text"] for b in c.blocks(body, "text"))
    strings = (m["content"] for m in body["messages"] if isinstance(m["content"], str))
    return " ".join([*texts, *strings])


def resume_claude(claude, program, *arguments):
    before, summaries = claude.api.turns[-1], len(claude.api.summaries)
    command = shlex.split(resume_command(claude, program, *arguments))
    claude.run(*command, *c.HEADLESS, "--autocompact", "100000", stdin="Carry on.")
    after = claude.api.turns[-1]
    assert len(claude.api.summaries) == summaries
    assert s.ids_in(c.results(after))
    assert c.blocks(after, "thinking") == []
    assert [b["id"] for b in c.blocks(after, "tool_use")] == [
        b["id"] for b in c.blocks(before, "tool_use")
    ]
    claude.session = command[-1]
    return after


def test_claude_code_resumes_a_copy_of_a_nearly_full_session(claude, program):
    claude_turn(claude, "one")
    claude_turn(claude, "two")
    claude.api.input_tokens = 95_000
    claude.prompt("Anything else?", [c.say("No, that is all.")])
    claude.api.input_tokens = 1000
    said = spoken(resume_claude(claude, program))
    for message in (
        "Look at one.",
        "Reading one.",
        "Look at two.",
        "No, that is all.",
        "Carry on.",
    ):
        assert message in said
    claude.run(program, "restore", str(claude.file), "-o", "whole.jsonl")
    claude.run("claude", "--resume", str(claude.work / "whole.jsonl"), *c.HEADLESS, stdin="Again.")
    assert s.log("onea", 250).strip() in c.results(claude.api.turns[-1])


def test_claude_code_resumes_a_copy_of_a_session_that_it_had_summarised(claude, program):
    claude_turn(claude, "one")
    claude.prompt("/compact")
    claude_turn(claude, "two")
    after = resume_claude(claude, program, claude.file)
    assert "The agent read some logs." in spoken(after)
    assert "Reading two." in spoken(after)
    assert "onea_7" not in json.dumps(after)


def test_a_stubbed_file_can_be_read_again_and_edited(claude, program):
    logs(claude, "notes")
    read = lambda: [c.use("Read", file_path=str(claude.work / "notes"))]  # noqa: E731
    claude.prompt("Read it.", read())
    claude_turn(claude, "one")
    resume_claude(claude, program, "--reduce", "1")
    claude.prompt("Read it again.", read())
    assert "notes_249" in c.results(claude.api.turns[-1])[-1]


def test_claude_code_resumes_the_sample(claude, program):
    command = resume_command(claude, program, s.SAMPLE, "-o", "small.jsonl")
    claude.run(*shlex.split(command), *c.HEADLESS, stdin="Carry on.")
    assert "exactly 2 kg" in spoken(claude.api.turns[-1])
    assert s.ids_in(c.results(claude.api.turns[-1]))
