"""Where each block sits in the parsed JSON, and how an edit is written there."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from lcc.plugin import Content, Edits
from lcc_transcripts._shared.media import JSON_TYPE, build_media, text_type_beside
from lcc_transcripts._shared.records import Record

JsonPath = tuple[Any, ...]
"""The indexes and keys that lead from the list of records down to a value."""
TEXT_TYPES = ("text", "input_text", "output_text")


class Slot(NamedTuple):
    """The place of one block."""

    path: JsonPath
    rewrite: Callable[[Any, Content], Any]
    """Given the old value and the new content, it returns the new value."""


def is_text_block(value: object) -> bool:
    if not isinstance(value, dict):
        return False
    return value.get("type") in TEXT_TYPES and isinstance(value.get("text"), str)


def rewrite_string(_old: Any, content: Content) -> Any:
    """Rewrite a place that takes a string, a list of blocks, or JSON that left as a whole."""
    if isinstance(content, str):
        return content
    value = build_media(content, "text")
    if content.media_type == JSON_TYPE:
        return value
    return [value]


def rewrite_block(old: Record, content: Content) -> Record:
    """Rewrite a block in a list, where a text block may stand in for any other."""
    if old["type"] in TEXT_TYPES and isinstance(content, str):
        return old | {"text": content}
    text_type = text_type_beside(old)
    if isinstance(content, str):
        new: Record = {"type": text_type, "text": content}
    else:
        new = build_media(content, text_type)
    if "cache_control" in old:
        new["cache_control"] = old["cache_control"]
    return new


def rewrite_as_text(_old: Any, content: Content) -> Record:
    """Rewrite thinking that is a note to the user as a text block."""
    return {"type": "text", "text": content}


def literal_slot(path: JsonPath, value: str, literal: str, start: int) -> Slot | None:
    """The slot of one string inside the JSON text at `path`. Every other byte of that text stays.

    `literal` is how `value` is spelled there, from index `start` on. A stub is not ASCII, so its
    own spelling tells `restore` whether the original was escaped. Any third spelling has no slot.
    """
    if json.dumps(value, ensure_ascii=False) == literal:
        escaped = False
    elif json.dumps(value, ensure_ascii=True) == literal:
        escaped = True
    else:
        return None
    end = start + len(literal)

    def rewrite(old: str, content: Content) -> str:
        return old[:start] + json.dumps(content, ensure_ascii=escaped) + old[end:]

    return Slot(path, rewrite)


def apply_edits(records: Sequence[Any], slots: Mapping[int, Slot], edits: Edits) -> list[Any]:
    """A copy of `records` with the edits. Only the containers on an edit's path are copied."""
    root = list(records)
    copies: dict[int, Any] = {}  # by `id`, which stays unique for as long as they are kept here
    # From the end, so that positions in lists and strings stay valid.
    for block_id in sorted(edits, reverse=True):
        slot = slots[block_id]
        *steps, last_step = slot.path
        container: Any = root
        for step in steps:
            child = container[step]
            if id(child) not in copies:
                child = child.copy()
                copies[id(child)] = child
                container[step] = child
            container = child
        content = edits[block_id]
        if content is None:
            del container[last_step]
        else:
            container[last_step] = slot.rewrite(container[last_step], content)
    return root
