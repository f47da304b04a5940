"""Divide a plain text into runs that only make sense whole: paragraphs, tables and code."""

from __future__ import annotations

import re
from itertools import pairwise

from lcc.plugin import Lines, split_lines

_RUN_CHARACTERS = 500
"""A log has no blank lines, so a longer paragraph is divided, between two of its entries."""
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_TABLE_RULE = re.compile(r"\s*+\|?[ :]*+-{2,}+[ :]*+[|+][-|+: ]*+\s*$|\s*+\+[-=]{2,}+[-=+]*+\s*$")


def segments_of(text: str) -> tuple[Lines, ...]:
    """The value of `Block.segments` for a text: runs that cover all of its lines, in order."""
    lines = split_lines(text.removeprefix("\ufeff"))
    # The first run also takes any blank lines before it.
    later_starts = _run_starts(lines)[1:]
    runs = []
    for start, end in pairwise([0, *later_starts, len(lines)]):
        runs.append((start + 1, end))
    return tuple(runs)


def _run_starts(lines: list[str]) -> list[int]:
    """The index of each line at which a run begins."""
    starts = []
    index = 0
    follows_heading = False
    while index < len(lines):
        if lines[index].isspace():
            index += 1
            continue
        if not follows_heading:  # a heading stays with what it heads
            starts.append(index)
        fence = _FENCE.match(lines[index])
        if fence:
            end = _end_of_code(lines, index, fence[1])
        else:
            end = _end_of_paragraph(lines, index)
            starts += _starts_inside_paragraph(lines, index, end)
        follows_heading = end == index + 1 and lines[index].startswith("#")
        index = end
    return starts


def _end_of_code(lines: list[str], start: int, fence: str) -> int:
    """The index after the line that closes a code block. An open one takes the rest of the text."""
    for index in range(start + 1, len(lines)):
        line = lines[index].strip()
        if line.startswith(fence) and not line.strip(fence[0]):
            return index + 1
    return len(lines)


def _end_of_paragraph(lines: list[str], start: int) -> int:
    for index in range(start + 1, len(lines)):
        if lines[index].isspace() or _FENCE.match(lines[index]):
            return index
    return len(lines)


def _starts_inside_paragraph(lines: list[str], start: int, end: int) -> list[int]:
    """Where to divide a long paragraph. A table and an indented entry stay whole."""
    if any(map(_TABLE_RULE.match, lines[start:end])):
        return []
    starts = []
    length = 0
    for index in range(start + 1, end):
        previous = lines[index - 1]
        length += len(previous)
        continues_entry = lines[index][0] in " \t|" or previous[0] in " \t"
        if length >= _RUN_CHARACTERS and not continues_entry:
            starts.append(index)
            length = 0
    return starts
