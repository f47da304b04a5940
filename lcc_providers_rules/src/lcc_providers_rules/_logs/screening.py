"""Find the parts of a very long log that deserve to be judged line by line.

The log is read in pages, by operations that take no step of Python for each line. A page scores by
its *marks*, each the more the fewer pages have it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from math import sqrt
from string import ascii_lowercase, digits

from lcc.plugin import Block, Lines
from lcc_providers_rules._logs.goal import Goal

_MOST_LINES = 7000
_MOST_CHARACTERS = 1_200_000
"""A log of up to this size is judged line by line. Of a longer one, half as much is."""
_MOST_PAGES = 10_000
_LEAST_PAGE_LINES = 20
_LAST_PAGES = 6
_MOST_SHAPES = 50_000

_CUES = (
    *(b"error", b"error:", b"[error", b':"error', b"=error", b"fail", b"fatal", b"panic"),
    *(b"exception", b"traceback", b"critical", b"undefined", b"cannot", b"not found", b"denied"),
    *(b"refused", b"timed out", b"killed", b"segmentation", b"[31m", "✗".encode()),
)
_SERVER_ERRORS = ('" 50', 'status":50', 'status": 50', "status=50")
_VARIABLE_BYTES = ((digits + "abcdef").encode(), (digits + ascii_lowercase).encode())
"""Without these, lines of one template are alike: first without ids, and then without any word."""
_OF_A_NEW_SHAPE = 0.3
_OF_A_GOAL_WORD = 3.0

_Mark = tuple[int, bytes] | str
"""A cue in a line whose shape no later page has, or a word anywhere."""


def screen(block: Block, goal: Goal) -> tuple[list[Lines], list[Lines]]:
    """Return the runs to judge line by line, in order, and the others, least needed first."""
    line_count = len(block.line_starts) - 1
    if line_count <= _MOST_LINES and len(block.text) <= _MOST_CHARACTERS:
        return [(1, line_count)], []
    size = max(line_count // _MOST_PAGES, _LEAST_PAGE_LINES)
    pages = []
    for first in range(1, line_count + 1, size):
        pages.append((first, min(first + size - 1, line_count)))
    scores = _scores(block, pages, goal)
    best_first = sorted(range(len(pages)), key=lambda index: (scores[index], index), reverse=True)

    chosen: set[int] = set()
    characters = 0
    for index in [*range(len(pages))[-_LAST_PAGES:], *best_first]:
        if 2 * len(chosen) * size > _MOST_LINES or 2 * characters > _MOST_CHARACTERS:
            break
        for near in range(max(index - 1, 0), min(index + 2, len(pages))):
            if near not in chosen:
                chosen.add(near)
                characters += len(block.text_of(pages[near]))
    others = [pages[index] for index in reversed(best_first) if index not in chosen]
    return [pages[index] for index in sorted(chosen)], others


def _scores(block: Block, pages: list[Lines], goal: Goal) -> list[float]:
    seen: list[set[bytes]] = [set() for _ in _VARIABLE_BYTES]
    words = (*goal.words, *_SERVER_ERRORS)
    marks_of_pages = []
    pages_with: Counter[_Mark] = Counter()
    for lines in reversed(pages):
        page = block.text_of(lines).lower()
        marks: list[_Mark] = [word for word in words if word in page]
        marks += _marks_of_new_lines(page.encode(errors="replace"), seen)
        marks_of_pages.append(marks)
        pages_with.update(marks)

    scores = []
    for marks in reversed(marks_of_pages):
        score = 0.0
        for mark in marks:
            weight = _OF_A_GOAL_WORD if mark in goal.words else 1.0
            if not mark[-1]:
                weight = _OF_A_NEW_SHAPE
            score += weight / sqrt(pages_with[mark])
        scores.append(score)
    return scores


def _marks_of_new_lines(page: bytes, seen: list[set[bytes]]) -> Iterator[_Mark]:
    """Yield the marks of the lines whose shapes are not among the `seen`, and add them there."""
    line_end = b"\n" if b"\n" in page else b"\r"
    for level, variable in enumerate(_VARIABLE_BYTES):
        shapes = page.translate(None, variable).split(line_end)
        new_shapes = set(shapes) - seen[level]
        if not new_shapes:
            return
        new_lines = page
        if len(new_shapes) < len(shapes) - 1:
            line_of = dict(zip(shapes, page.split(line_end), strict=True))
            new_lines = b"\n".join(map(line_of.__getitem__, new_shapes))
        if len(seen[level]) > _MOST_SHAPES:
            seen[level].clear()
        seen[level] |= new_shapes
        yield level, b""
        for cue in filter(new_lines.__contains__, _CUES):
            yield level, cue
