"""What a pass keeps for the client's sake, in a hook's rows and in session files."""

import copy
import json
import re
from pathlib import Path

import pytest

import lcc
import sessions as s
from lcc.testing import TranscriptBuilder

EVERYTHING = {"provider": "recency", "preserveRecentMessages": 0, "minReductionRatio": 0.01}
LOG = s.log("task")


@pytest.fixture
def compact(cli, monkeypatch):
    monkeypatch.setenv("LCC_REDUCE", "1")

    def ask(builder, options=None, **more):
        event = json.loads(s.hook_event(builder.messages, EVERYTHING | (options or {}))) | more
        return json.loads(cli("hook", "compact", stdin=json.dumps(event)).stdout)

    return ask


def start():
    return TranscriptBuilder().user("Go.").call("Bash", s.log("first", 200), command="ls")


def with_attachment(builder, index, block):
    """The request's view, in which `block` follows the message at `index`."""
    api = copy.deepcopy(builder.messages)
    api[index]["content"].append(block)
    return api


def reminder(text):
    return {"type": "text", "text": f"<system-reminder>\n{text}\n</system-reminder>"}


@pytest.mark.parametrize(
    ("tool", "fields", "stays"),
    [
        ("CronCreate", [], True),
        ("ToolOfNextYear", [], True),
        ("Bash", ["backgroundTaskId"], True),
        ("Bash", ["stdout"], False),
        ("mcp__db__query", [], False),
    ],
)
def test_a_result_with_state_keeps_its_row(compact, tool, fields, stays):
    builder = start().call(tool, LOG).chat()
    rows = s.rows(builder.messages)
    rows[4]["toolResults"][0]["recordFields"] = fields
    assert ("h4" in compact(builder, messages=rows)["rows"]) == stays


@pytest.mark.parametrize(
    ("attachment", "stays"),
    [
        (reminder("PostToolUse:Bash hook additional context: Mind the quota."), False),
        (reminder("Contents of /srv/app/lib/CLAUDE.md:\n\nKeep it small."), True),
        (reminder("SessionStart:resume hook success: Welcome back."), True),
    ],
)
def test_only_plain_text_moves_to_a_row_of_its_own(compact, attachment, stays):
    builder = start().call("Bash", LOG).chat()
    rows = compact(builder, api=with_attachment(builder, 4, attachment))["rows"]
    assert ("h4" in rows) == stays
    assert ({"role": "user", "text": attachment.get("text"), "toolUses": []} in rows) != stays


def test_a_picture_after_a_result_is_never_dropped_with_its_row(compact):
    builder = start().call("Bash", LOG).chat()
    rows = compact(builder, api=with_attachment(builder, 4, s.IMAGE))["rows"]
    assert "1 attachment" in json.dumps(rows) and "h4" not in rows
    assert LOG in [row["toolResults"][0]["text"] for row in rows if "toolResults" in row]


def test_a_file_on_a_prompt_right_after_results_is_not_sent_twice(compact):
    builder = start().call("Bash", LOG).user("Stop, and see @spec").chat()
    rows = compact(builder, api=with_attachment(builder, 5, reminder("The limit is 2 kg.")))["rows"]
    assert json.dumps(rows).count("2 kg") == 1 and "h5" not in rows


def test_the_check_notices_an_attachment_that_is_lost(compact, monkeypatch):
    from lcc_transcripts.claude import hook_document

    monkeypatch.setattr(hook_document, "_has_content", lambda row: not row.get("injected"))
    builder = start().chat()
    reply = compact(builder, api=with_attachment(builder, 2, reminder("Use staging.")))
    assert "summary" in reply and "structural check failed" in reply["toast"]


@pytest.mark.parametrize(
    "block",
    [
        reminder(s.log("attached", 200)),
        s.IMAGE,
        {"type": "document", "source": {"type": "text", "data": s.log("paper", 200)}},
    ],
    ids=["text", "image", "document"],
)
def test_what_only_the_request_shows_is_counted(compact, block):
    builder = start().chat()

    def size(**more):
        return int(
            re.search(r"about ([\d,]+)", compact(builder, **more)["toast"])[1].replace(",", "")
        )

    assert size(api=with_attachment(builder, 0, block)) > size() + 1000


def test_unseen_results_stay_even_between_calls_and_before_an_error(compact):
    builder = start().call("Bash", LOG).call("Bash", s.log("other"))
    *earlier, first, first_result, second, second_result = builder.messages
    api = [*earlier, first, second, first_result, second_result]
    rows = compact(builder.assistant("API Error: the prompt is too long"), api=api)["rows"]
    assert "h2" not in rows
    assert rows[-5:] == ["h3", "h5", "h4", "h6", "h7"]


@pytest.mark.parametrize(
    ("model", "row"),
    [
        ("claude-opus-5-5", [{"role": "assistant", "text": "A note.", "toolUses": []}]),
        ("claude-haiku-4-5", ["h3"]),
        ("a-gateway's-name", []),
    ],
)
def test_thinking_follows_the_sessions_model(compact, model, row, monkeypatch):
    monkeypatch.setenv("LCC_FOLD", "none")
    builder = start().thinking("A note.").call("Bash", "ok").chat()
    rows = compact(builder, model=model)["rows"]
    assert rows[3 : rows.index("h4")] == row


def codex_output(state):
    return f"Chunk ID: 1\nWall time: 1.0 seconds\n{state}\nOutput:\n{LOG}"


def notified(builder):
    notice = "<task-notification>\n<task-id>b7</task-id>\n<status>completed</status>"
    return builder.user(f"{notice}\n</task-notification>")


@pytest.mark.parametrize(
    ("output", "go_on", "end"),
    [
        (
            f"Command running in background with ID: b7. {LOG}",
            lambda b: b.call("TaskOutput", "<status>running</status>", task_id="b7"),
            notified,
        ),
        (
            f"Async agent launched successfully.\nagentId: b7 (internal)\n{LOG}",
            lambda b: b.call("TaskStop", "Successfully stopped task: b8 (ls)", task_id="b8"),
            lambda b: b.call("TaskStop", "Successfully stopped task: b7 (ls)", task_id="b7"),
        ),
        (
            f"Monitor started (task b7, expires in 10s). {LOG}",
            lambda b: b.user("<task-notification>\n<task-id>b7</task-id>\n<event>up</event>"),
            notified,
        ),
        (
            codex_output("Process running with session ID 7"),
            lambda b: b.call(
                "write_stdin", codex_output("Process exited with code 0"), session_id=8
            ),
            lambda b: b.call(
                "write_stdin", codex_output("Process exited with code 0"), session_id=7
            ),
        ),
        (
            f"Script running with cell ID 7\nWall time 1.0 seconds\nOutput:\n{LOG}",
            lambda b: b.call("wait", "Script running with cell ID 7\nOutput:\n", cell_id="7"),
            lambda b: b.call("wait", "Script completed\nOutput:\n", cell_id="7"),
        ),
        (
            json.dumps({"session_id": 7, "original_token_count": 400, "output": LOG}),
            lambda b: b.call("exec", "{}", input="tools.write_stdin({session_id:7})"),
            lambda b: b.call("exec", '{"exit_code":0}', input="tools.write_stdin({session_id:7})"),
        ),
    ],
    ids=["shell", "agent", "monitor", "process", "cell", "process in a script"],
)
def test_a_result_that_names_a_task_stays_until_the_task_ends(output, go_on, end):
    def first_output(builder):
        result = lcc.compact(builder.chat().messages, provider="recency", reduce=1)
        return s.outputs(result.messages)[0]

    builder = go_on(TranscriptBuilder().user("Go.").call("Bash", output))
    assert first_output(builder) == output
    assert s.is_stub(first_output(end(builder)))


@pytest.mark.parametrize(("tool", "has_state"), [("Read", False), ("ToolOfNextYear", True)])
def test_a_session_file_keeps_the_records_and_inputs_that_may_hold_state(cli, tool, has_state):
    records = s.claude(start().call(tool, LOG, prompt=s.log("prompt")).chat().messages)
    records[4]["toolUseResult"] = {"id": "7"}
    cli("compact", s.write(records), *s.ALL, "--inputs", "-o", "small.jsonl")
    call, result = s.records_in(Path("small.jsonl"))[3:5]
    assert s.is_stub(result["message"]["content"][0]["content"])
    assert ("toolUseResult" in result) == has_state
    assert s.is_stub(call["message"]["content"][0]["input"]["prompt"]) != has_state
