"""The installed plugin inside the real Claude Code."""

import json
import os
import time
from pathlib import Path

import pytest

import claude_client as c
import sessions as s
from claude_client import reporting

pytestmark = pytest.mark.clients

SMALL_WINDOW = ("--autocompact", "100000")


@pytest.fixture
def setup(claude, program):
    def run(*options):
        return claude.run(
            program, "setup", "claude", *(w for o in options for w in ("--config", o))
        )

    return run


def cat(claude, name):
    (claude.work / name).write_text(s.log(name, 250))
    return c.use("Bash", command=f"cat {name}")


def small_steps():
    return [[c.think(), c.use("Bash", command=f"echo {n}")] for n in range(3)]


def work(claude, name):
    batch = [cat(claude, name + key) for key in "abc"]
    return [
        [c.think(), c.say(f"Reading {name}."), *batch],
        *small_steps(),
        [c.say(f"Read {name}.")],
    ]


def toasts(events):
    return " ".join(
        json.dumps(e, ensure_ascii=False) for e in events if e.get("subtype") == "ui_toast"
    )


def assert_compacted(claude, *messages):
    body = claude.api.turns[-1]
    assert claude.api.summaries == []
    assert s.ids_in(c.results(body) + c.texts(body))
    assert not any("internal error" in text for text in c.results(body))
    for message in messages:
        assert json.dumps(body["messages"]).count(message) == 1, message


def test_the_marketplace_install_replaces_compact(claude, program):
    claude.env["PATH"] += os.pathsep + str(Path(program).parent)
    claude.run("claude", "plugin", "marketplace", "add", str(s.ROOT))
    options = ("--config", "provider=rules", "--config", "rulesMode=stashed")
    claude.run("claude", "plugin", "install", "lcc@lcc", *options)
    claude.prompt("Look at one.", *work(claude, "one"))
    assert "% saved" in toasts(claude.prompt("/compact"))
    claude.prompt("Carry on.")
    assert_compacted(claude, "Look at one.", "Reading one.", "Read one.")
    assert c.blocks(claude.api.turns[-1], "thinking") == []
    assert "(rules)" in claude.run("lcc", "doctor").stdout


def test_setup_can_be_repeated_checked_and_removed(claude, program, setup):
    assert "Installed the plugin" in setup("turnEndTokens=0").stderr
    again = setup("provider=rules").stderr
    assert "turnEndTokens=0" in again and "Uninstalled" not in again
    assert '"provider": "rules"' in (claude.config / "settings.json").read_text()
    setup("provider=")
    assert '"provider": "rules"' not in (claude.config / "settings.json").read_text()
    for option in ("provider=rulez", "rulesMode=lossy", "minReductionRatio=25", "stashInputs=1"):
        with pytest.raises(AssertionError, match="lcc: "):
            setup(option)
    assert f"installed, and runs {program}" in claude.run(program, "doctor").stdout
    assert "Uninstalled" in claude.run(program, "setup", "claude", "--remove").stderr
    assert "not installed" in claude.run(program, "doctor").stdout


def test_the_text_after_compact_is_the_goal(claude, setup):
    setup("provider=bm25", "minReductionRatio=0.1")
    claude.prompt(
        "Look.",
        *work(claude, "ant"),
    )
    claude.prompt("/compact anta")
    claude.prompt("Carry on.")
    kept = [text[:4] for text in c.results(claude.api.turns[-1]) if "_7 wrote" in text]
    assert kept == ["anta"]


def test_auto_compaction_in_the_middle_of_a_turn(claude, setup):
    setup()
    *steps, last = work(claude, "one")
    full = reporting(claude, 90_000, [c.think(), c.use("Bash", command="echo full")])
    claude.prompt("Look at one.", *steps, full, reporting(claude, 1000, last), options=SMALL_WINDOW)
    assert_compacted(claude, "Look at one.", "Reading one.")


def test_a_subagent_is_compacted_and_can_recall(claude, setup):
    setup()
    *steps, last = work(claude, "sub")
    agent = c.use("Agent", description="logs", prompt="Look at sub.", run_in_background=False)
    full = reporting(claude, 90_000, [c.use("Bash", command="echo full")])

    def recall(body):
        claude.api.input_tokens = 1000
        return [c.use("mcp__lcc__recall", id=s.ids_in(c.results(body))[0])]

    claude.prompt("Delegate.", [agent], *steps, full, recall, last, options=SMALL_WINDOW)
    assert claude.api.summaries == []
    inner = claude.api.turns[-2]
    assert s.ids_in(c.results(inner)) and "Delegate." not in json.dumps(inner["messages"])
    assert "_249 wrote" in c.results(inner)[-1]


def test_images_survive_and_one_that_left_is_recalled_as_an_image(claude, setup):
    setup("provider=recency")
    (claude.work / "shot.png").write_bytes(s.PNG)
    with claude.live() as live:
        look = [c.use("Read", file_path=str(claude.work / "shot.png"))]
        live.prompt([c.say("See this."), s.IMAGE], look, *work(claude, "one"))
        live.prompt("/compact")
        live.prompt("Again.", lambda b: [c.use("mcp__lcc__recall", id=s.ids_in(c.results(b))[0])])
    body = claude.api.turns[-1]
    assert len(c.blocks(body, "image")) == 1
    first, *_, recalled = c.blocks(body, "tool_result")
    assert "[removed: image/png" in c.result_text(first)
    assert [block["type"] for block in recalled["content"]] == ["image"]


@pytest.mark.parametrize("fold", ["none", "calls"])
def test_a_prompt_typed_while_a_tool_ran_survives(claude, setup, fold):
    setup("provider=recency")
    claude.env["LCC_FOLD"] = fold
    slow = cat(claude, "slow")
    slow["input"]["command"] = "touch started; while [ ! -e go ]; do sleep 0.05; done; cat slow"
    with claude.live() as live:
        later = small_steps()
        claude.api.script.extend([[slow, c.use("Bash", command="echo beside")], *later])
        live.type("Look.")
        while not (claude.work / "started").exists():
            time.sleep(0.05)
        live.type("Use the staging database.")
        time.sleep(0.5)
        (claude.work / "go").touch()
        live.wait_for("result")
        live.prompt("/compact")
    claude.prompt("Carry on.")
    assert_compacted(claude, "Use the staging database.")
    assert "slow_7 wrote" not in json.dumps(claude.api.turns[-1])


def test_compaction_at_the_end_of_a_turn_and_not_after_every_turn(claude, setup, program):
    setup("turnEndTokens=30000")
    with claude.live() as live:
        *steps, last = work(claude, "one")
        live.prompt("Look at one.", *steps, reporting(claude, 35_000, last))
        live.wait_for("compact_boundary")
        live.wait_for("result")
        live.prompt("Still large.")
        live.wait_for("result")  # the second try, which finds too little and skips
        live.prompt("And again.")
        live.prompt("And once more.")
    assert claude.api.summaries == []
    assert_compacted(claude)
    assert claude.run(program, "doctor").stdout.count("asked for a pass: at the end of a") == 2


def test_a_lean_session_is_left_as_it_is(claude, setup):
    setup()
    claude.prompt("Look.", *small_steps())
    assert "lcc left the session as it is" in toasts(claude.prompt("/compact"))
    assert claude.api.summaries == [] and "compact_boundary" not in claude.file.read_text()


def test_five_rounds_with_a_resume_between_each_and_then_lcc_compact(claude, setup, program):
    setup()
    names = ["one", "two", "three", "four", "five"]
    for name in names:
        claude.prompt(f"Look at {name}.", *work(claude, name))
        claude.prompt("/compact")
    claude.prompt("Carry on.")
    assert_compacted(
        claude, *(f"Look at {name}." for name in names), *(f"Read {n}." for n in names)
    )
    claude.run(program, "restore", str(claude.file), "-o", "whole.jsonl")
    claude.run("claude", "--resume", str(claude.work / "whole.jsonl"), *c.HEADLESS, stdin="Again.")
    whole = [text.strip() for text in c.results(claude.api.turns[-1])]
    assert all(s.log(name + key, 250).strip() in whole for name in names for key in "abc")


def test_the_model_searches_and_recalls_without_permission(claude, setup):
    setup("provider=recency")
    claude.prompt("Look at one.", *work(claude, "one"))
    claude.prompt("/compact")

    def recall(body):
        return [c.use("mcp__lcc__recall", id=c.results(body)[-1][:12], lines="42-44")]

    unknown = [c.use("mcp__lcc__recall", id="a4685c71f6e6")]
    claude.prompt("Find it.", [c.use("mcp__lcc__search", query="_42 wrote")], recall, unknown)
    body = claude.api.turns[-1]
    *_, found, recalled, error = c.results(body)
    listed = {tool["name"] for tool in body["tools"] if not tool.get("defer_loading")}
    assert {"mcp__lcc__recall", "mcp__lcc__search"} <= listed
    assert ":43: one" in found
    assert recalled.count("wrote") == 3 and "_42 wrote 332598" in recalled
    assert "is not in the stash" in error


def test_a_stubbed_input_cannot_be_passed_on(claude, setup):
    setup("stashInputs=true")
    files = [c.use("Write", file_path=str(claude.work / n), content=s.log(n, 250)) for n in "ab"]
    claude.prompt("Write.", [c.think(), c.say("Writing."), *files], *small_steps())
    claude.prompt("/compact")

    def imitate(body):
        stub = next(
            t
            for use in c.blocks(body, "tool_use")
            if s.is_stub(t := use["input"].get("content", ""))
        )
        write = c.use("Write", file_path=str(claude.work / "copy"), content=stub)
        return [write, c.use("Bash", command=f"echo '{stub}' > copy")]

    claude.prompt("Copy it.", imitate)
    results = c.results(claude.api.turns[-1])
    assert claude.api.summaries == [] and not any("internal error" in text for text in results)
    assert all("holds a stub in place of content" in text for text in results[-2:])
    assert not (claude.work / "copy").exists()


@pytest.mark.parametrize(
    ("option", "cause", "searchable"),
    [
        ("command=/no/such/lcc", "lcc could not run", False),
        ("command=/bin/false", "lcc could not run", False),
        ("stash=/dev/null/stash", "cannot write to the stash", False),
        ("provider=auto", "the pass failed", True),
    ],
)
def test_the_summary_takes_over_and_a_toast_says_why(claude, setup, option, cause, searchable):
    setup(option)
    if searchable:
        claude.env["LCC_PROVIDER"] = "nobody"
    claude.prompt("Look at one.", *work(claude, "one"))
    assert cause in toasts(claude.prompt("/compact"))
    assert len(claude.api.summaries) == 1
    if searchable:
        searches = [c.use("mcp__lcc__search", query=q) for q in ("onea_42 wrote", "Reading one")]
        claude.prompt("Find it.", searches)
        found = " ".join(c.results(claude.api.turns[-1])[-2:])
        assert "onea_42 wrote 332598" in found and ":1: Reading one." in found
