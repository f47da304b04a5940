"""LangChain's messages as wire messages, and back.

Their content holds LangChain's standard blocks, or those of the model's own API. A call stands in
`tool_calls`, and often once more in the content or in `additional_kwargs`.
"""

from __future__ import annotations

import json
from typing import Any

from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
)

from lcc_loops._wire import (
    HOSTED_CALL_TYPES,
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

_CALL_TYPES = ("tool_use", "tool_call", "invalid_tool_call", "function_call", "custom_tool_call")
_MEDIA_TYPES = ("image", "audio", "video", "file")
_READ_AS_THEY_ARE = ("image_url", "input_image", "input_file", "document", "search_result")
_BESIDE_THE_CONTENT = object()
"""Stands for the part of a response that is not among its content."""


class LangChainFormat(Format[AnyMessage]):
    def to_wire(self, message: AnyMessage) -> list[Wire]:
        if isinstance(message, AIMessage):
            blocks = [block for _, block in _blocks_of_response(message)]
            return [{"role": "assistant", "content": blocks}]
        if isinstance(message, ToolMessage):
            failed = message.status == "error"
            return [result_message(message.tool_call_id, _output_of(message), failed=failed)]
        blocks = [block for _, block in _blocks_of(message)]
        if isinstance(message, HumanMessage):
            return [{"role": "user", "content": blocks}]
        if isinstance(message, SystemMessage):
            return [{"role": "system", "content": blocks}]
        return [{"role": "user", "content": [kept_block(blocks)]}]

    def edited(self, message: AnyMessage, edits: list[Edit]) -> AnyMessage | None:
        after = edits[0].after
        if not after:
            return None
        if isinstance(message, AIMessage):
            return _edited_response(message, after["content"])
        content = after["content"]
        if isinstance(message, ToolMessage):
            content = content[0]["content"]
        if isinstance(content, list):
            items = []
            for item, block, _ in surviving(_blocks_of(message), content):
                items.append(block if item is None else item)
            content = _like_content_of(message, items)
        return message.model_copy(update={"content": content})

    def from_wire(self, wire: Wire) -> AnyMessage:
        return HumanMessage(wire["content"])

    def is_response(self, message: AnyMessage) -> bool:
        return isinstance(message, AIMessage)

    def input_tokens(self, response: AnyMessage) -> int | None:
        if not (isinstance(response, AIMessage) and response.usage_metadata):
            return None
        if any(_fields_of(item).get("type") in HOSTED_CALL_TYPES for item in _items_of(response)):
            return None
        return response.usage_metadata["input_tokens"]


def _items_of(message: AnyMessage) -> list[Any]:
    if isinstance(message.content, str):
        return [message.content] if message.content else []
    return message.content


def _like_content_of(message: AnyMessage, items: list[Any]) -> str | list[Any]:
    """Return these items as content, which is a string if that of the message is one."""
    if not isinstance(message.content, str):
        return items
    return "\n".join(item if isinstance(item, str) else item["text"] for item in items)


def _fields_of(item: Any) -> dict[str, Any]:
    if isinstance(item, str):
        return text_block(item)
    if item.get("type") == "non_standard" and isinstance(item.get("value"), dict):
        return dict(item["value"])
    return dict(item)


def _blocks_of(message: AnyMessage) -> list[tuple[Any, Wire]]:
    return [(item, _block_of(_fields_of(item))) for item in _items_of(message)]


def _block_of(fields: dict[str, Any]) -> Wire:
    kind = fields.get("type")
    fields.pop("cache_control", None)
    if kind == "text" and isinstance(fields.get("text"), str):
        if fields.get("citations"):  # what they cite must stay
            return text_block(fields["text"]) | {"citations": fields["citations"]}
        return text_block(fields["text"])
    if kind in _READ_AS_THEY_ARE:
        return fields
    if kind not in _MEDIA_TYPES:
        return kept_block(fields)
    if isinstance(fields.get("source"), dict) or isinstance(fields.get("file"), dict):
        return fields
    data = fields.get("base64") or fields.get("data")
    if isinstance(data, str | bytes) and fields.get("mime_type"):
        return media_block(fields["mime_type"], data)
    if "text" in fields:
        return kept_block(fields)
    return link_block(str(fields.get("url") or fields.get("file_id") or fields.get("id")))


def _output_of(message: ToolMessage) -> str | list[Wire]:
    if message.additional_kwargs.get("type") == "computer_call_output":
        return [link_block(message.tool_call_id)]  # it must stay a screenshot
    if isinstance(message.content, str):
        return message.content
    return [block for _, block in _blocks_of(message)]


def _blocks_of_response(message: AIMessage) -> list[tuple[Any, Wire]]:
    calls = {}
    for call in (*message.tool_calls, *message.invalid_tool_calls):
        calls[call["id"]] = call_block(call["id"] or "", call["name"] or "", call["args"])
    blocks: list[tuple[Any, Wire]] = []
    for key in ("reasoning_content", "reasoning"):
        if message.additional_kwargs.get(key):
            text = kept_block(message.additional_kwargs[key])["content"]
            blocks.append((_BESIDE_THE_CONTENT, reasoning_block(text, key, is_claudes=False)))
    for item in _items_of(message):
        fields = _fields_of(item)
        kind = fields.get("type")
        call_id = fields.get("call_id") or fields.get("id")
        if kind in _CALL_TYPES and call_id in calls:
            blocks.append((item, calls.pop(call_id)))
        elif kind in ("thinking", "redacted_thinking", "reasoning", "reasoning_content"):
            blocks.append((item, _reasoning_block(message, fields)))
        elif kind == "compaction":
            blocks.append((item, {"type": kind, "content": fields.get("content") or "encrypted"}))
        elif kind == "text":
            blocks.append((item, _block_of(fields)))
        else:
            blocks.append((item, kept_block(fields)))
    return blocks + [(_BESIDE_THE_CONTENT, call) for call in calls.values()]


def _reasoning_block(message: AIMessage, fields: dict[str, Any]) -> Wire:
    metadata = message.response_metadata
    provider = metadata.get("model_provider")
    is_claudes = provider == "anthropic" or "claude" in str(metadata.get("model_name")).lower()
    if not provider:
        is_claudes = is_claudes or fields["type"].endswith("thinking")
    if isinstance(fields.get("reasoning_content"), dict):  # as on Bedrock
        fields = fields["reasoning_content"]
    text = fields.get("thinking") or fields.get("reasoning") or fields.get("text") or ""
    identity = fields.get("signature") or fields.get("id") or fields.get("data")
    return reasoning_block(str(text), identity, is_claudes=is_claudes)


def _edited_response(message: AIMessage, after: list[Wire]) -> AIMessage:
    items = []
    call_ids = set()
    new_arguments = {}
    for item, block, changed in surviving(_blocks_of_response(message), after):
        if block["type"] == "tool_use":
            call_ids.add(block["id"])
            if changed:
                new_arguments[block["id"]] = block["input"]
                item = _with_arguments(item, block["input"])
        if item is not _BESIDE_THE_CONTENT:
            items.append(block if item is None else item)

    def surviving_calls(calls: list[Any]) -> list[Any]:
        kept = []
        for call in calls:
            if call["id"] in new_arguments:
                kept.append(_with_arguments(call, new_arguments[call["id"]]))
            elif call["id"] in call_ids:
                kept.append(call)
        return kept

    # Without `tool_calls`, these copies would be sent in their place.
    beside = dict(message.additional_kwargs)
    beside.pop("tool_calls", None)
    beside.pop("function_call", None)
    update = {
        "content": _like_content_of(message, items),
        "tool_calls": surviving_calls(message.tool_calls),
        "invalid_tool_calls": surviving_calls(message.invalid_tool_calls),
        "additional_kwargs": beside,
    }
    return message.model_copy(update=update)


def _with_arguments(call: Any, arguments: object) -> Any:
    """Return a copy of a call, in any of its forms, with other arguments."""
    if not isinstance(call, dict):
        return call
    if "arguments" in call:
        return call | {"arguments": json.dumps(arguments)}
    return call | {"input" if "input" in call else "args": arguments}
