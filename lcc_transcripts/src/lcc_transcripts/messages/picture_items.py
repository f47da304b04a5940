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


def _has_blank_picture(item: Any) -> bool:
    return _is_picture_item(item) and _picture_of(item) == _BLANK[item["type"]]


def _stub_in(item: object) -> str:
    """The stub that a user message consists of, or an empty string for any other item."""
    message = as_dict(item)
    parts = as_list(message.get("content"))
    if message.get("role") != "user" or len(parts) != 1:
        return ""
    text = as_str(as_dict(parts[0]).get("text"))
    return text if parse_stub(text) else ""


def join_stubs(items: list[Any]) -> list[Any]:
    """Move each stub that follows a blank picture into that picture's field."""
    joined: list[Any] = []
    for item in items:
        if joined and _has_blank_picture(joined[-1]) and _stub_in(item):
            joined[-1] = _with_picture(joined[-1], _stub_in(item))
        else:
            joined.append(item)
    return joined


def split_stubs(items: list[Any]) -> list[Any]:
    """Move each stub in a picture's field to a message after it, and leave that picture blank."""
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
