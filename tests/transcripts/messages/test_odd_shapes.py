"""Data that only looks like blocks, the AI SDK's UI messages, and what lcc 0.1 wrote."""

import base64
import json

import pytest

import lcc
import sessions as s
from lcc.plugin import Source
from lcc_transcripts.messages.reader import lcc_read_document
from sessions import EVERYTHING

LOG = s.log("bulk", 60)
LOG_TOKENS = 600
BEGIN = {"role": "user", "content": "Begin."}
TALK = [{"role": role, "content": "Go on."} for role in ("assistant", "user") * 4]
IDS = {"toolCallId": "c", "toolName": "ls"}


def text(content=LOG):
    return {"type": "text", "text": content}


def tool_message(content):
    return {"role": "tool", "tool_call_id": "c", "content": content}


def ui_part(output, call_id="c"):
    part = {"type": "tool-ls", "toolCallId": call_id, "state": "output-available"}
    return part | {"input": {}, "output": output}


def invocation(result, call_id="c"):
    return IDS | {"toolCallId": call_id, "state": "result", "args": {}, "result": result}


def invocation_part(result, call_id="c"):
    return {"type": "tool-invocation", "toolInvocation": invocation(result, call_id)}


def assistant(**fields):
    return {"role": "assistant"} | fields


def leaves_and_comes_back(message):
    messages = [BEGIN, message, *TALK]
    result = lcc.compact(messages, **EVERYTHING)
    assert LOG_TOKENS < result.report.tokens_before < 5 * LOG_TOKENS
    assert result.report.tokens_after < 200
    assert lcc.restore(result.messages).messages == messages


HOLDERS_OF_DATA = {
    "UI": lambda data: assistant(parts=[ui_part(data)]),
    "4": lambda data: tool_message([IDS | {"type": "tool-result", "result": data}]),
    "4, UI part": lambda data: assistant(content="", parts=[invocation_part(data)]),
    "4, UI list": lambda data: assistant(content="", toolInvocations=[invocation(data)]),
}


@pytest.mark.parametrize("kind", ["file", "text", "image", "document", "PushEvent"])
@pytest.mark.parametrize("holder", HOLDERS_OF_DATA)
def test_typed_entries_in_the_ai_sdks_data_are_data(holder, kind):
    entries = [{"type": kind, "value": line} for line in LOG.splitlines()]
    leaves_and_comes_back(HOLDERS_OF_DATA[holder](entries))


COUNTED = {
    "beside a wrapped text": tool_message({"content": "ok", "data": LOG}),
    "beside a block's text": tool_message([text("ok") | {"value": LOG}]),
    "a text block without text": tool_message([{"type": "text", "value": LOG}]),
    "the same in a message": {"role": "user", "content": [{"type": "text", "value": LOG}]},
    "a document without a source": tool_message([{"type": "document", "body": LOG * 10}]),
    "file entries": tool_message([{"type": "file", "name": line} for line in LOG.splitlines()]),
    "a plain data URL": {
        "role": "user",
        "parts": [{"type": "file", "mediaType": "text/plain", "url": f"data:text/plain,{LOG}"}],
    },
}


@pytest.mark.parametrize("shape", COUNTED)
def test_what_is_sent_counts_by_its_size(shape):
    messages = [BEGIN, COUNTED[shape], *TALK]
    least = len(json.dumps(COUNTED[shape])) / 5
    assert least < lcc.compact(messages).report.tokens_before < 3 * least


JSON_IN_BASE64 = base64.b64encode(json.dumps(list(range(400))).encode()).decode()
JSON_SOURCE = {"type": "base64", "media_type": "application/json", "data": JSON_IN_BASE64}
JSON_PICTURE = {"type": "image", "url": f"data:application/json;base64,{JSON_IN_BASE64}"}
LEAVES = {
    "a JSON document": tool_message([{"type": "document", "source": JSON_SOURCE}]),
    "JSON from the interpreter": {"type": "code_interpreter_call", "outputs": [JSON_PICTURE]},
    "a plain data URL": tool_message([{"type": "input_file", "file_data": f"data:,{LOG}"}]),
    "a result's other form": tool_message(
        [IDS | {"type": "tool-result", "result": 1, "experimental_content": [text()]}]
    ),
}


@pytest.mark.parametrize("shape", LEAVES)
def test_it_leaves_and_comes_back(shape):
    leaves_and_comes_back(LEAVES[shape])


def result_block(content):
    return {"type": "tool_result", "tool_use_id": "c", "content": content}


STUBBED_BY_THE_FIRST_RELEASE = {
    "beside an object": lambda output: tool_message([text(output), {"foo": 1}]),
    "beside a string": lambda output: tool_message(["x", text(output)]),
    "beside the AI SDK's results": lambda output: tool_message(
        [IDS | {"type": "tool-result", "result": "ok"}, text(output)]
    ),
    "wrapped": lambda output: tool_message({"content": output, "success": True}),
    "without a role": lambda output: {"type": "human", "content": [result_block(output)]},
    "beside parts": lambda output: BEGIN | {"parts": ["Hi"], "content": [result_block(output)]},
    "beside an item": lambda output: (
        BEGIN | {"type": "message", "toolResults": [{"tool_use_id": "c", "text": output}]}
    ),
}


@pytest.mark.parametrize("shape", STUBBED_BY_THE_FIRST_RELEASE)
def test_a_stub_is_restored_wherever_the_first_release_wrote_one(shape):
    stub = lcc.compact([BEGIN, tool_message(LOG), *TALK], **EVERYTHING).messages[1]["content"]
    holding = STUBBED_BY_THE_FIRST_RELEASE[shape]
    assert lcc.restore([BEGIN, holding(stub), *TALK]).messages == [BEGIN, holding(LOG), *TALK]


@pytest.mark.parametrize("part", [ui_part, invocation_part])
@pytest.mark.parametrize("divider", [{"type": "step-start"}, text("Now the rest.")])
@pytest.mark.parametrize("after", [[], [BEGIN]])
def test_the_last_step_of_a_ui_message_stays(part, divider, after):
    unseen = [part(s.log(f"unseen{number}"), f"c{number}") for number in range(8)]
    messages = [BEGIN, assistant(parts=[part(LOG), divider, *unseen]), *after]
    small = lcc.compact(messages, **EVERYTHING).messages
    assert len(s.ids_in(small)) == 1 and small[1]["parts"][2:] == unseen


def cline_read(name, output):
    return [
        assistant(content=f"<read_file><path>{name}</path></read_file>"),
        {"role": "user", "content": [text(f"[read_file for '{name}'] Result:"), text(output)]},
    ]


@pytest.mark.parametrize("names", ["abc", "aaa"])
def test_clines_stubs_are_restored_after_it_drops_old_messages(names):
    messages = [BEGIN]
    for number, name in enumerate(names):
        messages += cline_read(name, s.log(f"read{number}"))
    messages += TALK
    small = lcc.compact(messages, **EVERYTHING).messages
    assert len(s.ids_in(small)) == 3
    del small[1:3], messages[1:3]
    assert lcc.restore(small).messages == messages


def test_clines_different_calls_have_different_ids():
    messages = [BEGIN, *cline_read("a", LOG), *cline_read("b", LOG)]
    blocks = lcc_read_document(Source(data=json.dumps(messages).encode())).transcript.blocks
    assert len({block.call.id for block in blocks if block.call}) == 2
