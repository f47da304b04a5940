"""pydantic-ai's messages as wire messages, and back.

Each part of a request is a wire message of its own, since pydantic-ai joins neighbouring requests
when a run starts. The parts in which it keeps its own records have none, so they always stay.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from pydantic_ai.messages import (
    BinaryContent,
    CachePoint,
    FileUrl,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    ModelResponsePart,
    TextContent,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UploadedFile,
    UserPromptPart,
)

from lcc_loops._wire import (
    Edit,
    Format,
    Wire,
    call_block,
    kept_block,
    link_block,
    media_block,
    reasoning_block,
    result_message,
    surviving,
    text_block,
)

_SENT_PARTS = ("system-prompt", "user-prompt", "tool-return", "retry-prompt", "retry-feedback")


class PydanticAIFormat(Format[ModelMessage]):
    def to_wire(self, message: ModelMessage) -> list[Wire]:
        if isinstance(message, ModelResponse):
            blocks = [block for _, block in _blocks_of_response(message)]
            return [{"role": "assistant", "content": blocks}]
        return [_wire_of_part(part) for part in message.parts if part.part_kind in _SENT_PARTS]

    def edited(self, message: ModelMessage, edits: list[Edit]) -> ModelMessage | None:
        if isinstance(message, ModelResponse):
            return _edited_response(message, edits[0].after)
        parts: list[ModelRequestPart] = []
        waiting = iter(edits)
        for part in message.parts:
            edit = next(waiting) if part.part_kind in _SENT_PARTS else None
            for note in edit.notes if edit else ():
                parts.append(UserPromptPart(note["content"]))
            if not edit or edit.after is edit.before:
                parts.append(part)
            elif edit.after:
                parts.append(_edited_part(part, edit.after["content"]))
        return replace(message, parts=parts) if parts else None

    def from_wire(self, wire: Wire) -> ModelMessage:
        return ModelRequest(parts=[UserPromptPart(wire["content"])])

    def is_response(self, message: ModelMessage) -> bool:
        return isinstance(message, ModelResponse)

    def input_tokens(self, response: ModelMessage) -> int | None:
        if not isinstance(response, ModelResponse):
            return None
        if any(part.part_kind == "builtin-tool-call" for part in response.parts):
            return None  # the API adds up the requests that it made around its own tools
        return response.usage.input_tokens


def _blocks_of_response(response: ModelResponse) -> list[tuple[ModelResponsePart, Wire]]:
    is_claudes = "claude" in (response.model_name or "").lower()
    blocks: list[tuple[ModelResponsePart, Wire]] = []
    for part in response.parts:
        if part.part_kind == "text":
            block = text_block(part.content)
        elif part.part_kind == "tool-call":
            block = call_block(part.tool_call_id, part.tool_name, part.args_as_dict())
        elif part.part_kind == "thinking":
            signed_by_claude = is_claudes or part.provider_name == "anthropic"
            identity = part.signature or part.id
            block = reasoning_block(part.content, identity, is_claudes=signed_by_claude)
        elif part.part_kind == "compaction":
            block = {"type": "compaction", "content": part.content or "encrypted"}
        elif part.part_kind == "builtin-tool-call":
            block = kept_block([part.tool_call_id, part.args_as_dict()])
        elif part.part_kind == "builtin-tool-return":
            block = kept_block([part.tool_call_id, part.model_response_object()])
        else:
            block = kept_block(part.part_kind)
        blocks.append((part, block))
    return blocks


def _edited_response(response: ModelResponse, after: Wire | None) -> ModelResponse | None:
    if not after:
        return None
    parts: list[ModelResponsePart] = []
    for part, block, changed in surviving(_blocks_of_response(response), after["content"]):
        if part is None:
            parts.append(TextPart(block["text"]))
        elif changed and isinstance(part, ToolCallPart):
            parts.append(replace(part, args=block["input"]))
        else:
            parts.append(part)
    return replace(response, parts=parts)


def _wire_of_part(part: Any) -> Wire:
    if part.part_kind == "system-prompt":
        return {"role": "system", "content": [kept_block(part.content)]}
    if isinstance(part, ToolReturnPart):
        failed = part.outcome != "success"
        return result_message(part.tool_call_id, _content_of_return(part), failed=failed)
    if _is_retry_of_a_call(part):
        return result_message(part.tool_call_id, part.model_response(), failed=True)
    return {"role": "user", "content": [block for _, block in _blocks_of(_items_of_prompt(part))]}


def _is_retry_of_a_call(part: Any) -> bool:
    """Whether it is a failed call's result, in the form that older histories have."""
    return part.part_kind == "retry-prompt" and part.tool_name is not None


def _content_of_return(part: ToolReturnPart) -> str | list[Wire]:
    if isinstance(part.content, str) and not part.tool_kind:
        return part.content
    if part.files:
        return [block for _, block in _blocks_of(_items_of_return(part))]
    text = part.model_response_str(wrap_if_error=False)
    if part.tool_kind in ("tool-search", "capability-load"):
        return [kept_block(text)]  # pydantic-ai reads from these which tools are loaded
    return text


def _items_of_return(part: ToolReturnPart) -> list[Any]:
    return list(part.content_items(mode="str", wrap_if_error=False))


def _items_of_prompt(part: Any) -> list[Any]:
    if not isinstance(part, UserPromptPart):
        return [part.model_response()]
    if isinstance(part.content, str):
        return [part.content]
    return [item for item in part.content if not isinstance(item, CachePoint)]


def _blocks_of(items: list[Any]) -> list[tuple[Any, Wire]]:
    blocks = []
    for item in items:
        if isinstance(item, BinaryContent):
            block = media_block(item.media_type, item.data)
        elif isinstance(item, FileUrl):
            block = link_block(item.url)
        elif isinstance(item, UploadedFile):
            block = link_block(item.file_id)
        elif isinstance(item, TextContent):
            block = text_block(item.content)
        else:
            block = text_block(str(item))
        blocks.append((item, block))
    return blocks


def _edited_items(items: list[Any], after: list[Wire]) -> list[Any]:
    edited = []
    for item, block, _ in surviving(_blocks_of(items), after):
        edited.append(block["text"] if item is None else item)
    return edited


def _edited_part(part: Any, after: list[Wire]) -> ModelRequestPart:
    if _is_retry_of_a_call(part):
        content = after[0]["content"]
        return ToolReturnPart(part.tool_name, content, part.tool_call_id, outcome="retried")
    if not isinstance(part, ToolReturnPart):
        items = _edited_items(_items_of_prompt(part), after)
        is_text = len(items) == 1 and isinstance(items[0], str)
        return UserPromptPart(items[0] if is_text else items, timestamp=part.timestamp)
    content = after[0]["content"]
    if isinstance(content, list):
        content = _edited_items(_items_of_return(part), content)
        if all(isinstance(item, str) for item in content):
            content = "\n".join(content)  # a list of texts would be sent as JSON
    return replace(part, content=content)
