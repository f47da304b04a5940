"""The real Claude Code goes on from a folded checkpoint, and from a restored one."""

import json
import re
import time

import pytest

import claude_client as c
import sessions as s

pytestmark = pytest.mark.clients

DEEPEST = ("--provider", "rules", "--deep", "--keep-share", "0", "--preserve-recent", "0")
TIGHTEST = ("--provider", "rules", "--max-tokens", "1", "--preserve-recent", "0")


def cat(claude, name):
    (claude.work / name).write_text(s.log(name, 250))
    return c.use("Bash", command=f"cat {name}")


def write(claude, name, content=""):
    return c.use("Write", file_path=str(claude.work / name), content=content + s.log(name, 250))


def edit(claude, name, old):
    return c.use("Edit", file_path=str(claude.work / name), old_string=old, new_string="new")


def pause():
    return [c.use("Bash", command="sleep 0.5")]


def lcc(claude, program, *arguments):
    claude.run(program, *arguments, str(claude.file))


def would_send(claude):
    """The messages that the client sends on resuming, with its file put back afterwards."""
    data = claude.file.read_bytes()
    claude.prompt("Carry on.")
    claude.file.write_bytes(data)
    assert claude.api.summaries == claude.api.refusals == []
    text = json.dumps(claude.api.turns[-1]["messages"])
    assert "internal error" not in text
    return text


def test_a_session_is_sent_well_paired_when_folded_and_as_before_when_restored(claude, program):
    (claude.work / "CLAUDE.md").write_text("Use tabs.")
    (claude.work / "spec").write_text(s.log("spec", 100))
    search = c.use("ToolSearch", query="select:CronList")
    with claude.live() as live:

        def interrupt(_body):
            live.type([c.say("Mind staging."), s.IMAGE])
            time.sleep(0.5)
            return pause()

        live.prompt("Start.", [c.say("Reading."), cat(claude, "one"), search, cat(claude, "two")])
        live.prompt([s.IMAGE, c.say("See @spec")], [write(claude, "made")], interrupt)
        steps = [[edit(claude, "made", "made_1 ")], [write(claude, "last")]]
        live.prompt("Finish.", *steps, [edit(claude, "last", "last_1 ")], pause())
    before = would_send(claude)

    for options in (DEEPEST, (*TIGHTEST, "--fold", "messages", "--min-reduction", "0")):
        lcc(claude, program, "compact", *options)
        after = would_send(claude)
        for gone in ("one_7 wrote", "spec_7 wrote", "made_249 wrote", '"image"', "changed on disk"):
            assert gone not in after
        for kept in ("Use tabs.", "Mind staging.", "Start.", "select:CronList", "# Environment"):
            assert after.count(kept) == 1
    lcc(claude, program, "restore")
    assert would_send(claude) == before


def test_tasks_and_subagents_go_on_without_their_calls(claude, program):
    claude.env["CLAUDE_CODE_ENABLE_TODO_TOOLS"] = "1"
    (claude.config / "settings.json").write_text('{"permissions": {"allow": ["SendMessage"]}}')
    steps = []

    def route(body):
        if "Look at sub." in json.dumps(body["messages"][0]):
            return [c.say(s.log("report", 250))]
        return steps.pop(0) if steps else [c.say("Done.")]

    def prompt(*new_steps):
        steps.extend(new_steps)
        claude.api.script.clear()
        claude.prompt("Go on.", *[route] * 30)
        return c.results(claude.api.turns[-1])

    for number in ("1", "2"):
        prompt(
            [c.use("TaskCreate", subject=f"Mend part {number}", description=s.log("task"))],
            [c.use("TaskUpdate", taskId=number, status="in_progress")],
            [c.use("Bash", command="echo on", run_in_background=True)],
            [c.use("Agent", description="logs", prompt="Look at sub.")],
            [c.use("Bash", command="sleep 1")],
        )
    agent = re.search(r"agentId: (\w+)", would_send(claude))[1]
    for _ in range(2):
        lcc(claude, program, "compact", *DEEPEST, "--min-reduction", "0")
        after = would_send(claude)
        assert "report_7 wrote" not in after and "<status>stopped" not in after
        assert after.count('"name": "TaskCreate"') == after.count('"name": "Agent"') == 1
    assert f"<task-id>{agent}" not in after

    message = c.use("SendMessage", to=agent, message="And then?", summary="more")
    results = prompt([c.use("TaskList")], [message], [c.use("Bash", command="sleep 1")])
    assert "#1 [in_progress] Mend part 1" in results[-3] and "Resuming agent" in results[-2]


def test_files_rewind_to_a_prompt_whose_picture_and_calls_have_folded(claude, program):
    claude.env["CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING"] = "1"
    with claude.live() as live:
        live.prompt("Draft it.", [write(claude, "plan", "first")])
        redo = [write(claude, "plan", "second"), write(claude, "added")]
        live.prompt([c.say("Redo it."), s.IMAGE], pause(), redo)
        live.prompt("Add more.", pause(), [write(claude, "more")], [write(claude, "last")])
    lcc(claude, program, "compact", *DEEPEST)
    after = would_send(claude)
    assert '"image"' not in after and after.count('"name": "Write"') == 1
    prompts = [r for r in s.records_in(claude.file) if "Redo it." in json.dumps(r.get("message"))]
    claude.run("claude", "-p", "--resume", claude.session, "--rewind-files", prompts[-1]["uuid"])
    assert [path.read_text()[:5] for path in claude.work.iterdir()] == ["first"]
