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


def traffic(body):
    """The calls, the results and the notes of a request, in order."""

    def ids_of_note(role, block):
        return [s.ids_in(block["text"])] if "[lcc stashed" in block.get("text", "") else []

    return c.calls_and_results(body, ids_of_note)


def undo(live):
    assert "Taking back" in command(live, "undo")
    live.wait_for("result")


def test_undo_takes_back_only_the_last_pass_live_and_after_a_resume(claude, program):
    claude.run(program, "setup", "claude", "--config", "keepShare=0")
    claude.api.input_tokens = None
    (claude.work / "shot.png").write_bytes(s.PNG)
    with claude.live() as live:
        assert "no pass" in command(live, "undo")
        live.prompt("Look.", *work(claude, "a.txt", "b.txt"))
        live.prompt("/compact")
        command(live, "pin kept.txt")
        batch = [c.say("Both."), cat(claude, "c.txt"), cat(claude, "kept.txt")]
        live.prompt("Go on.", batch, *work(claude, "d.txt"))
        before = traffic(next_request(live))
        live.prompt("/compact")
        live.prompt("More.", [c.think(), cat(claude, "e.txt")])
        assert not is_whole(live.api.turns[-1], "c")
        since = traffic(live.api.turns[-1])[-2:]
        undo(live)
        assert traffic(next_request(live)) == before + since
        assert "already" in command(live, "undo")

    with claude.live() as live:
        assert traffic(next_request(live)) == before + since
        look = c.use("Read", file_path=str(claude.work / "shot.png"))
        stateful = [c.use("CronDelete", id="nosuchjob"), cat(claude, "f.txt")]
        live.prompt([c.say("See this."), s.IMAGE], [look], stateful)
        live.prompt("Then.", [c.use("Read", file_path=str(claude.work / "a.txt"))], *work(claude))
        live.prompt("/compact")
        assert not is_whole(next_request(live), "f")
    with claude.live() as live:
        undo(live)
        body = next_request(live)
    assert [is_whole(body, name) for name in "acdef"] == [False, True, True, True, True]
    text = json.dumps(body["messages"])
    assert "internal error" not in text and "Taking back" not in text
    assert text.count("See this.") == text.count('"name": "CronDelete", "input"') == 1
    assert text.count("[removed: image/png") == 2
    assert claude.api.summaries == []
