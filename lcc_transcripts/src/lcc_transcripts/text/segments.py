"""Divide a plain text into runs that only make sense whole: paragraphs, tables and code."""

from __future__ import annotations

import re
from itertools import pairwise

from lcc.plugin import Lines, split_lines

_RUN_CHARACTERS = 500
"""A log has no blank lines, so a longer paragraph is divided, between two of its entries."""
_LONGEST_TEXT = 4_000_000
"""A longer text is not searched for its structure."""
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,}(?=[\w\s{}.=-]*$))")
_TABLE_RULE = re.compile(r"\s*+\|?[ :]*+-{2,}+[ :]*+[|+][-|+: ]*+\s*$|\s*+\+[-=]{2,}+[-=+]*+\s*$")


def segments_of(text: str) -> tuple[Lines, ...]:
    """The value of `Block.segments` for a text: runs that cover all of its lines, in order."""
    if len(text) > _LONGEST_TEXT:
        return ()
    if "\n" not in text:
        text = text.replace("\r", "\n")
    lines = split_lines(text.removeprefix("\ufeff"))
    # The first run also takes any blank lines before it.
    later_starts = _run_starts(lines)[1:]
    runs = []
    for start, end in pairwise([0, *later_starts, len(lines)]):
        runs.append((start + 1, end))
    return tuple(runs)


def _run_starts(lines: list[str]) -> list[int]:
    """The index of each line at which a run begins."""
    code_blocks = _code_blocks(lines)
    starts = []
    index = 0
    follows_heading = False
    while index < len(lines):
        if lines[index].isspace():
            index += 1
            continue
        if not follows_heading:  # a heading stays with what it heads
            starts.append(index)
        if index in code_blocks:
            end = code_blocks[index]
        else:
            end = index + 1
            while end < len(lines) and not (lines[end].isspace() or end in code_blocks):
                end += 1
            starts += _starts_inside_paragraph(lines, index, end)
        follows_heading = end == index + 1 and lines[index].startswith("#")
        index = end
    return starts


def _code_blocks(lines: list[str]) -> dict[int, int]:
    """By the index of each fence that opens code, the index after the one that closes it.

    A fence that nothing closes is none: compilers underline with tildes too.
    """
    fences = []
    for index, line in enumerate(lines):
        found = _FENCE.match(line)
        if found:
            fences.append((index, found[1], line.strip() == found[1]))
    last_alone = {fence: index for index, fence, is_alone in fences if is_alone}
    blocks = {}
    opened = ""
    start = 0
    for index, fence, is_alone in fences:
        if not opened and last_alone.get(fence, 0) > index:
            opened = fence
            start = index
        elif opened and is_alone and fence.startswith(opened):
            blocks[start] = index + 1
            opened = ""
    return blocks


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def _starts_inside_paragraph(lines: list[str], start: int, end: int) -> list[int]:
    """Where to divide a long paragraph. A table and an indented entry stay whole."""
    margin = min(map(_indent, lines[start:end]))
    has_table = any(map(_TABLE_RULE.match, lines[start:end]))
    starts = []
    length = 0
    for index in range(start + 1, end):
        previous, line = lines[index - 1], lines[index]
        length += len(previous)
        if length < _RUN_CHARACTERS or max(_indent(previous), _indent(line)) > margin:
            continue
        is_row = has_table and ("|" in line or _TABLE_RULE.match(line))
        if not (is_row or line.startswith("|")):
            starts.append(index)
            length = 0
    return starts
