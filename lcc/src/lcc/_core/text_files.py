"""Turn the bytes of a plain text into a string and back, with nothing lost.

A *stray byte* is one that is not UTF-8, such as an accent in Latin-1. In the string it is a lone
surrogate, by Python's `surrogateescape`.
"""

from __future__ import annotations

import codecs
import re
from functools import cache
from typing import NamedTuple

from lcc._core.media import image_type_of, is_pdf

_STRAY_BYTE = "[\udc80-\udcff]"
_CONTROLS = r"[\x00-\x06\x0e-\x1a\x1c-\x1f]+"
_HEAD_CHARACTERS = 4096
_CHUNK_CHARACTERS = 50_000
_MOST_CONTROLS = 0.04
"""Random bytes have twice this share. A log has a few, or a stretch of NULs after a crash."""


class TextFile(NamedTuple):
    text: str
    encoding: str
    """`utf-8`, `utf-16le` or `utf-16be`."""

    def encode(self, text: str) -> list[bytes]:
        """Return the pieces of a file with another text, saved as this one was."""
        if self.encoding == "utf-8":
            return [text_blob(text)]
        return ["\ufeff".encode(self.encoding), text.encode(self.encoding)]


def decode_file(data: bytes) -> TextFile:
    """Read UTF-16 if a byte order mark says so, and else UTF-8.

    Raises `UnicodeDecodeError` for UTF-16 that is cut short.
    """
    import webencodings

    text, encoding = webencodings.decode(data, "utf-8", errors="surrogateescape")
    if data.startswith(codecs.BOM_UTF8):
        text = "\ufeff" + text  # UTF-8 does not need it, so it leaves with the first line
    return TextFile(text, encoding.name)


def text_blob(text: str) -> bytes:
    """Return the bytes that the stash keeps for a plain text: UTF-8, with stray bytes as given."""
    return text.encode("utf-8", "surrogateescape")


def text_of_blob(data: bytes) -> str:
    """Return the text that `text_blob` was given."""
    return data.decode("utf-8", "surrogateescape")


def first_stray_byte(text: str) -> int | None:
    """Return the offset of a text's first stray byte, if it has one."""
    if text.isascii():
        return None
    for start in range(0, len(text), _CHUNK_CHARACTERS):
        try:
            text[start : start + _CHUNK_CHARACTERS].encode()  # several times faster than a search
        except UnicodeEncodeError as error:
            return start + error.start
    return None


@cache
def _windows_1252() -> dict[int, str]:
    table = {}
    for byte in range(0x80, 0x100):
        table[0xDC00 + byte] = bytes([byte]).decode("cp1252", "replace")
    return table


def without_stray_bytes(text: str) -> str:
    """Return a text to show or to match, with the Windows-1252 character for each stray byte."""
    if first_stray_byte(text) is None:
        return text
    return re.sub(f"{_STRAY_BYTE}+", lambda found: found[0].translate(_windows_1252()), text)


def looks_binary(text: str) -> bool:
    """Whether decoded bytes are a picture or a PDF, or have more controls than any text."""
    head = text[:_HEAD_CHARACTERS]
    if image_type_of(text_blob(head)) or is_pdf(text_blob(head)):
        return True
    return len(re.findall(_CONTROLS, head)) > 3 + _MOST_CONTROLS * len(head)
