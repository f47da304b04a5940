"""Expand the stubs of a plain text that was edited, cut up or joined since its pass."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lcc._core.model import Lines
from lcc._core.stubs import ID_DIGITS, Stub, claims_less_than_a_stub, locate_stubs, write_stub
from lcc._core.text import count_lines, split_lines


class Expansion(NamedTuple):
    text: str
    removed: tuple[Lines, ...]
    """For each line that held a stub, the lines of `text` that it became."""


def standing_stubs(text: str) -> Iterator[tuple[int, int, Stub]]:
    """The start and end of each stub that stands where a pass puts one, and not within prose."""
    last_end = 0
    for start, end, stub in locate_stubs(text):
        opens_a_line = start == last_end or text[start - 1] in "\n\ufeff"
        # `cat` joins a file that has no final line feed to the stub that opens the next one.
        opens_a_file = not stub.lines or stub.lines[0] == 1
        ends_a_line = text[end : end + 1] in ("", "\r", "\n")
        if stub.media_type or claims_less_than_a_stub(text[start:end]):
            continue
        if opens_a_line or (opens_a_file and ends_a_line):
            last_end = end
            yield start, end, stub


def _removed_text(stub: Stub, lines: list[str]) -> str:
    if not stub.lines:
        return "".join(lines)
    return "".join(lines[stub.lines[0] - 1 : stub.lines[1]])


def is_part_of(text: str, blob: str, stubs: list[Stub]) -> bool:
    """Whether a text shows signs of being the blob cut down, and not of merely quoting a stub."""
    if any(not stub.lines for stub in stubs):
        return True
    present = {line.strip() for line in text.split("\n")} - {""}
    return any(line.strip() in present for line in blob.split("\n"))


def expand(text: str, blobs: Mapping[str, str]) -> Expansion:
    """Put back each stub on its own. `blobs` are by digest; other stubs stay as they are."""
    lines_of = {digest[:ID_DIGITS]: split_lines(blob) for digest, blob in blobs.items()}
    pieces: list[str] = []
    removed: list[Lines] = []
    line_count = 0
    for line in split_lines(text):
        expanded = _expand_line(line, lines_of)
        size = count_lines(expanded)
        if expanded != line:
            removed.append((line_count + 1, line_count + size))
        pieces.append(expanded)
        line_count += size
    return Expansion("".join(pieces), tuple(removed))


def _expand_line(line: str, lines_of: Mapping[str, list[str]]) -> str:
    pieces = []
    position = 0
    for start, end, stub in standing_stubs(line):
        lines = lines_of.get(stub.id[:ID_DIGITS])
        if lines is None:
            continue
        removed = _removed_text(stub, lines)
        if not stub.foreign and line[start:end] != write_stub(removed, stub.id, stub.lines):
            continue
        pieces += [line[position:start], removed]
        position = end
        if removed.endswith("\n") and line[end:] in ("\n", "\r\n"):
            position = len(line)  # the stub's line end stood for that of the removed lines
    return "".join(pieces) + line[position:]
