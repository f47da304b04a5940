"""Give back a blob, or the part of it that is asked for."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from lcc._core.errors import InputError
from lcc._core.spans import Span
from lcc._core.stubs import parse_stub
from lcc._core.text import decode, encode, line_end_of, split_lines, without_colours
from lcc._core.text_files import looks_binary, text_blob, text_of_blob, without_stray_bytes
from lcc._core.text_map import TextMap

if TYPE_CHECKING:
    from lcc._stash.store import Store

_LONGEST_STUB_BYTES = 200
_PLACE = r"(\d{1,12})(?::(\d{1,12}))?"
"""A line, and perhaps a column."""
_HUGE_LINE = 2000
_WINDOWS = 10
_WINDOW_MARGIN = 200


def as_text(data: bytes) -> str | None:
    """The text of a blob, or `None` if it is not UTF-8."""
    try:
        return decode(data)
    except UnicodeDecodeError:
        return None


def follow_foreign_stubs(store: Store, data: bytes) -> bytes:
    """The blob at the end of a chain. local-context-compiler stashes its own stubs again."""
    while len(data) < _LONGEST_STUB_BYTES:
        stub = parse_stub(data.decode(errors="replace"))
        if not (stub and stub.foreign):
            break
        data = store.read(stub.id)
    return data


def readable_text(data: bytes) -> str | None:
    """The text of a blob as it is shown and searched, or `None` for a binary file."""
    text = as_text(data)
    if text is None:
        text = _text_with_stray_bytes(data)
        return text and without_stray_bytes(text)
    return text


def _text_with_stray_bytes(data: bytes) -> str | None:
    text = text_of_blob(data)
    return None if looks_binary(text) else text


def _parse_run(run: str, text: TextMap) -> tuple[int, Span]:
    """Return the number of the first of these lines, and their offsets."""
    found = re.fullmatch(rf"{_PLACE}(?:([-–])(?:{_PLACE})?)?", run.strip())
    if not found:
        raise InputError(f"'{run[:40]}' is not a range of lines; write 40-120, 40- or 40")
    first, first_column, dash, last, last_column = found.groups(default="")
    if not dash:
        last = first
    lines = (int(first), min(int(last or text.line_count), text.line_count))
    span = text.span_of(lines, (int(first_column or 0), int(last_column or 0)))
    if span is None:
        raise InputError(f"there are no lines {run}: this blob has lines 1-{text.line_count}")
    return lines[0], span


class Excerpt(NamedTuple):
    """Which part of a text is asked for."""

    lines: str = ""
    grep: str = ""
    context: int = 0
    """How many lines to show before and after each that matches."""


def recall(store: Store, blob_id: str, wanted: Excerpt) -> bytes:
    """A blob's exact bytes, or the part of it that is wanted."""
    data = follow_foreign_stubs(store, store.read(blob_id))
    if not (wanted.lines or wanted.grep):
        return data
    text = as_text(data)
    if text is not None:
        return encode(excerpt_of(text, wanted))
    text = _text_with_stray_bytes(data)
    if text is None:
        raise InputError(f"{blob_id} is an image or another binary file, which has no lines")
    return text_blob(excerpt_of(text, wanted))


def excerpt_of(text: str, wanted: Excerpt) -> str:
    """A run of a text's lines, or those that match with their numbers."""
    line_end = line_end_of(text)
    first = 1
    if wanted.lines:
        first, (start, end) = _parse_run(wanted.lines, TextMap(text))
        text = text[start:end]
    if wanted.grep:
        return "".join(_matching(split_lines(text.replace(line_end, "\n")), first, wanted))
    return text


def _matching(lines: list[str], first: int, wanted: Excerpt) -> list[str]:
    """The lines as `grep -n -C` shows them, but of a huge one only what is around its matches."""
    from lcc._core.patterns import Pattern

    if wanted.context < 0:
        raise InputError(f"context is {wanted.context}; it cannot be negative")
    pattern = Pattern(wanted.grep)
    spans = {}
    for index, line in enumerate(lines):
        bare = without_stray_bytes(line.rstrip("\r\n"))
        found = pattern.spans_in(bare, _WINDOWS if len(line) > _HUGE_LINE else 1)
        if not found and "\x1b" in bare:
            found = pattern.spans_in(without_colours(bare), 1)
        if found:
            spans[index] = found
    shown: list[str] = []
    done = 0
    for index in spans:
        start = max(index - wanted.context, done)
        if wanted.context and shown and start > done:
            shown.append("--\n")
        done = min(index + wanted.context + 1, len(lines))
        for near in range(start, done):
            mark = ":" if near in spans else "-"
            shown.append(f"{first + near}{mark}{_windows(lines[near], spans.get(near, [(0, 0)]))}")
    return shown


def _windows(line: str, spans: list[tuple[int, int]]) -> str:
    if len(line) <= _HUGE_LINE:
        return line
    shown = ""
    done = 0
    for match_start, match_end in spans:
        start = max(match_start - _WINDOW_MARGIN, done)
        if start > done:
            shown += "…"
        done = max(min(match_end, match_start + _HUGE_LINE) + _WINDOW_MARGIN, done)
        shown += line[start:done]
    return shown if done >= len(line) else f"{shown}…\n"
