"""Pictures, PDFs and other binary content: read them from a block, and build that block again.

A stub carries only a media type, so the block's other fields travel as parameters of that, as
in `application/pdf;filename=plan.pdf`. A block that this cannot rebuild is stashed as JSON.
"""

from __future__ import annotations

import base64
import io
import re
from typing import Any
from urllib.parse import quote, unquote, unquote_to_bytes

from lcc.plugin import MEDIA_TYPE, Image, dump_json, encode, estimate_tokens
from lcc_transcripts._shared.records import Record, as_dict, as_str, first_str, parse

JSON_TYPE = "application/json"

_URL_KEY = {"input_image": "image_url", "input_file": "file_data", "input_audio": "audio_url"}
"""Responses parts, which hold a data URL."""
_INNER_URL_KEY = {"image_url": "url", "file": "file_data"}
"""Chat parts, which hold one inside an object that is named after their type."""
_AI_SDK_TYPES = ("media", "image-data", "file-data")
_REFERENCE_TYPES = ("image-url", "file-url", "file-id", "image-file-id", "input_video_reference")
_MEDIA_TYPES = ("image", "audio", *_URL_KEY, *_INNER_URL_KEY, *_AI_SDK_TYPES)
_REFERENCE_KEYS = ("file_id", "fileId", "file_url")
_MEDIA_TYPE_KEYS = ("media_type", "mediaType", "mimeType")

_SCREENSHOT_TOKENS = 1500
_PDF_PAGE_TOKENS = 3000
"""Both APIs send a page as its text and as a picture. This is the top of the usual range."""
_AUDIO_BYTES_PER_TOKEN = 400
_OTHER_BYTES_PER_TOKEN = 4


def _estimate_tokens(media_type: str, data: bytes) -> int:
    """About how many tokens the content costs, erring on the high side."""
    if media_type.startswith("image/"):
        return _SCREENSHOT_TOKENS
    if media_type.startswith(("audio/", "video/")):
        return len(data) // _AUDIO_BYTES_PER_TOKEN + 1
    if media_type.startswith(("text/", JSON_TYPE)):
        return estimate_tokens(data.decode(errors="replace"))
    pages = _count_pages(data) if data.startswith(b"%PDF") else 0
    if pages:
        return pages * _PDF_PAGE_TOKENS
    return len(data) // _OTHER_BYTES_PER_TOKEN + 1


def _count_pages(pdf: bytes) -> int:
    """The pages of a PDF, or 0 if it cannot be read."""
    import logging

    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # a damaged file is not lcc's to report
    try:
        return len(pypdf.PdfReader(io.BytesIO(pdf)).pages)
    except Exception:  # pypdf's errors on damaged files share no narrower base
        return 0


def decode_media(media_type: str, encoded: str) -> Image:
    """The content of base64 or of a data URL. Anything else stands as its own bytes."""
    if encoded.startswith("data:"):
        media_type, data = _decode_data_url(encoded)
    else:
        data = _decode_base64(encoded)
    return Image(media_type, data, _estimate_tokens(media_type, data))


def _decode_data_url(url: str) -> tuple[str, bytes]:
    """The media type and the bytes of a data URL, in base64 or percent-encoded."""
    header, comma, content = url.removeprefix("data:").partition(",")
    if not comma:
        return "", encode(url)
    if header.endswith(";base64"):
        return header.removesuffix(";base64"), _decode_base64(content)
    return header or "text/plain", unquote_to_bytes(encode(content))


def _decode_base64(encoded: str) -> bytes:
    try:
        return base64.b64decode(encoded, validate=True)
    except ValueError:
        return encode(encoded)


def to_base64(image: Image) -> str:
    return base64.b64encode(image.data).decode()


def to_data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{to_base64(image)}"


def fits_in_a_stub(image: Image) -> bool:
    """Whether it has bytes to stash, and a media type that a stub can hold."""
    return bool(image.data and re.fullmatch(MEDIA_TYPE, image.media_type))


def as_json(value: object, tokens: int | None = None) -> Image:
    """A JSON value as content that goes whole. It is indented, so that recall can give lines."""
    if tokens is None:
        tokens = estimate_tokens(dump_json(value).decode())
    return Image(JSON_TYPE, dump_json(value, indent=1), tokens)


def _payload(block: Record) -> tuple[Record, str]:
    """The object of a block that holds its bytes, and the key of those in it."""
    kind = block["type"]
    for inner in ("source", kind):
        if isinstance(block.get(inner), dict):
            return block[inner], _INNER_URL_KEY.get(inner, "data")
    if kind in _URL_KEY:
        return block, _URL_KEY[kind]
    for key in ("data", "image", "image_url"):
        if key in block:
            return block, key
    return block, "url"


def is_media(value: object) -> bool:
    """Whether it is a block that holds binary content or refers to it.

    The type alone does not say so, since a tool's data may have entries such as `{"type": "file"}`.
    """
    block = as_dict(value)
    kind = block.get("type")
    if kind in _REFERENCE_TYPES:
        return True
    if kind not in _MEDIA_TYPES:
        return False
    holder, key = _payload(block)
    if holder is not block or any(map(block.get, _REFERENCE_KEYS)):
        return True
    if kind == "file" and key == "url":
        is_inline = as_str(block.get(key)).startswith("data:")
        return bool(first_str(block, *_MEDIA_TYPE_KEYS)) or is_inline
    return key in block


def read_media(block: Record) -> Image | None:
    """The content of a block for which `is_media` holds, or `None` if it only refers to it."""
    holder, key = _payload(block)
    encoded = as_str(holder.get(key))
    is_link = "://" in encoded[:20] and not encoded.startswith("data:")
    if is_link or not encoded:
        return None
    media_type = first_str(holder, *_MEDIA_TYPE_KEYS)
    if not media_type and "audio" in block["type"]:
        media_type = "audio/unknown"
    elif not media_type and "image" in block["type"]:
        media_type = "image/unknown"
    return decode_media(media_type, encoded)


def linked_media(block: Record) -> Image:
    """What stands for content that a block only refers to, so that a check can compare it."""
    return Image("", dump_json(block))


def _usual_type(text_type: str) -> str:
    """The type of a picture in the API whose texts have this type. A stub leaves it unsaid."""
    return "image" if text_type == "text" else "input_image"


def text_type_beside(block: Record) -> str:
    """The type that a text block has in the API of this block."""
    return "input_text" if as_str(block.get("type")).startswith("input_") else "text"


def build_media(image: Image, text_type: str) -> Any:
    """The block that `stashable_media` made this content from."""
    if image.media_type == JSON_TYPE:
        return parse(image.data)
    media_type, *parameters = image.media_type.split(";")
    fields = {}
    for parameter in parameters:
        name, _, value = parameter.partition("=")
        fields[name] = unquote(value)
    kind = fields.pop("type", _usual_type(text_type))
    bare = Image(media_type, image.data)
    if kind in _URL_KEY:
        return {"type": kind, _URL_KEY[kind]: to_data_url(bare)} | fields
    if kind in _INNER_URL_KEY:
        return {"type": kind, kind: {_INNER_URL_KEY[kind]: to_data_url(bare)} | fields}
    if kind in _AI_SDK_TYPES:
        return {"type": kind, "data": to_base64(bare), "mediaType": media_type} | fields
    return {"type": kind, "source": base64_source(bare)} | fields


def base64_source(image: Image) -> Record:
    return {"type": "base64", "media_type": image.media_type, "data": to_base64(image)}


def stashable_media(block: Record, image: Image) -> Image:
    """The content of a block in a form from which `build_media` gives that very block."""
    block = dict(block)
    block.pop("cache_control", None)  # it stays in the request, on the stub's block
    _, content_key = _payload(block)
    text_type = text_type_beside(block)
    fields = as_dict(block.get(block["type"])) or block
    media_type = image.media_type
    if block["type"] != _usual_type(text_type):
        media_type += f";type={block['type']}"
    for name, value in fields.items():
        if isinstance(value, str) and name not in ("type", "mediaType", content_key):
            media_type += f";{name}={quote(value, safe='', errors='replace')}"
    described = Image(media_type, image.data, image.tokens)
    if media_type == JSON_TYPE or not fits_in_a_stub(described):
        return as_json(block, image.tokens)
    if build_media(described, text_type) != block:
        return as_json(block, image.tokens)
    return described
