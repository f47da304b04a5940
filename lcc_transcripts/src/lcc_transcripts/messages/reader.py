"""Message arrays: Anthropic Messages, OpenAI Chat and Responses, the AI SDK's and Cline's."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from lcc import InputError
from lcc.plugin import Copy, Edits, PluginInfo, Source, dump_json, hookimpl
from lcc_transcripts._shared.builder import (
    API_SUMMARY,
    CALL_ITEMS,
    OUTPUT_ITEMS,
    Builder,
    call_id_of,
)
from lcc_transcripts._shared.records import (
    BOM,
    MAX_BYTES,
    Record,
    as_dict,
    as_list,
    as_str,
    check_size,
    loads,
    name_of,
)
from lcc_transcripts._shared.slots import apply_edits
from lcc_transcripts.messages import chat_thinking as _chat_thinking
from lcc_transcripts.messages.picture_items import join_stubs, split_stubs
from lcc_transcripts.messages.text_results import TextResults

_ITEM_TYPES = (*CALL_ITEMS, *OUTPUT_ITEMS, "message", "reasoning")
_OPENING = re.compile(rb'\s*(?:\{\s*"|\[\s*[{\]])')
_READ_KEYS = (
    *("content", "parts", "text", "refusal", "function_call", "tool_calls", "toolUses"),
    *("toolResults", "tool_results", *_chat_thinking.KEYS),
)
_UNSENT_KEYS = ("providerOptions", "metadata", "response_metadata", "usage", "annotations")
_LONGEST_LABEL = 200
"""Other fields of a message are ids and flags up to this size, and are counted beyond it."""
_DEFINITION_KEYS = ("tools", "functions", "mcp_servers")
_FORMAT_KEYS = ("response_format", "output_format", "output_config", "text")
_HELD_BY_THE_API = ("previous_response_id", "conversation")
_ONE_HOUR_MARK = re.compile(rb'"ttl"\s*:\s*"1h"')


def _add_request(builder: Builder, body: Record) -> None:
    """Add what a request body sends beside its messages."""
    for key in _DEFINITION_KEYS:
        if body.get(key):
            builder.opaque(body[key], "tool definitions")
    for key in _FORMAT_KEYS:
        if as_dict(body.get(key)).keys() & {"format", "json_schema", "schema"}:
            builder.opaque(body[key], "the output's schema")
    start = len(builder.blocks)
    for key in ("system", "instructions"):
        builder.attachment(body.get(key))
    builder.amend(start, held="the system prompt")
    for key in (*_HELD_BY_THE_API, "prompt"):
        if body.get(key):
            builder.opaque("", uncounted="earlier turns or a prompt that the API holds")


def _is_result_message(message: Record) -> bool:
    """Whether a message is a single result, as in Chat. The AI SDK's holds several."""
    if message.get("role") not in ("tool", "function") or "content" not in message:
        return False
    parts = map(as_dict, as_list(message["content"]))
    return not any(as_str(part.get("type")).startswith("tool-") for part in parts)


def _add_message(builder: Builder, texts: TextResults, index: int, message: Record) -> None:
    role, start = message.get("role"), len(builder.blocks)
    key = "parts" if message.get("parts") else "content"
    if _is_result_message(message):
        builder.result((index,), message, "content", call_id_of(message))
    elif not (role == "user" and texts.add((index, key), message.get(key))):
        _chat_thinking.add_reasoning(builder, (index,), message)
        builder.content((index, key), role, message.get(key))
        builder.message(role, as_str(message.get("refusal")))
        builder.row((index,), message)
    if isinstance(message.get("function_call"), dict):
        call = message["function_call"]
        builder.call((index, "function_call"), call, "arguments", "", as_str(call.get("name")))
    for key in ("toolResults", "tool_results"):
        for place, result in enumerate(map(as_dict, as_list(message.get(key)))):
            holder = "text" if "text" in result else "content"
            builder.result((index, key, place), result, holder, call_id_of(result))
    for key, value in message.items():
        if key in _READ_KEYS or key in _UNSENT_KEYS:
            continue
        if len(dump_json(value)) > _LONGEST_LABEL:
            builder.opaque(value, f"a message's field '{key[:60]}'")
    if role == "assistant":
        texts.note_response(start)


def _mark_unsent(builder: Builder, messages: list[Any], starts: list[int]) -> None:
    """Find what stays in the array although the API no longer shows it to the model."""
    summaries = [b.id for b in builder.blocks if b.held == API_SUMMARY and b.text]
    if summaries:
        held = "the API ignores what comes before its own summary"
        builder.amend(starts[0], summaries[-1], held=held, token_limit=0)
    user_follows = False
    for index in reversed(range(len(messages))):
        message = as_dict(messages[index])
        if user_follows and message.get("clear_at") == "next_user_message":
            builder.amend(starts[index], starts[index + 1], token_limit=0)
        user_follows = user_follows or message.get("role") == "user"


class Messages:
    def __init__(self, data: bytes, root: Any, key: str) -> None:
        self._data, self._root, self._key = data, root, key
        self._messages = join_stubs(root[key] if key else root)
        body = as_dict(root)
        builder = Builder(thinking_display=as_str(as_dict(body.get("thinking")).get("display")))
        builder.model = as_str(body.get("model"))
        builder.moves_picture_stubs = True
        _add_request(builder, body)
        texts = TextResults(builder)
        starts = [len(builder.blocks)]
        for index, message in enumerate(self._messages):
            if not isinstance(message, dict):
                builder.opaque(message)
            elif _is_item(message):
                builder.item((index,), message)
            else:
                _add_message(builder, texts, index, message)
            starts.append(len(builder.blocks))
        if any(body.get(key) for key in _HELD_BY_THE_API):
            builder.amend(starts[0], held="new in this request, so the model has not seen it")
        _mark_unsent(builder, self._messages, starts)
        self._slots = builder.slots
        cache_seconds = 3600 if _ONE_HOUR_MARK.search(data) else 0
        self.transcript = replace(builder.transcript(), cache_seconds=cache_seconds)
        self.is_empty = not any(block.kind != "opaque" for block in builder.blocks[starts[0] :])

    def name_copy(self, output: Path | None) -> Copy:
        return Copy(output)

    def render(self, edits: Edits, copy: Copy) -> list[bytes]:
        if not edits:
            return [self._data]
        edited = apply_edits(self._messages, self._slots, edits)
        kept = []
        for old, new in zip(self._messages, edited, strict=True):
            if new is not old:
                new = _chat_thinking.tidy(old, new)
                if _is_blank(new):
                    continue  # it held nothing but thinking, and the API refuses an empty message
            kept.append(new)
        kept = split_stubs(kept)
        root = self._root | {self._key: kept} if self._key else kept
        indented = b"\n" in self._data[:100].removeprefix(BOM).strip()[:3]
        return [dump_json(root, indent=2 if indented else 0), b"\n"]


def _is_item(message: Record) -> bool:
    """Whether it is an item of the Responses API, and not a message of another API."""
    if message.get("type") in _ITEM_TYPES:
        return True
    if message.get("type") == "additional_tools":
        return True
    return "type" in message and "role" not in message


def _is_blank(message: Record) -> bool:
    return message.get("role") == "assistant" and not any(map(message.get, _READ_KEYS))


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="JSON message arrays of the Anthropic and OpenAI APIs")


@hookimpl
def lcc_read_document(source: Source) -> Messages | None:
    head, name = source.read(4096).removeprefix(BOM), name_of(source)
    if not _OPENING.match(head):
        return None
    data = check_size(source.read(MAX_BYTES + 1), name)
    try:
        root = loads(data, name)
    except ValueError as error:
        more_records = isinstance(error, json.JSONDecodeError) and error.msg == "Extra data"
        if more_records and head.lstrip().startswith(b"{"):
            return None
        raise InputError(f"{name} is not valid JSON: {error}") from error
    key = next((k for k in ("messages", "input") if isinstance(as_dict(root).get(k), list)), "")
    messages = root[key] if key else root
    if not isinstance(messages, list):
        return None
    if messages and not any(
        "role" in message or message.get("type") in _ITEM_TYPES
        for message in map(as_dict, messages)
    ):
        return None
    document = Messages(data, root, key)
    if document.is_empty:
        raise InputError(f"{name} holds no messages that lcc can read")
    return document
