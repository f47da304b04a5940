"""Take a tool's result apart, in any shape that the SDKs list, into the elements that are sent.

An element leaves only in a way that keeps the result valid for its API: a text is replaced by its
stub where it stands, and binary content by a text where the schema allows one.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from lcc.plugin import Content, Image, dump_json
from lcc_transcripts._shared import media
from lcc_transcripts._shared.records import Record, as_dict, as_str
from lcc_transcripts._shared.signatures import PROVIDER_KEYS
from lcc_transcripts._shared.slots import (
    JsonPath,
    Slot,
    is_text_block,
    rewrite_block,
    rewrite_string,
)

LINKED = "a file or image that is given by its URL or id"
ENCRYPTED = "content that the API has encrypted"
SHORT_FIELDS = "titles and other short fields stay"
TOOL_STATE = "loaded tools and browser state stay"

LONGEST_LABEL = 200
"""Unknown fields are taken for ids and flags up to this size in JSON, and are counted beyond it."""

_TEXT_FIELDS = frozenset(
    {"stdout", "stderr", "text", "logs", "snippet", "content", "value", "error_message", "message"}
)
_UNSENT_FIELDS = ("type", "cache_control", "citations", *PROVIDER_KEYS)
_CHARACTERS_PER_ENCRYPTED_TOKEN = 4


class Element(NamedTuple):
    """One text or picture of a result, which becomes a block with these fields.

    Without a slot it cannot leave, and `held` says why.
    """

    text: str = ""
    image: Image | None = None
    slot: Slot | None = None
    held: str = ""
    uncounted: str = ""
    token_limit: int | None = None
    citable: Record | None = None
    """The document or search result that it is part of, which a later message may cite."""


def opaque_element(value: object, held: str = "") -> Element:
    """An element for a value that stays as it is, and is counted as its JSON."""
    text = value if isinstance(value, str) else dump_json(value).decode()
    fields = as_dict(value)
    for key, field in fields.items():
        if key.startswith("encrypted") and field:
            return _encrypted_element(text)
    if held:
        return Element(text, held=held)
    kind = as_str(fields.get("type"))[:60]
    if kind:
        return Element(text, held=f"a block of the type '{kind}'")
    return Element(text, held="something that lcc does not know")


def _encrypted_element(text: str) -> Element:
    """An element for encrypted content. It stays, since recall could not show it to the model."""
    limit = len(text) // _CHARACTERS_PER_ENCRYPTED_TOKEN + 1
    return Element(text, held=ENCRYPTED, uncounted=ENCRYPTED, token_limit=limit)


def _linked_element(block: Record) -> Element:
    return Element(image=media.linked_media(block), held=LINKED, uncounted=LINKED)


def json_element(value: object, slot: Slot) -> Element:
    """An element for JSON data, which only leaves whole."""
    return Element(dump_json(value).decode(), media.as_json(value), slot)


def result_elements(path: JsonPath, result: object) -> Iterator[Element]:
    """The elements of a result: content, or a text wrapped in an object as early Codex did."""
    if isinstance(result, dict) and isinstance(result.get("content"), str):
        yield from data_elements((*path, "content"), result["content"])
        yield from _other_fields(result, "content")
    else:
        yield from content_elements(path, result)


def content_elements(path: JsonPath, content: object) -> Iterator[Element]:
    """The elements of a value that may be a string, a list of blocks, or plain JSON data."""
    if isinstance(content, list) and _is_list_of_blocks(content):
        for index, block in enumerate(content):
            yield from block_elements((*path, index), block)
    else:
        yield from data_elements(path, content)


def data_elements(path: JsonPath, data: object) -> Iterator[Element]:
    """The element of a string or of JSON data, in which no `type` means anything to the API."""
    if isinstance(data, str):
        yield Element(data, slot=Slot(path, rewrite_string))
    elif data:
        yield json_element(data, Slot(path, rewrite_string))


def _is_list_of_blocks(values: list[Any]) -> bool:
    """Whether some value is a block that lcc knows, or else all of them have a type."""
    all_typed = True
    for value in values:
        if is_text_block(value) or media.is_media(value) or is_citable(value):
            return True
        if "type" not in as_dict(value):
            all_typed = False
    return all_typed


def is_citable(value: object) -> bool:
    """Whether it has the shape of Anthropic's `document` or `search_result`."""
    block = as_dict(value)
    if block.get("type") == "document":
        return isinstance(block.get("source"), dict)
    return block.get("type") == "search_result" and isinstance(block.get("content"), list)


def block_elements(path: JsonPath, block: Any) -> Iterator[Element]:
    """The elements of one value in a list of blocks."""
    kind = as_dict(block).get("type")
    if is_text_block(block):
        yield Element(block["text"], slot=Slot(path, rewrite_block))
        yield from _other_fields(block, "text")
    elif media.is_media(block):
        yield _media_element(path, block)
    elif is_citable(block):
        for element in _citable_elements(path, block):
            yield element._replace(citable=block)
    elif kind == "resource":
        yield from field_elements(path, block)
    elif kind in ("tool_reference", "browser_state"):
        yield opaque_element(block, TOOL_STATE)
    else:
        yield opaque_element(block)


def _other_fields(holder: Record, text_key: str) -> Iterator[Element]:
    """An element for the fields beside a text, if they are more than ids and flags."""
    others = {}
    for key, value in holder.items():
        if key != text_key and key not in _UNSENT_FIELDS:
            others[key] = value
    if others and len(dump_json(others)) > LONGEST_LABEL:
        yield opaque_element(others, "the fields beside a result's text")


def _media_element(path: JsonPath, block: Record) -> Element:
    image = media.read_media(block)
    if image is None:
        return _linked_element(block)
    return Element(image=media.stashable_media(block, image), slot=Slot(path, rewrite_block))


def _binary_element(image: Image, value: Record, slot: Slot) -> Element:
    """An element for the bytes in `value`, or for all its JSON if they would not rebuild it."""
    is_exact = (
        image.media_type != media.JSON_TYPE  # in a stub, this type means the value's own JSON
        and media.fits_in_a_stub(image)
        and slot.rewrite(value, image) == value
    )
    if not is_exact:
        image = media.as_json(value, image.tokens)
    return Element(image=image, slot=slot)


def _citable_elements(path: JsonPath, block: Record) -> Iterator[Element]:
    """The elements of a `document` or a `search_result`."""
    labels = []
    for key in ("title", "context", "source"):
        if as_str(block.get(key)):
            labels.append(block[key])
    if labels:
        yield Element("\n".join(labels), held=SHORT_FIELDS)
    source = as_dict(block.get("source"))
    slot = Slot((*path, "source"), _rewrite_document_source)
    if block["type"] == "search_result":
        yield from content_elements((*path, "content"), block["content"])
    elif source.get("type") == "content":
        yield from content_elements((*path, "source", "content"), source.get("content"))
    elif source.get("type") == "text":
        yield Element(as_str(source.get("data")), slot=slot)
    elif source.get("type") == "base64":
        image = media.decode_media(as_str(source.get("media_type")), as_str(source.get("data")))
        yield _binary_element(image, source, slot)
    else:
        yield _linked_element(block)


def _rewrite_document_source(old: Record, content: Content) -> Record:
    """Rewrite a document's `source`. Its block stays, since citations count the documents."""
    if isinstance(content, str):
        if old.get("type") == "text":
            return old | {"data": content}
        return {"type": "text", "media_type": "text/plain", "data": content}
    if content.media_type == media.JSON_TYPE:
        return dict(media.build_media(content, "text"))
    return media.base64_source(content)


def field_elements(path: JsonPath, value: object) -> Iterator[Element]:
    """The elements of a result with a fixed schema, such as `stdout` beside an exit code."""
    short: list[str] = []
    yield from _walk_fields(path, value, short)
    if short:
        yield Element("\n".join(short), held=SHORT_FIELDS)


def _walk_fields(path: JsonPath, value: object, short: list[str]) -> Iterator[Element]:
    """Yield the fields that are text, and add the others to `short`."""
    if isinstance(value, dict):
        yield from _walk_object(path, value, short)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _walk_fields((*path, index), item, short)
    elif isinstance(value, str):
        if value:
            short.append(value)
    elif value is not None:
        short.append(dump_json(value).decode())


def _walk_object(path: JsonPath, fields: Record, short: list[str]) -> Iterator[Element]:
    if fields.get("type") == "document":
        yield from block_elements(path, fields)
    elif fields.get("type") == "logs" or _is_inline_picture(fields):
        yield _interpreter_element(path, fields)
    else:
        for key, value in fields.items():
            if key.startswith("encrypted") and isinstance(value, str):
                yield _encrypted_element(value)
            elif key in _TEXT_FIELDS and isinstance(value, str):
                yield Element(value, slot=Slot((*path, key), rewrite_string))
            elif key == "lines" and isinstance(value, list):
                yield _lines_element((*path, key), value)
            elif key not in _UNSENT_FIELDS:
                yield from _walk_fields((*path, key), value, short)


def _is_inline_picture(output: Record) -> bool:
    return output.get("type") == "image" and as_str(output.get("url")).startswith("data:")


def _interpreter_element(path: JsonPath, output: Record) -> Element:
    """An element for an output of OpenAI's code interpreter, which is logs or a picture."""
    slot = Slot(path, _rewrite_interpreter_output)
    if output["type"] == "logs":
        return Element(as_str(output.get("logs")), slot=slot)
    return _binary_element(media.decode_media("", output["url"]), output, slot)


def _rewrite_interpreter_output(old: Record, content: Content) -> Record:
    if isinstance(content, str):
        if old["type"] == "logs":
            return old | {"logs": content}
        return {"type": "logs", "logs": content}
    if content.media_type == media.JSON_TYPE:
        return dict(media.build_media(content, "text"))
    return {"type": "image", "url": media.to_data_url(content)}


def _lines_element(path: JsonPath, lines: list[Any]) -> Element:
    """An element for a text that is given as a list of its lines."""
    for line in lines:
        if not isinstance(line, str) or "\n" in line:
            return opaque_element(lines)
    return Element("\n".join(lines), slot=Slot(path, _rewrite_lines))


def _rewrite_lines(_old: object, content: Content) -> list[str]:
    return str(content).split("\n")
