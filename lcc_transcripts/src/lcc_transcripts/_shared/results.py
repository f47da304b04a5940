"""Take a tool's result apart, in any shape that the SDKs list, into the pieces that are sent.

A piece leaves only in a way that keeps the result valid for its API: a text is replaced by its
stub where it stands, and binary content by a text where the schema allows one.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from lcc.plugin import Content, Image, dump_json, parse_stub
from lcc_transcripts._shared import media as _media
from lcc_transcripts._shared.records import Record, as_dict, as_list, as_str
from lcc_transcripts._shared.slots import TEXT_TYPES, JsonPath, Slot, rewrite_block, rewrite_string

LINKED = "a file or image that is given by its URL or id"
ENCRYPTED = "content that the API has encrypted"

_TEXT_FIELDS = frozenset(
    {"stdout", "stderr", "text", "logs", "snippet", "content", "value", "error_message", "message"}
)
_UNSENT_FIELDS = ("type", "cache_control", "citations", "providerOptions")
_CHARACTERS_PER_ENCRYPTED_TOKEN = 4
_AI_SDK_TEXT_OF = {"json": "text", "error-json": "error-text"}
_AI_SDK_JSON_OF = {"text": "json", "error-text": "error-json"}


class Piece(NamedTuple):
    """What becomes one block. Without a slot it cannot leave, and `held` says why."""

    text: str = ""
    image: Image | None = None
    slot: Slot | None = None
    held: str = ""
    uncounted: str = ""
    token_limit: int | None = None
    source: Record | None = None
    """The document or search result that it is part of, which a later message may cite."""


def opaque_piece(value: object, held: str = "") -> Piece:
    """A value that stays as it is, and is counted as its JSON."""
    kind = as_str(as_dict(value).get("type"))[:60]
    text = value if isinstance(value, str) else dump_json(value).decode()
    if any(key.startswith("encrypted") and item for key, item in as_dict(value).items()):
        return _encrypted_piece(text)
    if not held:
        held = f"a block of the type '{kind}'" if kind else "something that lcc does not know"
    return Piece(text, held=held)


def _encrypted_piece(text: str) -> Piece:
    """It stays, since recall could not show it to the model."""
    limit = len(text) // _CHARACTERS_PER_ENCRYPTED_TOKEN + 1
    return Piece(text, held=ENCRYPTED, uncounted=ENCRYPTED, token_limit=limit)


def _json_piece(value: object, slot: Slot) -> Piece:
    return Piece(dump_json(value).decode(), _media.as_json(value), slot)


def content_pieces(path: JsonPath, content: object) -> Iterator[Piece]:
    """The pieces of a result that may be a string, a list of blocks, or plain JSON data."""
    if isinstance(content, str):
        yield Piece(content, slot=Slot(path, rewrite_string))
    elif isinstance(content, list) and all("type" in as_dict(block) for block in content):
        for index, block in enumerate(content):
            yield from block_pieces((*path, index), block)
    elif content:
        yield _json_piece(content, Slot(path, rewrite_string))


def block_pieces(path: JsonPath, block: Record) -> Iterator[Piece]:
    kind = block.get("type")
    if kind in TEXT_TYPES:
        yield Piece(as_str(block.get("text")), slot=Slot(path, rewrite_block))
    elif kind in _media.MEDIA_TYPES:
        yield _media_piece(path, block)
    elif kind in ("document", "search_result"):
        for piece in _source_pieces(path, block):
            yield piece._replace(source=block)
    elif kind == "resource":
        yield from field_pieces(path, block)
    elif kind in ("tool_reference", "browser_state"):
        yield opaque_piece(block, "loaded tools and browser state stay")
    else:
        yield opaque_piece(block)


def _media_piece(path: JsonPath, block: Record) -> Piece:
    image = _media.read_media(block)
    if image is None:
        return Piece(image=_media.linked_media(block), held=LINKED, uncounted=LINKED)
    return Piece(image=_media.stashable_media(block, image), slot=Slot(path, rewrite_block))


def _rewrite_document_source(old: Record, content: Content) -> Record:
    """A document keeps its block, since citations count the documents of a request."""
    if not isinstance(content, str):
        if content.media_type == _media.JSON_TYPE:
            return dict(_media.build_media(content, "text"))
        return _media.base64_source(content)
    if old.get("type") == "text":
        return old | {"data": content}
    return {"type": "text", "media_type": "text/plain", "data": content}


def _source_pieces(path: JsonPath, block: Record) -> Iterator[Piece]:
    """The pieces of a `document` or a `search_result`."""
    labels = [as_str(block.get(key)) for key in ("title", "context", "source")]
    if any(labels):
        yield Piece("\n".join(filter(None, labels)), held="titles and other short fields stay")
    source = as_dict(block.get("source"))
    slot = Slot((*path, "source"), _rewrite_document_source)
    if block["type"] == "search_result":
        yield from content_pieces((*path, "content"), as_list(block.get("content")))
    elif source.get("type") == "content":
        yield from content_pieces((*path, "source", "content"), source.get("content"))
    elif source.get("type") == "text":
        yield Piece(as_str(source.get("data")), slot=slot)
    elif source.get("type") == "base64":
        image = _media.decode_media(as_str(source.get("media_type")), as_str(source.get("data")))
        if not (_media.fits_in_a_stub(image) and _rewrite_document_source({}, image) == source):
            image = _media.as_json(source, image.tokens)
        yield Piece(image=image, slot=slot)
    else:
        yield Piece(image=_media.linked_media(block), held=LINKED, uncounted=LINKED)


def field_pieces(path: JsonPath, value: object) -> Iterator[Piece]:
    """The pieces of a result with a fixed schema, such as `stdout` beside an exit code."""
    short: list[str] = []
    yield from _walk_fields(path, value, short)
    if short:
        yield Piece("\n".join(short), held="titles and other short fields stay")


def _walk_fields(path: JsonPath, value: object, short: list[str]) -> Iterator[Piece]:
    """Yield the fields that are text, and add the others to `short`."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _walk_fields((*path, index), item, short)
    elif not isinstance(value, dict):
        if value is not None and value != "":
            short.append(value if isinstance(value, str) else dump_json(value).decode())
    elif value.get("type") == "document":
        yield from block_pieces(path, value)
    elif value.get("type") == "logs" or _is_inline_picture(value):
        yield _interpreter_piece(path, value)
    else:
        for key, item in value.items():
            if key.startswith("encrypted") and isinstance(item, str):
                yield _encrypted_piece(item)
            elif key in _TEXT_FIELDS and isinstance(item, str):
                yield Piece(item, slot=Slot((*path, key), rewrite_string))
            elif key == "lines" and isinstance(item, list):
                yield _lines_piece((*path, key), item)
            elif key not in _UNSENT_FIELDS:
                yield from _walk_fields((*path, key), item, short)


def _is_inline_picture(output: Record) -> bool:
    return output.get("type") == "image" and as_str(output.get("url")).startswith("data:")


def _rewrite_interpreter_output(old: Record, content: Content) -> Record:
    if not isinstance(content, str):
        if content.media_type == _media.JSON_TYPE:
            return dict(_media.build_media(content, "text"))
        return {"type": "image", "url": _media.to_data_url(content)}
    if old["type"] == "logs":
        return old | {"logs": content}
    return {"type": "logs", "logs": content}


def _interpreter_piece(path: JsonPath, output: Record) -> Piece:
    """An output of OpenAI's code interpreter, which is logs or a picture."""
    slot = Slot(path, _rewrite_interpreter_output)
    if output["type"] == "logs":
        return Piece(as_str(output.get("logs")), slot=slot)
    image = _media.decode_media("", output["url"])
    if not (_media.fits_in_a_stub(image) and slot.rewrite(output, image) == output):
        image = _media.as_json(output, image.tokens)
    return Piece(image=image, slot=slot)


def _lines_piece(path: JsonPath, lines: list[Any]) -> Piece:
    if not all(isinstance(line, str) and "\n" not in line for line in lines):
        return opaque_piece(lines)
    return Piece("\n".join(lines), slot=Slot(path, lambda _old, text: str(text).split("\n")))


def _rewrite_ai_sdk_output(old: Record, content: Content) -> Record:
    kind = old["type"]
    if isinstance(content, str):
        return old | {"type": _AI_SDK_TEXT_OF.get(kind, kind), "value": content}
    value = _media.build_media(content, "text")
    return old | {"type": _AI_SDK_JSON_OF.get(kind, kind), "value": value}


def ai_sdk_pieces(path: JsonPath, output: object) -> Iterator[Piece]:
    """The pieces of an output of the AI SDK, which wraps it in an object that names its form."""
    wrapper = as_dict(output)
    kind, slot = as_str(wrapper.get("type")), Slot(path, _rewrite_ai_sdk_output)
    if kind in _AI_SDK_JSON_OF and isinstance(wrapper.get("value"), str):
        yield Piece(wrapper["value"], slot=slot)
    elif kind in _AI_SDK_TEXT_OF and "value" in wrapper:
        yield _json_piece(wrapper["value"], slot)
    elif kind == "content" and isinstance(wrapper.get("value"), list):
        yield from content_pieces((*path, "value"), wrapper["value"])
    else:
        yield opaque_piece(output)


def _rewrite_picture(content: Content, as_url: bool) -> str:
    if isinstance(content, str):
        return content
    return _media.to_data_url(content) if as_url else _media.to_base64(content)


def picture_piece(path: JsonPath, encoded: str, media_type: str = "") -> Piece:
    """A field that takes only a picture: a data URL, or with a `media_type`, bare base64.

    Its stub is written into the field, and `_picture_items` then moves it to a message.
    """
    slot = Slot(path, lambda _old, content: _rewrite_picture(content, not media_type))
    if parse_stub(encoded):
        return Piece(encoded, slot=slot)
    image = _media.decode_media(media_type, encoded)
    if _media.fits_in_a_stub(image) and slot.rewrite(encoded, image) == encoded:
        return Piece(image=image, slot=slot)
    return Piece(image=Image("", image.data), held=LINKED, uncounted=LINKED)
