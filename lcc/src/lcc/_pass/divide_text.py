"""Divide a plain text finely enough for the room that a pass leaves it."""

from __future__ import annotations

import re
from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, compress, count
from operator import sub
from typing import TYPE_CHECKING

from lcc._core.coverage import PARTIAL_STUB_TOKENS
from lcc._core.logs import TIME
from lcc._core.text import line_end_of
from lcc._core.text_kinds import is_log
from lcc._core.tokens.estimate import estimate_tokens

if TYPE_CHECKING:
    from lcc._core.model import Block, Lines
    from lcc._core.patterns import Pattern
    from lcc._plugins.settings import Settings

_LEAST_ROOM_OF_A_SHARE = 1000
"""A share is no hard limit, so a run of up to so many tokens is never split for it."""
_SHORTEST_RUN = 60
_USUAL_RUN = 500
_LONGEST_LINE = 2000
_MOST_RUNS = 10_000
_MOST_LINE_PARTS = 200_000
_BREAKS = (". ", "。", " ", ",")
"""After which of these a long line is best divided."""
_ENTRY_ENDS = (r"\r\r*(?![\r\n])", r"\\n(?![\r\n])", rf" (?<!-\d\d )(?={TIME})")
"""What a long line may have in place of line ends: the returns of a progress bar, the escapes of a
quoted log, or only the space before each entry's time."""


def divide(block: Block, size: int, settings: Settings) -> Block:
    """Return the block as providers see it, with no line or segment that is larger than the room.

    `size` is its tokens. Under a small ceiling, a character is taken to cost a token.
    """
    room = max(round(size * (1 - settings.reduce)), _LEAST_ROOM_OF_A_SHARE)
    if settings.max_tokens:
        room = max(settings.max_tokens - 2 * PARTIAL_STUB_TOKENS, _SHORTEST_RUN)
    run_size = max(min(room // 2, _USUAL_RUN), _SHORTEST_RUN)
    whole_lines = _line_starts(block.text)
    longest_line = min(max(room, 2 * run_size), _LONGEST_LINE)
    starts = _with_breaks(block.text, whole_lines, longest_line, run_size)
    divided = replace(block, line_starts=starts)

    segments: list[Lines] = []
    for first_whole, last_whole in block.segments or [(1, len(whole_lines) - 1)]:
        first = bisect_left(starts, whole_lines[first_whole - 1]) + 1
        last = bisect_left(starts, whole_lines[last_whole])
        if block.segments and estimate_tokens(divided.text_of((first, last))) <= room:
            segments.append((first, last))
        else:
            segments += _runs(starts, (first, last), max(run_size, len(block.text) // _MOST_RUNS))
    return replace(divided, segments=tuple(segments))


def _line_starts(text: str) -> array[int]:
    """The offset of each line, and then that of the text's end."""
    starts = array("I", [0])
    starts.extend(map(re.Match.end, re.finditer(line_end_of(text), text)))
    if starts[-1] < len(text):
        starts.append(len(text))
    return starts


def _with_breaks(text: str, line_starts: array[int], longest: int, size: int) -> array[int]:
    """Add the offsets that divide each line of over `longest` characters in parts of `size`."""
    size = max(size, len(text) // _MOST_LINE_PARTS)
    starts = array("I")
    copied = 0
    is_long = map(longest.__lt__, map(sub, line_starts[1:], line_starts))
    for line in compress(count(1), is_long):
        starts += line_starts[copied:line]
        starts.extend(_breaks(text, line_starts[line - 1], line_starts[line], size))
        copied = line
    return starts + line_starts[copied:]


def _breaks(text: str, start: int, end: int, size: int) -> Iterator[int]:
    for stop in chain(_entry_ends(text, start, end), [end]):
        while stop - start > size + len("\r\r\n"):
            start = _break_between_words(text, start, size)
            yield start
        if stop < end:
            yield stop
        start = stop


def _entry_ends(text: str, start: int, end: int) -> Iterator[int]:
    for pattern in map(re.compile, _ENTRY_ENDS):
        if pattern.search(text, start, end):
            return map(re.Match.end, pattern.finditer(text, start, end))
    return iter(())


def _break_between_words(text: str, start: int, size: int) -> int:
    for mark in _BREAKS:
        offset = text.rfind(mark, start + size // 2, start + size)
        if offset >= 0:
            return offset + len(mark)
    return start + size


def _runs(starts: Sequence[int], lines: Lines, size: int) -> Iterator[Lines]:
    """Divide lines into runs of about `size` characters."""
    first, last = lines
    while first <= last:
        end = bisect_left(starts, starts[first - 1] + size * 3 // 4, first, last)
        yield first, end
        first = end + 1


def apart_from_matches(block: Block, patterns: Sequence[Pattern]) -> Block | None:
    """Return a divided text without the segments that match. Of a log, without such lines."""

    def matches(lines: Lines) -> bool:
        text = block.text_of(lines)
        return any(pattern.found_in(text) for pattern in patterns)

    by_lines = is_log(block.text)
    free: list[Lines] = []
    for first, last in block.segments:
        if not matches((first, last)):
            free.append((first, last))
        elif by_lines:
            others = [(line, line) for line in range(first, last + 1) if not matches((line, line))]
            if len(others) <= last - first:  # otherwise the match spans lines
                free += others
    return replace(block, segments=tuple(free)) if free else None
