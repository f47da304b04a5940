"""Find the originals of blobs in files, whatever their format and however dead their history.

A blob is a JSON string, an image inside one, or a whole file, so no reader is needed.
"""

from __future__ import annotations

import base64
import json
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from lcc._core.source import Source
from lcc._core.stubs import digest_of
from lcc._core.text import encode

_LARGEST_PIECE = 128 * 1024**2


def _strings(root: object) -> Iterator[str]:
    stack = [root]
    while stack:
        value = stack.pop()
        if isinstance(value, dict):
            stack += value.values()
            if isinstance(arguments := value.get("arguments"), str):  # JSON within JSON
                with suppress(ValueError, RecursionError):
                    stack.append(json.loads(arguments))
        elif isinstance(value, list):
            stack += value
            # The Claude Code hook sees a list of text blocks as one text.
            texts = [item.get("text") for item in value if isinstance(item, dict)]
            if len(texts) > 1 and all(isinstance(text, str) for text in texts):
                yield from (joiner.join(map(str, texts)) for joiner in ("\n", ""))
        elif isinstance(value, str) and value:
            yield value


def _blobs_in(data: bytes) -> Iterator[bytes]:
    try:
        root = json.loads(data)
    except (ValueError, RecursionError):
        return
    for text in _strings(root):
        yield encode(text)
        encoded = text.partition(";base64,")[2] if text.startswith("data:") else text
        if len(encoded) % 4 == 0 and len(encoded) > 40 and " " not in encoded[:40]:
            with suppress(ValueError):
                yield base64.b64decode(encoded, validate=True)


def _candidates(path: Path) -> Iterator[bytes]:
    source = Source(path)
    with suppress(OSError):
        if path.stat().st_size <= _LARGEST_PIECE and path.suffix != ".zst":
            whole = source.read()
            yield whole
            if path.suffix != ".jsonl":
                yield from _blobs_in(whole)
    with suppress(OSError), source.open() as file:
        for line in iter(partial(file.readline, _LARGEST_PIECE), b""):
            if line.lstrip(b"\xef\xbb\xbf").startswith(b"{"):
                yield from _blobs_in(line)


def find_originals(paths: Iterable[Path], prefixes: Collection[str]) -> dict[str, bytes]:
    """By digest. It stops reading once every prefix is found."""
    missing, found = set(prefixes), {}
    lengths = set(map(len, missing))
    for data in (
        data for path in paths if missing and path.is_file() for data in _candidates(path)
    ):
        digest = digest_of(data)
        if matched := missing & {digest[:length] for length in lengths}:
            found[digest] = data
            missing -= matched
            if not missing:
                break
    return found
