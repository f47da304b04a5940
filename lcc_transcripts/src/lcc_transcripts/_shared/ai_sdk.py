"""Add the parts of the AI SDK's messages: those for the model and those for the UI."""

from __future__ import annotations

from collections.abc import Iterator

from lcc.plugin import Content
from lcc_transcripts._shared.blocks import Blocks
from lcc_transcripts._shared.media import build_media
from lcc_transcripts._shared.records import Record, as_dict, as_str, first_str
from lcc_transcripts._shared.results import (
    Element,
    content_elements,
    data_elements,
    json_element,
    opaque_element,
)
from lcc_transcripts._shared.signatures import is_claudes
from lcc_transcripts._shared.slots import JsonPath, Slot

STEP_START = "the start of a step"
"""`Block.held` of the mark that divides a UI message into the model's responses."""

_TEXT_TYPE_OF = {"json": "text", "error-json": "error-text"}
_JSON_TYPE_OF = {"text": "json", "error-text": "error-json"}


def add_part(blocks: Blocks, path: JsonPath, part: Record, following: Record) -> None:
    """Add one part of a message. `following` is the next part, or is empty."""
    kind = part["type"]
    call_id = as_str(part.get("toolCallId"))
    tool = as_str(part.get("toolName")) or kind.removeprefix("tool-")
    if kind == "reasoning":
        _add_reasoning(blocks, path, part, following)
    elif kind == "redacted-reasoning":
        blocks.thinking(path, "")
    elif kind == "step-start":
        blocks.opaque(part, STEP_START)
    elif kind == "tool-call":
        key = "input" if "input" in part else "args"
        blocks.call(path, part, key, call_id, tool)
    elif kind == "tool-result" and "output" in part:
        failed = as_str(as_dict(part["output"]).get("type")).startswith("error")
        elements = _output_elements((*path, "output"), part["output"])
        blocks.output(elements, {"name": tool, "is_error": failed}, call_id)
    elif kind == "tool-result":
        _add_version_4_result(blocks, path, part, call_id)
    elif kind == "tool-invocation" and isinstance(part.get("toolInvocation"), dict):
        add_invocation(blocks, (*path, "toolInvocation"), part["toolInvocation"])
    elif call_id and "state" in part:
        _add_ui_call(blocks, path, part, call_id, tool)
    else:
        blocks.opaque(part)


def add_invocation(blocks: Blocks, path: JsonPath, invocation: Record) -> None:
    """Add a call of a UI message of version 4, with its result if it has one yet."""
    call_id = as_str(invocation.get("toolCallId"))
    blocks.call(path, invocation, "args", call_id, as_str(invocation.get("toolName")))
    if "result" in invocation:
        _add_version_4_result(blocks, path, invocation, call_id)


def _add_version_4_result(blocks: Blocks, path: JsonPath, holder: Record, call_id: str) -> None:
    elements = list(data_elements((*path, "result"), holder.get("result")))
    key = "experimental_content"  # some providers send this in place of the data
    elements += content_elements((*path, key), holder.get(key))
    blocks.output(elements, holder, call_id)


def _add_ui_call(blocks: Blocks, path: JsonPath, part: Record, call_id: str, tool: str) -> None:
    """Add a part of a UI message, which holds a call and its result together."""
    blocks.call(path, part, "input", call_id, tool)
    failed = bool(part.get("errorText"))
    key = "errorText" if failed else "output"
    if key in part:
        blocks.output(data_elements((*path, key), part[key]), {"is_error": failed}, call_id)


def _add_reasoning(blocks: Blocks, path: JsonPath, part: Record, following: Record) -> None:
    text = first_str(part, "text", "reasoning")
    if is_claudes(part):
        before_a_call = "toolCallId" in following or "toolInvocation" in following
        blocks.thinking(path, text, remark=blocks.may_be_a_remark(before_a_call))
    else:
        blocks.reasoning(text)


def _output_elements(path: JsonPath, output: object) -> Iterator[Element]:
    """The elements of an output, which is wrapped in an object that names its form."""
    wrapper = as_dict(output)
    kind = as_str(wrapper.get("type"))
    value = wrapper.get("value")
    slot = Slot(path, _rewrite_output)
    if kind in _JSON_TYPE_OF and isinstance(value, str):
        yield Element(value, slot=slot)
    elif kind in _TEXT_TYPE_OF and "value" in wrapper:
        yield json_element(value, slot)
    elif kind == "content" and isinstance(value, list):
        yield from content_elements((*path, "value"), value)
    else:
        yield opaque_element(output)


def _rewrite_output(old: Record, content: Content) -> Record:
    """Rewrite a wrapped output. Its type changes between JSON and text with its value."""
    kind = old["type"]
    if isinstance(content, str):
        return old | {"type": _TEXT_TYPE_OF.get(kind, kind), "value": content}
    return old | {"type": _JSON_TYPE_OF.get(kind, kind), "value": build_media(content, "text")}
