"""`lcc.Window` with the SDKs' own types.

Beside test_shapes.py, so that as a rule only one worker takes the seconds to import the SDKs.
"""

import pytest

import conversations as c
import lcc
import sessions as s
from conversations import Step, Use

TOKENS = 20_000


def with_anthropic_objects(step):
    from anthropic.types import Message

    response, answer = c.anthropic(step)
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = Message(id="m", model="claude", type="message", usage=usage, **response)
    return [{"role": "assistant", "content": message.content}, answer]


def with_chat_objects(step):
    from openai.types.chat import ChatCompletionMessage

    response, *answers = c.chat(step)
    return [ChatCompletionMessage(**response), *answers]


def with_responses_objects(step):
    from openai.types.responses import ResponseFunctionToolCall

    items = c.responses(step)
    return [ResponseFunctionToolCall(**item) if "arguments" in item else item for item in items]


@pytest.mark.parametrize(
    "with_objects, plain",
    [
        (with_anthropic_objects, c.anthropic),
        (with_chat_objects, c.chat),
        (with_responses_objects, c.responses),
    ],
)
def test_it_takes_the_sdks_own_objects(with_objects, plain):
    messages = c.conversation(c.work(40), with_objects)
    sent = lcc.Window(TOKENS, provider="recency").fit(messages, used=30_000)
    assert len(sent) < len(messages)
    assert list(map(id, sent[-6:])) == list(map(id, messages[-6:]))
    assert lcc.restore(sent).messages == c.conversation(c.work(40), plain)


def test_the_tools_and_a_recalled_picture_are_in_each_apis_form():
    from anthropic.types import ToolParam
    from openai.types.chat import ChatCompletionFunctionToolParam
    from openai.types.responses import FunctionToolParam
    from pydantic import TypeAdapter

    picture = Step(uses=[Use("shot", "Read", {"file_path": "a.png"}, [s.IMAGE])])
    window = lcc.Window(TOKENS, provider="recency")
    window.fit(c.conversation([picture, *c.work(40)]))
    blob_id = next(each.id for each in window.report.decisions if each.kind == "image")
    answers = []
    for dialect, schema in [
        ("anthropic", ToolParam),
        ("responses", FunctionToolParam),
        ("openai", ChatCompletionFunctionToolParam),
    ]:
        tools = window.tools(dialect)
        assert TypeAdapter(list[schema]).validate_python(tools) == tools
        answers.append(window.call("recall", {"id": blob_id}))
    assert answers[0] == [s.IMAGE]
    assert answers[1][0]["image_url"].endswith(s.IMAGE["source"]["data"])
    assert "picture" in answers[2]
