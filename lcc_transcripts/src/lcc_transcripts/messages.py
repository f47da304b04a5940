"""Message arrays: Anthropic Messages, OpenAI Chat and Responses, and local-context-compiler's."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from lcc import InputError
from lcc.plugin import Copy, Edits, PluginInfo, Source, dump_json, hookimpl, to_json
from lcc_transcripts._builder import CALL_ITEMS, OUTPUT_ITEMS, Builder, call_id_of
from lcc_transcripts._records import (
    BOM,
    MAX_BYTES,
    Record,
    as_dict,
    as_list,
    check_size,
    loads,
    name_of,
)
from lcc_transcripts._slots import apply_edits

_ITEM_TYPES = (*CALL_ITEMS, *OUTPUT_ITEMS, "message", "reasoning")
_OPENING = re.compile(rb'\s*(?:\{\s*"|\[\s*[{\]])')


def _add(builder: Builder, index: int, message: Record) -> None:
    role = message.get("role")
    if message.get("type") in _ITEM_TYPES:
        builder.item((index,), message)
    elif role in ("tool", "function") and "content" in message:
        builder.result((index,), message, "content", call_id_of(message))
    else:
        builder.content((index, "content"), role, message.get("content"))
        builder.row((index,), message)
    for key in ("toolResults", "tool_results"):
        for place, result in enumerate(map(as_dict, as_list(message.get(key)))):
            holder = "text" if "text" in result else "content"
            builder.result((index, key, place), result, holder, call_id_of(result))


class Messages:
    def __init__(self, root: Any, key: str, indented: bool) -> None:
        self._root, self._key, self._indented = root, key, indented
        self._messages = root[key] if key else root
        builder = Builder()
        for index, message in enumerate(self._messages):
            _add(builder, index, as_dict(message))
        self._slots = builder.slots
        self.transcript = builder.transcript()

    def name_copy(self, output: Path | None) -> Copy:
        return Copy(output, self.transcript.session)

    def render(self, edits: Edits, copy: Copy) -> list[bytes]:
        edited = apply_edits(self._messages, self._slots, edits)
        # The API refuses a message that held nothing but thinking and is now empty.
        pairs = zip(self._messages, edited, strict=True)
        kept = [new for old, new in pairs if new is old or new.get("content") != []]
        root = self._root | {self._key: kept} if self._key else kept
        return [to_json(root, 2).encode() if self._indented else dump_json(root), b"\n"]


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="JSON message arrays of the Anthropic and OpenAI APIs")


@hookimpl
def lcc_read_document(source: Source) -> Messages | None:
    head, name = source.read(4096).removeprefix(BOM), name_of(source)
    if not _OPENING.match(head):
        return None
    try:
        root = loads(check_size(source.read(MAX_BYTES + 1), name), name)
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
    document = Messages(root, key, indented=b"\n" in head.strip()[:3])
    if not document.transcript.blocks:
        raise InputError(f"{name} holds no messages that lcc can read")
    return document
