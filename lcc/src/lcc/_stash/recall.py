"""Give back a blob, or the part of it that is asked for."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from lcc._core.errors import InputError
from lcc._core.stubs import parse_stub
from lcc._core.text import decode, encode, split_lines

if TYPE_CHECKING:
    from lcc._stash.store import Store

_IMAGE_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8",
    "image/webp": rb"RIFF....WEBP",
}


def as_text(data: bytes) -> str | None:
    try:
        return decode(data)
    except UnicodeDecodeError:
        return None


def image_type_of(data: bytes) -> str:
    """The media type of a picture that models can see, or an empty string."""
    for media_type, signature in _IMAGE_SIGNATURES.items():
        if re.match(signature, data, re.DOTALL):
            return media_type
    return ""


def text_of_pdf(data: bytes) -> str:
    """The text of each page, as far as it can be read."""
    import io
    import logging

    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # a damaged file is not lcc's to report
    try:
        return "\n".join(page.extract_text() for page in pypdf.PdfReader(io.BytesIO(data)).pages)
    except Exception:  # pypdf's errors on damaged files share no narrower base
        return ""


def unwrap_foreign(store: Store, data: bytes) -> bytes:
    """local-context-compiler 1.2.0 stashes its own stubs on a second pass. Follow them."""
    while len(data) < 200 and (stub := parse_stub(data.decode(errors="replace"))) and stub.foreign:
        data = store.read(stub.id)[1]
    return data


def parse_lines(lines: str, count: int) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,12})(?:([-–])(\d{0,12}))?", lines.strip())
    if not found:
        raise InputError(f"'{lines[:40]}' is not a range of lines; write 40-120, 40- or 40")
    first = int(found[1])
    last = int(found[3] or max(count, first)) if found[2] else first
    if not 1 <= first <= min(last, count):
        raise InputError(f"there are no lines {lines}: this blob has lines 1-{count}")
    return first, min(last, count)


def recall(store: Store, blob_id: str, lines: str = "", grep: str = "") -> bytes:
    data = unwrap_foreign(store, store.read(blob_id)[1])
    if not (lines or grep):
        return data
    if (text := as_text(data)) is None:
        raise InputError(f"{blob_id} is an image or another binary file, which has no lines")
    every = split_lines(text)
    first, last = parse_lines(lines, len(every)) if lines else (1, len(every))
    chosen = every[first - 1 : last]
    if grep:
        from lcc._core.patterns import Pattern

        pattern = Pattern(grep)
        numbered = enumerate(chosen, first)
        chosen = [f"{n}:{line}" for n, line in numbered if pattern.found_in(line.rstrip("\r\n"))]
    return encode("".join(chosen))
