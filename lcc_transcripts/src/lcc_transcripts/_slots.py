"""Where each block sits in the parsed JSON, and how an edit is written there."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from lcc.plugin import MEDIA_TYPE, Content, Edits, Image, encode
from lcc_transcripts._records import Record, as_dict, as_str

JsonPath = tuple[Any, ...]
TEXT_TYPES = ("text", "input_text", "output_text")
IMAGE_TYPES = ("image", "input_image", "image_url")
_DETAIL = ";detail="


class Slot(NamedTuple):
    path: JsonPath
    """From the list of records down to the value."""
    rewrite: Callable[[Any, Content], Any]


def _base64(image: Image) -> str:
    return base64.b64encode(image.data).decode()


def _image_block(image: Image, text_type: str) -> Record:
    media_type, _, detail = image.media_type.partition(_DETAIL)
    if text_type == "text":
        source = {"type": "base64", "media_type": media_type, "data": _base64(image)}
        return {"type": "image", "source": source}
    block = {"type": "input_image", "image_url": f"data:{media_type};base64,{_base64(image)}"}
    return block | {"detail": detail} if detail else block


def rewrite_string(_old: Any, content: Content) -> Any:
    return content if isinstance(content, str) else [_image_block(content, "text")]


def rewrite_block(old: Record, content: Content) -> Record:
    if old["type"] in TEXT_TYPES and isinstance(content, str):
        return old | {"text": content}
    text_type = "text" if old["type"] in ("text", "image") else "input_text"
    cache_mark = {key: old[key] for key in ("cache_control",) if key in old}
    if isinstance(content, str):
        return {"type": text_type, "text": content} | cache_mark
    return _image_block(content, text_type) | cache_mark


def read_image(block: Record) -> tuple[Image, bool]:
    """The image, and whether its bytes and media type are enough to rebuild the block exactly."""
    source = as_dict(block.get("source"))
    media_type, data = as_str(source.get("media_type")), as_str(source.get("data"))
    if block["type"] != "image":
        url = as_str(block.get("image_url")) or as_str(as_dict(block.get("image_url")).get("url"))
        media_type, _, data = url.removeprefix("data:").partition(";base64,")
        if detail := as_str(block.get("detail")):
            media_type += _DETAIL + detail
    try:
        image = Image(media_type, base64.b64decode(data, validate=True))
    except ValueError:
        return Image(media_type, encode(data)), False
    exact = re.fullmatch(MEDIA_TYPE, media_type) and rewrite_block(block, image) == block
    return image, bool(exact and image.data)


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
        if (content := edits[number]) is None:
            del container[last]
        else:
            container[last] = rewrite(container[last], content)
    return root
