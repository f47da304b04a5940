"""Write and parse the one-line stubs that stand for what left, and recognise notes."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from lcc._core.text import count_lines, encode, split_lines

if TYPE_CHECKING:
    from lcc._core.model import Content, Lines
    from lcc._core.text_map import Columns

ID_DIGITS = 12
TYPICAL_ID = "a4685c71f6e6"
"""For working out what a stub would cost."""
MEDIA_TYPE = r"[a-z]{1,20}/[\w.+;=%~-]{1,400}"

# `N tokens` is how local-context-compiler 1.2.0 spells its stubs.
_STUB = (
    rf"\[removed: (?:(?:\d{{1,12}} lines?|(?P<media>{MEDIA_TYPE})), [\d.]{{1,12}} [KM]?B"
    r"|(?P<tokens>\d{1,12}) tokens)"
    r" · lcc recall (?P<id>[0-9a-f]{12,64})"
    r"(?: --lines (?P<first>[0-9]{1,12})(?::(?P<first_column>[0-9]{1,12}))?"
    r"-(?P<last>[0-9]{1,12})(?::(?P<last_column>[0-9]{1,12}))?)?\]"
)

STUB_START = "[removed: "
REVERSAL_START = '{"lcc_reversal":'
FOLD_START = '{"lcc_fold":'
"""How the blob opens that has the records behind a note."""
NOTE_START = "[lcc stashed "
_NOTE = r"\[lcc stashed [^\n·]{1,200} · lcc recall ([0-9a-f]{12})[\]\n]"
_GARBLED = (
    r"\[(?<![^\n>]\[)"  # at the start of a line, or of the tag that a client puts around a note
    r"(?:removed:|lcc stashed) [^\n]{1,200}? (?!· )\S{1,8} lcc recall [0-9a-f]{12}"
)


class Stub(NamedTuple):
    """What a stub says. `lines` is `None` if it stands for the whole blob."""

    id: str
    lines: Lines | None
    media_type: str
    foreign: bool
    """Written by local-context-compiler."""
    columns: Columns = (0, 0)
    """Only a stub in a plain text may start or end within a line."""


def digest_of(data: bytes) -> str:
    """Return the SHA-256 that names a blob."""
    return hashlib.sha256(data).hexdigest()


def blob_of(content: Content) -> bytes:
    """Return the bytes that the stash keeps for a text or an image."""
    return encode(content) if isinstance(content, str) else content.data


def format_size(size: int) -> str:
    if size < 1024:
        return f"{size} B"
    if size < 1024**2:
        return f"{size / 1024:.1f} KB"
    return f"{size / 1024**2:.1f} MB"


def _describe_lines(count: int, size: int) -> str:
    what = "1 line" if count == 1 else f"{count} lines"
    return f"{what}, {format_size(size)}"


def describe_size(content: Content) -> str:
    """Return "120 lines, 4.3 KB" for a text, and the like for an image."""
    if isinstance(content, str):
        return _describe_lines(count_lines(content), len(encode(content)))
    return f"{content.media_type}, {format_size(len(content.data))}"


def _stub(what: str, digest: str, lines: Lines | None, columns: Columns = (0, 0)) -> str:
    where = ""
    if lines:
        ends = []
        for line, column in zip(lines, columns, strict=True):
            ends.append(f"{line}:{column}" if column else str(line))
        where = f" --lines {'-'.join(ends)}"
    return f"[removed: {what} · lcc recall {digest[:ID_DIGITS]}{where}]"


def write_stub(content: Content, digest: str, lines: Lines | None = None) -> str:
    """Return the stub for `content`, which is the whole blob or the given lines of it."""
    return _stub(describe_size(content), digest, lines)


def stub_for_lines(
    count: int, size: int, digest: str, lines: Lines | None = None, columns: Columns = (0, 0)
) -> str:
    """Return the stub for so many lines and bytes of a text."""
    return _stub(_describe_lines(count, size), digest, lines, columns)


def with_stubs(content: Content, digest: str, runs: Sequence[Lines]) -> str:
    """Return `content` with a stub in place of each run, or with no runs, one stub for all of it.

    The runs must be sorted and apart.
    """
    if not isinstance(content, str) or not runs:
        return write_stub(content, digest)
    lines = split_lines(content)
    output = []
    lines_done = 0
    for first, last in runs:
        output.extend(lines[lines_done : first - 1])
        removed = "".join(lines[first - 1 : last])
        output.append(write_stub(removed, digest, (first, last)))
        if removed.endswith("\n"):
            output.append("\n")
        lines_done = last
    output.extend(lines[lines_done:])
    return "".join(output)


def _as_stub(found: re.Match[str]) -> Stub:
    lines = None
    if found["first"]:
        lines = (int(found["first"]), int(found["last"]))
    columns = (int(found["first_column"] or 0), int(found["last_column"] or 0))
    return Stub(found["id"], lines, found["media"] or "", bool(found["tokens"]), columns)


def parse_stub(text: str) -> Stub | None:
    """Return the stub that `text` is, if it is one and nothing else."""
    if not text.startswith(STUB_START):
        return None
    found = re.fullmatch(_STUB, text)
    return _as_stub(found) if found else None


def note_id(text: str) -> str:
    """Return the id of the note that `text` is shaped like, or an empty string."""
    if not text.startswith(NOTE_START):
        return ""
    found = re.match(_NOTE, text)
    return found[1] if found else ""


def locate_stubs(text: str) -> Iterator[tuple[int, int, Stub]]:
    """Yield whatever is shaped like a stub, after its start and its end in the text."""
    if " · lcc recall " in text:
        for found in re.finditer(_STUB, text):
            yield found.start(), found.end(), _as_stub(found)


def find_stubs(text: str, *, anywhere: bool = False) -> list[Stub]:
    """Return whatever is shaped like a stub at the start of a line, or `anywhere`."""
    stubs = []
    for start, _, stub in locate_stubs(text):
        if anywhere or start == 0 or text[start - 1] == "\n":
            stubs.append(stub)
    return stubs


def has_garbled_stubs(text: str) -> bool:
    """Whether a wrong encoding has made something else of the dot in a stub or a note."""
    return " lcc recall " in text and re.search(_GARBLED, text) is not None


def claims_less_than_a_stub(text: str) -> bool:
    """Whether a stub stands for under 30 bytes of text, which no pass would take out."""
    return bool(re.match(r"\[removed: \d+ lines?, [12]?\d B ", text))


def list_ids(ids: Collection[str], most: int = 5) -> str:
    """Return the first few ids and the number of the others, for a message."""
    short_ids = sorted(blob_id[:ID_DIGITS] for blob_id in ids)
    listed = ", ".join(short_ids[:most])
    if len(ids) <= most:
        return listed
    return f"{listed} and {len(ids) - most:,} more"
