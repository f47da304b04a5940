"""Where each block sits in the parsed JSON, and how an edit is written there."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from lcc.plugin import Content, Edits
from lcc_transcripts._shared.media import JSON_TYPE, build_media, text_type_beside
from lcc_transcripts._shared.records import Record

JsonPath = tuple[Any, ...]
TEXT_TYPES = ("text", "input_text", "output_text")


class Slot(NamedTuple):
    path: JsonPath
    """From the list of records down to the value."""
    rewrite: Callable[[Any, Content], Any]
    """Given the old value and the new content, it returns the new value."""


def rewrite_string(_old: Any, content: Content) -> Any:
    """For a place that takes a string, a list of blocks, or JSON that left as a whole."""
    if isinstance(content, str):
        return content
    value = build_media(content, "text")
    return value if content.media_type == JSON_TYPE else [value]


def rewrite_block(old: Record, content: Content) -> Record:
    """For a block in a list, where a text block may stand in for any other."""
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
    """For thinking that is a note to the user."""
    return {"type": "text", "text": content}


def literal_rewriter(start: int, end: int, value: str, literal: str) -> Callable[..., str] | None:
    """Replace one string inside JSON text, and leave every other byte of that text alone.

    A stub is not ASCII, so how it is spelled tells `restore` how the original was.
    """
    for escaped in (False, True):
        if json.dumps(value, ensure_ascii=escaped) == literal:
            return lambda old, new: old[:start] + json.dumps(new, ensure_ascii=escaped) + old[end:]
    return None


def apply_edits(records: Sequence[Any], slots: Mapping[int, Slot], edits: Edits) -> list[Any]:
    """A copy of `records` with the edits. Only the containers on an edit's path are copied."""
    root = list(records)
    copies: dict[int, Any] = {}
    # From the end, so that positions in lists and strings stay valid.
    for number in sorted(edits, reverse=True):
        (*steps, last), rewrite = slots[number]
        container: Any = root
        for step in steps:
            if id(container[step]) not in copies:
                container[step] = container[step].copy()
                copies[id(container[step])] = container[step]
            container = container[step]
        content = edits[number]
        if content is None:
            del container[last]
        else:
            container[last] = rewrite(container[last], content)
    return root
