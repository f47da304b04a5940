"""Write and parse the one-line stubs that stand for what left."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from lcc._core.text import count_lines, encode, split_lines

if TYPE_CHECKING:
    from lcc._core.model import Content, Lines

ID_DIGITS = 12
MEDIA_TYPE = r"[a-z]{1,20}/[\w.+;=%~-]{1,400}"

# `N tokens` is how local-context-compiler 1.2.0 spells its stubs.
_STUB = (
    rf"\[removed: (?:(?:\d{{1,12}} lines?|(?P<media>{MEDIA_TYPE})), [\d.]{{1,12}} [KM]?B"
    r"|(?P<tokens>\d{1,12}) tokens)"
    r" · lcc recall (?P<id>[0-9a-f]{12,64})"
    r"(?: --lines (?P<first>[0-9]{1,12})-(?P<last>[0-9]{1,12}))?\]"
)


class Stub(NamedTuple):
    id: str
    lines: Lines | None
    media_type: str
    foreign: bool
    """Written by local-context-compiler."""


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def blob_of(content: Content) -> bytes:
    return encode(content) if isinstance(content, str) else content.data


def format_size(size: int) -> str:
    if size < 1024:
        return f"{size} B"
    return f"{size / 1024:.1f} KB" if size < 1024**2 else f"{size / 1024**2:.1f} MB"


def write_stub(content: Content, digest: str, lines: Lines | None = None) -> str:
    """The stub for `content`, which is the whole blob or the given lines of it."""
    if isinstance(content, str):
        count = count_lines(content)
        what = f"{count} line{'s' * (count != 1)}"
    else:
        what = content.media_type
    where = f" --lines {lines[0]}-{lines[1]}" if lines else ""
    size = format_size(len(blob_of(content)))
    return f"[removed: {what}, {size} · lcc recall {digest[:ID_DIGITS]}{where}]"


def with_stubs(content: Content, digest: str, gaps: Sequence[Lines]) -> str:
    """`content` with a stub for each gap. Gaps are sorted and apart; none at all means all."""
    if not isinstance(content, str) or not gaps:
        return write_stub(content, digest)
    lines = split_lines(content)
    pieces, done = [], 0
    for first, last in gaps:
        gone = "".join(lines[first - 1 : last])
        stub = write_stub(gone, digest, (first, last))
        pieces += [*lines[done : first - 1], stub, "\n" * gone.endswith("\n")]
        done = last
    return "".join(pieces + lines[done:])


def _as_stub(found: re.Match[str]) -> Stub:
    lines = (int(found["first"]), int(found["last"])) if found["first"] else None
    return Stub(found["id"], lines, found["media"] or "", bool(found["tokens"]))


def parse_stub(text: str) -> Stub | None:
    """The stub that `text` is, if it is one and nothing else."""
    found = text.startswith("[removed: ") and re.fullmatch(_STUB, text)
    return _as_stub(found) if found else None


def locate_stubs(text: str) -> Iterator[tuple[int, int, Stub]]:
    """The start and end of whatever is shaped like a stub."""
    if " · lcc recall " in text:
        for found in re.finditer(_STUB, text):
            yield found.start(), found.end(), _as_stub(found)


def find_stubs(text: str, *, anywhere: bool = False) -> list[Stub]:
    """Whatever is shaped like a stub at the start of a line, or `anywhere`."""
    return [
        stub
        for start, _, stub in locate_stubs(text)
        if anywhere or text[start - 1 : start] in ("", "\n")
    ]


def claims_less_than_a_stub(text: str) -> bool:
    """Whether a stub stands for a few bytes of text, which no pass would take out."""
    return bool(re.match(r"\[removed: \d+ lines?, [12]?\d B ", text))


def list_ids(ids: Collection[str], most: int = 5) -> str:
    """The first few ids, for a message."""
    listed = ", ".join(sorted(blob_id[:ID_DIGITS] for blob_id in ids)[:most])
    return listed if len(ids) <= most else f"{listed} and {len(ids) - most:,} more"
