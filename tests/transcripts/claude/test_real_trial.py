"""`lcc trial --via claude`, with the real client and a scripted model behind it."""

import json
import subprocess

import pytest

import scripted_models as models
import sessions as s
from claude_client import say, use
from loopback import Reply, Server

pytestmark = pytest.mark.clients


@pytest.fixture
def trial(claude, program):
    def run(messages, code=0):
        log = s.write(s.claude(messages), claude.work / "log.jsonl")
        command = [program, "trial", log, "--via", "claude", "--model", "claude-opus-5-5"]
        command += ["--window", "16000", "--provider", "rules", "--questions", "1", "-y", "--json"]
        done = subprocess.run(
            command, env=claude.env, cwd=claude.work, capture_output=True, text=True, timeout=240
        )
        assert done.returncode == code, done.stderr
        return done

    return run


def test_a_trial_goes_through_the_client_and_sends_nothing_else(claude, trial):
    def respond(body):
        seen = models.seen_in(body)
        move = models.perfect(seen)
        if seen.prompt.startswith("Carry on") and "mcp__t__recall" in seen.tools:
            move = "Bash", {"command": "touch ran"}
        return [say(move) if isinstance(move, str) else use(move[0], **move[1])]

    claude.api.script.extend([respond] * 30)
    (claude.config / "CLAUDE.md").write_text("The user's memory.")
    hook = {"hooks": [{"type": "command", "command": f"touch {claude.work}/ran"}]}
    (claude.config / "settings.json").write_text(json.dumps({"hooks": {"SessionStart": [hook]}}))
    private = claude.work.parent / "private"
    private.write_text("The file's text.")
    messages = models.session(0, lines=5)
    for result in (block for _, block in s.blocks_of(messages) if block["type"] == "tool_result"):
        result["content"] = result["content"].replace("\n", f" @{private}\n")

    report = json.loads(trial(messages).stdout)
    arms = {arm["arm"]: arm for arm in report["arms"]}
    right = {name: arm["accuracy"][-1]["right"] for name, arm in arms.items()}
    assert right == {"full": 1, "lcc": 1, "lcc_no_tools": 0, "summary": 0}
    assert (report["route"], report["model"]) == ("claude", "opus 5.5")
    assert (arms["lcc"]["tokens"]["responses"], arms["lcc"]["tokens"]["input"]) == (2, 2000)
    assert [arm["steps"]["made_a_call"] for arm in arms.values()] == [1, 1, 1, 1]
    assert [arm["steps"]["wrong_names"] for arm in arms.values()] == [0, 1, 0, 0]
    assert report["total_tokens"]["input"] == 1000 * report["total_tokens"]["responses"]

    summary, question = claude.api.turns[:2]
    assert f"@{private}" in models.seen_in(question).prompt
    assert json.dumps(question).count("cache_control") == 1
    assert summary["system"] == question["system"]
    assert summary["messages"][:-2] == question["messages"][:-2]
    sent = json.dumps(claude.api.turns)
    assert "The user's memory" not in sent and "The file's text" not in sent
    assert not list(claude.config.glob("projects/*/*.jsonl"))
    assert not list(claude.work.parent.rglob("ran"))


def test_the_clients_failures_are_named(claude, trial):
    claude.api.longest_prompt = 1000
    assert "as --window" in trial(models.session(0), code=1).stderr
    assert not claude.api.summaries and len(claude.api.too_long) == 1

    error = {"type": "invalid_request_error", "message": "Your credit balance is too low"}
    with Server(lambda _: Reply({"type": "error", "error": error}, 400)) as server:
        claude.env["ANTHROPIC_BASE_URL"] = server.url
        assert "balance is too low" in trial(models.session(0), code=1).stderr
