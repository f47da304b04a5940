"""What may not leave in a pass."""

import pytest

import lcc
import sessions as s
from lcc.testing import TranscriptBuilder
from sessions import EVERYTHING

PROTECTED = {
    "the newest error": lambda b, text: b.call("Bash", text, failed=True, command="make"),
    "the newest plan or to-do list": lambda b, text: b.call("TodoWrite", text, todos=[]),
    "the body of a skill": lambda b, text: b.call("Bash", text, command="cat skills/x/SKILL.md"),
    "the user's answer to a question": lambda b, text: b.call("AskUserQuestion", text),
    "a fresh recall": lambda b, text: b.call("mcp__lcc__recall", text, id="a4685c71f6e6"),
    "named by --keep-tool": lambda b, text: b.call("mcp__db__query", text),
    "matches --keep-regex": lambda b, text: b.call("Bash", text + "TICKET-42"),
    "already removed by the client": lambda b, text: b.call("Bash", "<persisted-output>" + text),
    "a prompt typed while the tool ran is part of it": lambda b, text: b.call(
        "Bash",
        text + "<system-reminder>The user sent the following message: stop</system-reminder>",
    ),
}


@pytest.mark.parametrize("why", PROTECTED)
def test_protected_outputs_stay(why):
    builder = PROTECTED[why](s.talk(1), s.log("precious")).chat()
    options = {"keep_tool": ["mcp__db__*"], "keep_regex": [r"TICKET-\d+"]}
    result = lcc.compact(builder.messages, **EVERYTHING, **options)
    first, second = s.outputs(result.messages)
    assert s.is_stub(first)
    assert s.log("precious") in second
    assert why in [d.reason for d in result.report.decisions if d.protected]


def test_only_the_newest_error_and_plan_are_protected():
    builder = TranscriptBuilder()
    for name in ("old", "new"):
        builder.call("Bash", s.log(name), failed=True).call("update_plan", s.log(f"plan{name}"))
    kept = s.outputs(lcc.compact(builder.chat().messages, **EVERYTHING).messages)
    assert list(map(s.is_stub, kept)) == [True, True, False, False]


def test_a_deep_pass_protects_only_the_newest_of_many_long_skills():
    builder = TranscriptBuilder()
    for name in ("old", "new"):
        builder.call("Bash", s.log(name, 300), command=f"cat skills/{name}/SKILL.md")
    messages = builder.chat().messages
    assert s.log("old", 300) in s.outputs(lcc.compact(messages, **EVERYTHING).messages)
    deep = lcc.compact(messages, provider="recency", deep=True, keep_share=0)
    assert "new_0 " in deep.text and "new_299 " in deep.text
    assert "old_0 " not in deep.text


def test_recent_parts_pending_calls_and_tiny_outputs_stay():
    builder = s.talk(0).call("Write", None, content=s.log("pending")).call("Bash", "ok")
    for step in range(5):
        builder.call("Bash", s.log(f"late{step}"))
    result = lcc.compact(builder.messages, inputs=True, **EVERYTHING)
    assert list(map(s.is_stub, s.outputs(result.messages))) == [False, True, True, *[False] * 3]
    assert "pending_39" in result.text
    result = lcc.compact(builder.assistant("Seen.").messages, preserve_recent=0, **EVERYTHING)
    assert list(map(s.is_stub, s.outputs(result.messages))) == [False, *[True] * 5]


def test_an_image_that_could_not_be_rebuilt_stays():
    linked = {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}}
    messages = s.talk(0).call("screenshot", [linked]).chat().messages
    assert lcc.compact(messages, **EVERYTHING).messages == messages


@pytest.mark.parametrize("shape", [list, s.responses, s.chat, s.rows])
def test_inputs_leave_only_on_request_and_calls_always_stay(shape):
    body = s.log("тело")
    messages = shape(s.talk(0).call("Write", "ok", file_path="/a.py", content=body).chat().messages)
    assert lcc.compact(messages, **EVERYTHING).messages == messages
    result = lcc.compact(messages, inputs=True, **EVERYTHING)
    assert "/a.py" in result.text
    assert lcc.recall(s.ids_in(result.content)[0]) == body.encode()
    assert lcc.restore(result.content).messages == messages
