"""Give back a blob, or the part of it that is asked for."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from lcc._core.errors import InputError
from lcc._core.stubs import parse_stub
from lcc._core.text import decode, encode, split_lines

if TYPE_CHECKING:
    from lcc._stash.store import Store

_LONGEST_STUB_BYTES = 200
_HUGE_LINE = 2000
_WINDOWS = 10
_WINDOW_MARGIN = 200


def as_text(data: bytes) -> str | None:
    """The text of a blob, or `None` for an image or another binary file."""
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


def _parse_run(run: str, line_count: int) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,12})(?:([-–])(\d{0,12}))?", run.strip())
    if not found:
        raise InputError(f"'{run[:40]}' is not a range of lines; write 40-120, 40- or 40")
    first = int(found[1])
    if not found[2]:
        last = first
    elif found[3]:
        last = min(int(found[3]), line_count)
    else:
        last = line_count
    if not 1 <= first <= last <= line_count:
        raise InputError(f"there are no lines {run}: this blob has lines 1-{line_count}")
    return first, last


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
    if text is None:
        raise InputError(f"{blob_id} is an image or another binary file, which has no lines")
    return encode(excerpt_of(text, wanted))


def excerpt_of(text: str, wanted: Excerpt) -> str:
    """A run of a text's lines, or those that match with their numbers."""
    chosen = split_lines(text)
    first = 1
    if wanted.lines:
        first, last = _parse_run(wanted.lines, len(chosen))
        chosen = chosen[first - 1 : last]
    if wanted.grep:
        chosen = _matching(chosen, first, wanted)
    return "".join(chosen)


def _matching(lines: list[str], first: int, wanted: Excerpt) -> list[str]:
    """The lines as `grep -n -C` shows them, but of a huge one only what is around its matches."""
    from lcc._core.patterns import Pattern

    if wanted.context < 0:
        raise InputError(f"context is {wanted.context}; it cannot be negative")
    pattern = Pattern(wanted.grep)
    spans = {}
    for index, line in enumerate(lines):
        found = pattern.spans_in(line.rstrip("\r\n"), _WINDOWS if len(line) > _HUGE_LINE else 1)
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
