"""Give back a blob, or the part of it that is asked for."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from lcc._core.errors import InputError
from lcc._core.stubs import parse_stub
from lcc._core.text import decode, encode, split_lines

if TYPE_CHECKING:
    from lcc._stash.store import Store

_LONGEST_STUB_BYTES = 200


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


def recall(store: Store, blob_id: str, lines: str = "", grep: str = "") -> bytes:
    """A blob's exact bytes, a run of its `lines`, or those that match `grep` with their numbers."""
    data = follow_foreign_stubs(store, store.read(blob_id))
    if not (lines or grep):
        return data
    text = as_text(data)
    if text is None:
        raise InputError(f"{blob_id} is an image or another binary file, which has no lines")
    chosen = split_lines(text)
    first = 1
    if lines:
        first, last = _parse_run(lines, len(chosen))
        chosen = chosen[first - 1 : last]
    if grep:
        chosen = _matching(chosen, first, grep)
    return encode("".join(chosen))


def _matching(lines: list[str], first: int, expression: str) -> list[str]:
    from lcc._core.patterns import Pattern

    pattern = Pattern(expression)
    matching = []
    for number, line in enumerate(lines, first):
        if pattern.found_in(line.rstrip("\r\n")):
            matching.append(f"{number}:{line}")
    return matching
