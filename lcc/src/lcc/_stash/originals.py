"""Find the originals of blobs in sources, whatever their format and however old their history.

A blob is a JSON string, an image inside one, or a whole file, so no reader is needed.
"""

from __future__ import annotations

import base64
import json
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

from lcc._core.source import Source
from lcc._core.stubs import digest_of
from lcc._core.text import encode
from lcc._core.text_files import decode_file, text_blob

_LARGEST_BYTES = 128 * 1024**2
_SHORTEST_BASE64 = 40


def find_originals(sources: Iterable[Source], prefixes: Collection[str]) -> dict[str, bytes]:
    """The blobs with these prefixes, by digest. It stops reading once every one is found."""
    missing = set(prefixes)
    lengths = set(map(len, missing))
    found: dict[str, bytes] = {}
    if not missing:
        return found
    for source in sources:
        for data in _possible_blobs(source):
            digest = digest_of(data)
            for length in lengths:
                if digest[:length] in missing:
                    missing.remove(digest[:length])
                    found[digest] = data
            if not missing:
                return found
    return found


def _possible_blobs(source: Source) -> Iterator[bytes]:
    """The whole source, and what its JSON holds, be it one document or one on each line."""
    is_lines = source.path is not None and ".jsonl" in source.path.suffixes
    with suppress(OSError):
        if not source.path or source.path.stat().st_size <= _LARGEST_BYTES:
            whole = source.read(_LARGEST_BYTES)
            yield whole
            if b"\0" in whole:  # the blob of a text in UTF-16 is in UTF-8
                with suppress(UnicodeError):
                    yield text_blob(decode_file(whole).text)
            if not is_lines:
                yield from _blobs_in_json(whole)
        with source.open() as stream:
            for line in iter(lambda: stream.readline(_LARGEST_BYTES), b""):
                if line.lstrip(b"\xef\xbb\xbf").startswith(b"{"):
                    yield from _blobs_in_json(line)


def _blobs_in_json(data: bytes) -> Iterator[bytes]:
    try:
        root = json.loads(data)
    except (ValueError, RecursionError):
        return
    for text in _strings(root):
        yield encode(text)
        encoded = text
        if text.startswith("data:"):
            encoded = text.partition(";base64,")[2]
        if len(encoded) % 4 == 0 and len(encoded) > _SHORTEST_BASE64 and " " not in encoded[:40]:
            with suppress(ValueError):
                yield base64.b64decode(encoded, validate=True)


def _strings(root: object) -> Iterator[str]:
    stack = [root]
    while stack:
        value = stack.pop()
        if isinstance(value, dict):
            stack += value.values()
            if isinstance(value.get("arguments"), str):  # JSON within JSON
                with suppress(ValueError, RecursionError):
                    stack.append(json.loads(value["arguments"]))
        elif isinstance(value, list):
            stack += value
            yield from _joined_texts(value)
        elif isinstance(value, str) and value:
            yield value


def _joined_texts(blocks: list[Any]) -> Iterator[str]:
    """A client's hook may show a list of text blocks as one text."""
    texts = []
    for block in blocks:
        if isinstance(block, dict):
            if not isinstance(block.get("text"), str):
                return
            texts.append(block["text"])
    if len(texts) > 1:
        yield "\n".join(texts)
        yield "".join(texts)
