"""The real pi, with lcc's extension and without it."""

import json
import subprocess
from contextlib import contextmanager

import pytest

import coding_agents as agents
import sessions as s
from claude_client import blocks, results, say, size_of, texts, use
from lcc.plugin import digest_of

pytestmark = pytest.mark.clients


@contextmanager
def running(pi):
    """Gives a function that sends pi a command, and returns its events up to one of a type."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["pi", "--mode", "rpc"], env=pi.env, cwd=pi.work, **pipes) as process:

        def send(last, **command):
            print(json.dumps(command), file=process.stdin, flush=True)
            events = []
            while not events or events[-1]["type"] != last:
                events.append(json.loads(process.stdout.readline()))
            return events

        yield send


def test_five_windows_of_work_need_no_summary(pi):
    assert "extension" in pi.run_example(0)
    agents.work_through_five_windows(pi)
    assert {body["max_tokens"] for body in pi.api.turns} == {pi.most_output}

    # The edits are pi's own, so they outlive the extension. The notes are then sent together.
    with_extension = pi.api.turns[-1]
    pi.lcc("setup", "pi", "--remove")
    pi.ask("And now?")
    assert results(pi.api.turns[-1]) == results(with_extension)
    assert agents.notes_with_roles(pi.api.turns[-1]) == agents.notes_with_roles(with_extension)


def test_a_stored_session_is_compacted_copied_and_restored(pi):
    (pi.work / "shot.png").write_bytes(s.PNG)
    pi.api.script += [[pi.read("shot.png")], *(pi.step(n, 100) for n in range(1, 16, 2))]
    pi.api.script += [[pi.read("1.log")], *([pi.shell(f"echo {n}")] for n in range(4))]
    pi.ask("Read the logs.")
    whole = pi.api.turns[-1]
    assert "pi --session" in pi.run_example(1)

    pi.ask("Go on.")
    assert size_of(pi.api.turns[-1]) < size_of(whole) / 2
    pi.lcc("restore", pi.reference)
    pi.ask("Once more.")
    assert agents.extends(pi.api.turns[-1], whole)

    copy = pi.work / "copy.jsonl"
    pi.lcc("compact", *s.ALL, "-o", copy)
    pi.run("pi", "--session", copy, "-p", "In the copy.")
    assert size_of(pi.api.turns[-1]) < size_of(whole) / 2
    assert set(agents.notes_with_roles(pi.api.turns[-1])) == {"user"}


def test_a_huge_batch_of_results_does_not_starve_the_answer(pi):
    pi.lcc("setup", "pi")
    batch = [pi.step(number, 700)[-1] for number in (20, 21)]
    pi.api.script += [*map(pi.step, range(10)), batch]
    pi.ask("Read the logs.")
    before, after = pi.api.turns[-2:]
    assert size_of(before) > pi.window * 2 / 3 and not agents.extends(after, before)
    assert (after["max_tokens"], pi.api.summaries) == (pi.most_output, [])


def test_a_request_that_the_api_refuses_is_repeated_after_a_pass(pi):
    pi.lcc("setup", "pi")
    pi.api.longest_prompt = 20_000
    pi.api.script += [*map(pi.step, range(6)), [say("All is read.")]]
    assert "All is read." in pi.ask("Read the logs.").stdout
    assert pi.api.too_long and not pi.api.summaries
    assert {"Read the logs.", "Now for log 0."} <= set(texts(pi.api.turns[-1]))


def test_compact_makes_a_pass_and_lcc_waits_while_pi_is_open(pi):
    pi.lcc("setup", "pi")
    (pi.work / "shot.png").write_bytes(s.PNG)
    pi.api.script += [[pi.read("shot.png")], *(pi.step(n, 100) for n in range(9))]
    pi.api.script += [[pi.read("1.log")], *([pi.shell(f"echo {n}")] for n in range(4))]
    with running(pi) as send:
        send("agent_settled", type="prompt", message="Read the logs.")
        assert "pi (process " in pi.lcc("compact", code=2).stderr
        events = send("response", type="compact")
        assert events[-1]["success"]

        pi.api.script.append([use("recall", id=digest_of(s.PNG)[:12])])
        pi.api.script.append(lambda body: [pi.write("notes.txt", agents.first_note(body))])
        events += send("agent_settled", type="prompt", message="Go on.")
    assert json.dumps(events).count("lcc made room with no summary") == 1
    last = pi.api.turns[-1]
    assert not pi.api.summaries and "Read the logs." in texts(last)
    assert blocks(last, "tool_result")[-2]["content"][-1]["type"] == "image"
    assert "was not run" in results(last)[-1] and not (pi.work / "notes.txt").exists()


@pytest.mark.parametrize(
    "script, why",
    [
        (None, "is missing"),
        ("echo out of order >&2; exit 3", "out of order"),
        ("exec sleep 60", "no answer"),
    ],
)
def test_without_a_working_lcc_pi_summarises_and_says_why_once(pi, script, why):
    pi.lcc("setup", "pi", "--config", "timeout=1")
    pi.replace_lcc(script)
    pi.api.script += [*(pi.step(n, 700) for n in range(1, 14, 2)), [say("All is read.")]]
    done = pi.ask("Read the logs.")
    assert "All is read." in done.stdout and pi.api.summaries
    assert done.stderr.count("lcc could not run") == 1 and why in done.stderr


def test_a_failure_that_comes_after_its_session_has_ended_does_not_end_pi(pi):
    pi.lcc("setup", "pi")
    pi.replace_lcc("until [ -e fail ]; do sleep 0.1; done; exit 3")
    with running(pi) as send:
        send("response", type="new_session")
        (pi.work / "fail").touch()
        events = send("extension_ui_request", type="get_state")
        events += send("agent_settled", type="prompt", message="Hello.")
    assert json.dumps(events).count("lcc could not run") == 1


def test_a_tool_of_the_same_name_in_another_extension_stays(pi):
    pi.lcc("setup", "pi")
    tool = {"name": "recall", "description": "Theirs.", "parameters": {"type": "object"}}
    script = f"export default (pi) => pi.registerTool({json.dumps(tool)});"
    pi.adapter.with_name("memory.js").write_text(script)
    pi.api.script.append([use("lcc_recall", id="0" * 12)])
    pi.ask("Hello.")
    tools = {each["name"]: each["description"] for each in pi.api.turns[-1]["tools"]}
    assert tools["recall"] == "Theirs." and "search" in tools
    assert "0" * 12 in results(pi.api.turns[-1])[-1]


def test_a_torn_pass_is_taken_back_before_the_next_request(pi):
    pi.lcc("setup", "pi")
    pi.api.script += [pi.step(n, 100) for n in range(1, 20, 2)]
    pi.ask("Read the logs.")
    whole = pi.api.turns[-1]
    pi.lcc("compact", *s.ALL)
    s.write(s.records_in(pi.reference)[:-1], pi.reference)
    pi.ask("Go on.")
    assert agents.extends(pi.api.turns[-1], whole)
