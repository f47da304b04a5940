"""Items of the Responses API whose result must be a picture, and so has no place for a stub.

In a request, the picture is blank and the stub follows as a message. While lcc works on it, the
stub stands in the picture's field, as in any other result.
"""

from __future__ import annotations

from typing import Any

from lcc.plugin import parse_stub
from lcc_transcripts._shared.records import Record, as_dict, as_list, as_str

_BLANK_SCREEN = (
    "data:image/png;base64,"
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="
)
_BLANK = {"computer_call_output": _BLANK_SCREEN, "image_generation_call": None}


def _picture_of(item: Record) -> object:
    if item["type"] == "computer_call_output":
        return as_dict(item.get("output")).get("image_url")
    return item.get("result")


def _with_picture(item: Record, picture: str | None) -> Record:
    if item["type"] == "computer_call_output":
        return item | {"output": item["output"] | {"image_url": picture}}
    return item | {"result": picture}


def _is_picture_item(item: object) -> bool:
    return as_str(as_dict(item).get("type")) in _BLANK


def _stub_in(message: object) -> str:
    """The stub that a user message consists of, if it does."""
    parts = as_list(as_dict(message).get("content"))
    if as_dict(message).get("role") != "user" or len(parts) != 1:
        return ""
    text = as_str(as_dict(parts[0]).get("text"))
    return text if parse_stub(text) else ""


def join_stubs(items: list[Any]) -> list[Any]:
    """Move each stub that follows a blank picture into that picture's field."""
    joined: list[Any] = []
    for item in items:
        last = joined[-1] if joined else None
        if last and _is_picture_item(last) and _picture_of(last) == _BLANK[last["type"]]:
            stub = _stub_in(item)
            if stub:
                joined[-1] = _with_picture(last, stub)
                continue
        joined.append(item)
    return joined


def split_stubs(items: list[Any]) -> list[Any]:
    """The reverse of `join_stubs`."""
    split = []
    for item in items:
        picture = as_str(_picture_of(item)) if _is_picture_item(item) else ""
        if parse_stub(picture):
            part = {"type": "input_text", "text": picture}
            split.append(_with_picture(item, _BLANK[item["type"]]))
            split.append({"type": "message", "role": "user", "content": [part]})
        else:
            split.append(item)
    return split
