"""The real Codex resumes lcc's copy by the printed command."""

import json
import shlex

import pytest

import codex_client as x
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


def codex_turn(codex, name, **options):
    first, second, third = logs(codex, *(name + k for k in "abc"))
    batch = [x.call("exec_command", cmd=first), x.call("exec_command", cmd=second)]
    batch.append(x.script(f"text((await tools.exec_command({{cmd: {third!r}}})).output)"))
    later = [[x.call("exec_command", cmd=f"echo {name} {n}")] for n in range(3)]
    codex.prompt(
        f"Look at {name}.", [x.reason(), x.say(f"Reading {name}."), *batch], *later, **options
    )


def resume_codex(codex, program, *arguments):
    before, summaries = codex.api.turns[-1]["input"], len(codex.api.summaries)
    *steps, resume = resume_command(codex, program, *arguments).split(" && ")
    for step in steps:
        codex.run(*shlex.split(step))
    name, verb, codex.thread = shlex.split(resume)
    codex.run(name, *x.HEADLESS, verb, codex.thread, "Carry on.")
    after = codex.api.turns[-1]
    assert len(codex.api.summaries) == summaries
    assert s.ids_in(x.results(after))

    def apart_from_outputs(items):
        return [{k: v for k, v in item.items() if k != "output"} for item in items]

    assert apart_from_outputs(after["input"][: len(before)]) == apart_from_outputs(before)
    added = [item["content"][0]["text"] for item in after["input"][len(before) :]]
    assert added == ["Done.", "Carry on."]
    return after


def test_codex_resumes_a_copy_of_a_nearly_full_session(codex, program):
    codex_turn(codex, "one")
    codex_turn(codex, "two")
    codex.api.input_tokens = 255_000
    codex.prompt("Anything else?")
    codex.api.input_tokens = 1000
    resume_codex(codex, program)


def test_codex_resumes_a_copy_written_elsewhere(codex, program):
    codex_turn(codex, "one")
    resume_codex(codex, program, codex.file, "-o", "small.jsonl")


@pytest.mark.parametrize("mid_turn", [False, True])
def test_codex_resumes_a_copy_of_a_session_that_it_had_summarised(codex, program, mid_turn):
    codex_turn(codex, "one")
    codex.api.input_tokens = 255_000
    if not mid_turn:
        codex.prompt("Anything else?")
    codex_turn(codex, "two")
    assert len(codex.api.summaries) == 1
    codex_turn(codex, "three")
    assert "onea_7" not in json.dumps(resume_codex(codex, program, codex.file, "--reduce", "1"))


def test_codex_resumes_a_copy_of_a_fork_of_a_fork(codex, program):
    codex_turn(codex, "one")
    parent = codex.thread
    codex_turn(codex, "two", verb="fork")
    codex_turn(codex, "three", verb="fork")
    fork, codex.thread, seen = codex.file, parent, codex.api.turns[-1]
    codex.prompt("Only in the parent.")
    codex.api.turns.append(seen)
    assert "onea_7" not in json.dumps(resume_codex(codex, program, fork, "--reduce", "1"))


def test_codex_recalls_and_searches_after_setup_alone(codex, program):
    assert "mcp_servers.lcc" in codex.run(program, "setup", "codex").stderr
    assert "FIX" not in codex.run(program, "doctor").stdout
    codex_turn(codex, "one")
    codex.thread = shlex.split(resume_command(codex, program, "--reduce", "1"))[-1]

    def recall(body):
        assert "Get back the exact text" in json.dumps(body)
        return [x.call("recall", "mcp__lcc", id=s.ids_in(x.results(body))[0])]

    codex.prompt("What was in it?", recall, [x.call("search", "mcp__lcc", query="oneb_42 wrote")])
    *_, recalled, found = x.results(codex.api.turns[-1])
    assert s.log("onea", 250) in recalled
    assert "oneb_42 wrote 332598 rows" in found
    codex.run(program, "setup", "codex", "--remove")
    assert "lcc" not in (codex.home / "config.toml").read_text()
