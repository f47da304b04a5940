"""A message array as a document: reading it, and writing edits back."""

from __future__ import annotations

import copy as copying
import json
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from lcc import InputError
from lcc.plugin import Content, Copy, Edits, Folds, Source, dump_json
from lcc_transcripts._shared.records import (
    BOM,
    Record,
    as_dict,
    loads,
    name_of,
    read_whole,
)
from lcc_transcripts._shared.splicing import Splicer, after_removals, dump_saved
from lcc_transcripts.messages.blocks import CONTENT_KEYS, ITEM_TYPES, Context
from lcc_transcripts.messages.picture_items import join_stubs, split_stubs
from lcc_transcripts.messages.side_thinking import without_thinking

_ONE_HOUR_MARK = re.compile(rb'"ttl"\s*:\s*"1h"')
_RECORD_ON_A_LINE = re.compile(rb"\}\r?\n\{")


class Messages:
    """A bare array of messages, or a request body that has them under `key`."""

    def __init__(self, data: bytes, root: Any, key: str) -> None:
        self._data = data
        self._root = root
        self._key = key
        self._messages = join_stubs(root[key] if key else root)
        self._context = Context(self._messages, as_dict(root))
        self._builder = self._context.builder
        self._folds: Folds | None = None
        self.is_empty = self._context.is_empty
        cache_seconds = 3600 if _ONE_HOUR_MARK.search(data) else 0
        self.transcript = replace(
            self._builder.transcript(), cache_seconds=cache_seconds, is_array=True
        )

    def name_copy(self, output: Path | None) -> Copy:
        return Copy(output)

    def render(self, edits: Edits, copy: Copy) -> list[bytes]:
        if not (edits or self._folds):
            return [self._data]
        if self._folds:
            folds, _ = self._renumbered(self._folds, edits)
            messages = [placed.message for placed in self._splicer(edits).splice(folds)]
        else:
            messages = self._edited_messages(edits)
        root = split_stubs(messages)
        if self._key:
            root = self._root | {self._key: root}
        opening = self._data[:100].removeprefix(BOM).strip()
        indent = 2 if b"\n" in opening[:3] else 0
        return [dump_json(root, indent=indent), b"\n"]

    def with_folds(self, folds: Folds) -> Messages:
        document = copying.copy(self)
        document._folds = folds
        return document

    def save(self, blocks: Collection[int], edits: Edits) -> dict[int, str]:
        folds, old_ids = self._renumbered(Folds(frozenset(blocks)), edits)
        saved = self._splicer(edits).save(folds.removed)
        return dump_saved({old_ids[block_id]: record for block_id, record in saved.items()})

    def _splicer(self, edits: Edits) -> Splicer:
        messages = self._edited_messages(edits)
        context = self._context
        if any(self.transcript.blocks[block_id].kind == "thinking" for block_id in edits):
            context = Context(messages, as_dict(self._root))  # the cells after it have moved
        return context.splicer(messages)

    def _renumbered(self, folds: Folds, edits: Edits) -> tuple[Folds, list[int]]:
        removed = {block_id for block_id, content in edits.items() if content is None}
        return after_removals(folds, removed, len(self.transcript.blocks))

    def _edited_messages(self, edits: Edits) -> list[Any]:
        content_edits, notes_by_message = self._divide(edits)
        messages = []
        for index, message in enumerate(self._builder.apply_edits(self._messages, content_edits)):
            if index in notes_by_message:
                message = without_thinking(message, notes_by_message[index])
                if _is_blank(message):
                    continue  # it held nothing but thinking, and the API refuses an empty message
            messages.append(message)
        return messages

    def _divide(self, edits: Edits) -> tuple[Edits, dict[int, list[str]]]:
        """Divide edits into those inside the messages' content and those of thinking beside it.

        The second result has the index of each message whose thinking changes at all, with the
        notes that move into its content.
        """
        content_edits: dict[int, Content | None] = {}
        notes_by_message: dict[int, list[str]] = {}
        for block_id in sorted(edits):
            content = edits[block_id]
            if self.transcript.blocks[block_id].kind != "thinking":
                content_edits[block_id] = content
                continue
            index, *path_in_message = self._builder.slots[block_id].path
            notes = notes_by_message.setdefault(index, [])
            if path_in_message:
                content_edits[block_id] = content
            elif isinstance(content, str):
                notes.append(content)
        return content_edits, notes_by_message


def _is_blank(message: Record) -> bool:
    return message.get("role") == "assistant" and not any(map(message.get, CONTENT_KEYS))


def read_messages(source: Source, *, opens_with_object: bool) -> Messages | None:
    """Read JSON that may be a message array. `None` if it is other JSON, or several records."""
    name = name_of(source)
    data = read_whole(source)
    try:
        root = loads(data, name)
    except ValueError as error:
        has_more_records = isinstance(error, json.JSONDecodeError) and error.msg == "Extra data"
        if isinstance(error, UnicodeDecodeError):
            has_more_records = _RECORD_ON_A_LINE.search(data) is not None
        if has_more_records and opens_with_object:
            return None
        raise InputError(f"{name} is not valid JSON: {error}") from error
    key = _key_of_messages(root)
    if not _is_message_array(root[key] if key else root):
        return None
    document = Messages(data, root, key)
    if document.is_empty:
        raise InputError(f"{name} holds no messages that lcc can read")
    return document


def _key_of_messages(root: object) -> str:
    """The key under which a request body has its messages, or an empty string."""
    for key in ("messages", "input"):
        if isinstance(as_dict(root).get(key), list):
            return key
    return ""


def _is_message_array(value: object) -> bool:
    if not isinstance(value, list):
        return False
    for message in map(as_dict, value):
        if "role" in message or message.get("type") in ITEM_TYPES:
            return True
    return not value  # an empty array gets this reader's clearer error
