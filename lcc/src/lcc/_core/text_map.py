"""Convert between offsets in a text and its lines and columns, without dividing the text."""

from __future__ import annotations

from bisect import bisect_left
from typing import TYPE_CHECKING

from lcc._core.spans import Span
from lcc._core.text import line_end_of

if TYPE_CHECKING:
    from lcc._core.model import Lines

Columns = tuple[int, int]
"""The first character of a run's first line, and the last of its last. They count from 1, and 0
stands for the line's own start or end."""

_PAGE = 4096


def _size_of(text: str) -> int:
    if text.isascii():
        return len(text)
    return len(text.encode(errors="replace"))  # a stray byte stays one byte


class TextMap:
    def __init__(self, text: str) -> None:
        self.text = text
        self._line_end = line_end_of(text)
        self._ends_before = [0]
        """For each page of the text, how many lines end before it."""
        self._bytes_before = [0]
        for start in range(0, len(text), _PAGE):
            page = text[start : start + _PAGE]
            self._ends_before.append(self._ends_before[-1] + page.count(self._line_end))
            self._bytes_before.append(self._bytes_before[-1] + _size_of(page))
        self.line_count = self._line_at(len(text) - 1) if text else 0

    def _line_at(self, offset: int) -> int:
        page = offset // _PAGE
        return 1 + self._ends_before[page] + self.text.count(self._line_end, page * _PAGE, offset)

    def _start_of(self, line: int) -> int:
        if line > self.line_count:
            return len(self.text)
        page = max(bisect_left(self._ends_before, line - 1) - 1, 0)
        offset = page * _PAGE
        for _ in range(line - 1 - self._ends_before[page]):
            offset = self.text.index(self._line_end, offset) + 1
        return offset

    def _bytes_up_to(self, offset: int) -> int:
        page = offset // _PAGE
        return self._bytes_before[page] + _size_of(self.text[page * _PAGE : offset])

    def size_of(self, span: Span) -> int:
        """Return how many bytes a part of the text has."""
        return self._bytes_up_to(span[1]) - self._bytes_up_to(span[0])

    def place_of(self, span: Span) -> tuple[Lines, Columns]:
        """Return where a part of the text lies."""
        start, end = span
        first = self._line_at(start)
        last = self._line_at(end - 1)
        first_column = 0
        last_column = 0
        if start > self._start_of(first):
            first_column = start - self._start_of(first) + 1
        if end < self._start_of(last + 1):
            last_column = end - self._start_of(last)
        return (first, last), (first_column, last_column)

    def span_of(self, lines: Lines, columns: Columns) -> Span | None:
        """Return the offsets of a place, or `None` if the text has nothing there."""
        first, last = lines
        first_column, last_column = columns
        if not 1 <= first <= last <= self.line_count:
            return None
        start = self._start_of(first) + max(first_column - 1, 0)
        end = self._start_of(last + 1)
        if last_column:
            end = min(self._start_of(last) + last_column, end)
        return (start, end) if start < end else None
