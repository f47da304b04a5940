"""`/lcc` inside the real Claude Code."""

import json

import pytest

import claude_client as c
import sessions as s

pytestmark = pytest.mark.clients


def cat(claude, name):
    (claude.work / name).write_text(s.log(name.removesuffix(".txt"), 250))
    return c.use("Bash", command=f"cat {name}")


def work(claude, *names):
    steps = [[c.think(), cat(claude, name)] for name in names]
    return steps + [[c.use("Bash", command=f"echo {n}")] for n in range(3)]


def command(live, words):
    """Type `/lcc`, and return its answer, which may cost no request."""
    requests = len(live.api.turns)
    answer = live.prompt(f"/lcc {words}".strip())["result"]
    assert len(live.api.turns) == requests
    return answer


def next_request(live):
    live.prompt("Carry on.")
    return live.api.turns[-1]


def is_whole(body, name):
    return s.log(name, 250).strip() in map(c.own_output, c.blocks(body, "tool_result"))


def test_what_is_pinned_named_or_recalled_twice_stays_until_a_summary(claude, program):
    claude.run(program, "setup", "claude", "--config", "keepShare=0")
    claude.api.input_tokens = None
    with claude.live() as live:
        live.prompt("Look.", *work(claude, "f0.txt", "f1.txt", "f2.txt", "f3.txt", "f4.txt"))
        assert "1 call in the context will stay" in command(live, "pin f1.txt")
        command(live, "pin f2.txt")
        assert "Unpinned f2.txt" in command(live, "unpin f2.txt")
        assert "/lcc pin PATH|ID" in command(live, "frobnicate")
        live.prompt("/compact keep the output of f0.txt")
        explained = command(live, "explain")
        assert "the goal asks to keep it" in explained
        body = next_request(live)
        assert [is_whole(body, f"f{n}") for n in range(3)] == [True, True, False]
        assert "What left" not in json.dumps(body)

        blob = next(line.split()[1] for line in explained.split("\n") if "cat f2.txt" in line)
        recalls = [[c.use("mcp__lcc__recall", id=blob)] for _ in range(2)]
        live.prompt("Again.", *recalls, *work(claude, "f5.txt", "f6.txt"))
        live.prompt("/compact")
        body = next_request(live)
        assert [is_whole(body, f"f{n}") for n in (0, 1, 2, 5)] == [False, True, True, False]
        status = command(live, "")
        assert "2, which freed" in status and f"{blob} (twice)" in status and "f1.txt" in status

        assert claude.api.summaries == []
        command(live, "summary mind the gap")
        live.wait_for("result")
        live.prompt("Find it.", [c.use("mcp__lcc__search", query="f1_7")])
    (summary,) = claude.api.summaries
    assert "mind the gap" in json.dumps(summary["messages"][-2:])
    assert "f1_7 wrote" in c.results(claude.api.turns[-1])[-1]
