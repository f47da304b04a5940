"""Find the lines of an instruction that a later version of it repeats."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import groupby, pairwise
from typing import TYPE_CHECKING

from lcc._core.stubs import note_id, parse_stub
from lcc._core.text import split_lines

if TYPE_CHECKING:
    from lcc._core.model import Block, Lines

_SHORTEST_RUN_CHARACTERS = 400
_HEADING_MARKS = ("#", "<")

_Neighbours = set[tuple[str, str]]


def repeated_runs(
    blocks: Sequence[Block], may_trim: Callable[[Block], bool]
) -> dict[int, list[Lines]]:
    """Return, by block id, the long runs that later instructions have too.

    What only the older version says is in no run, so every rule is still in the context.
    """
    runs_of = {}
    later: _Neighbours = set()
    for block in reversed(blocks):
        if not _is_instruction(block):
            continue
        lines = [line.rstrip("\r\n") for line in split_lines(block.text)]
        if later and block.body and may_trim(block):
            runs = _long_runs(lines, _lines_that_stay(lines, later))
            if runs:
                runs_of[block.id] = runs
        later.update(pairwise(lines))
    return runs_of


def _is_instruction(block: Block) -> bool:
    is_injected = block.role == "system" and block.kind == "message" and not block.bulk
    return is_injected and block.is_sent and not note_id(block.text)


def _lines_that_stay(lines: list[str], later: _Neighbours) -> set[int]:
    """The indexes of the lines that differ, with the heading and the paragraph's opening of each.

    A line counts as repeated only beside the same neighbour, since alone it may mean another thing.
    """
    repeated: set[int] = set()
    for index, pair in enumerate(pairwise(lines)):
        if pair in later:
            repeated.update((index, index + 1))
    staying: set[int] = set()
    heading = 0
    opening = 0
    for index, line in enumerate(lines):
        if line.startswith(_HEADING_MARKS):
            heading = index
        if not line.strip():
            opening = index + 1
        elif index not in repeated and not parse_stub(line):
            staying.update((heading, opening, index))
    return staying


def _long_runs(lines: list[str], staying: set[int]) -> list[Lines]:
    runs = []
    for stays, members in groupby(range(len(lines)), key=staying.__contains__):
        indexes = list(members)
        if not stays and sum(len(lines[index]) for index in indexes) >= _SHORTEST_RUN_CHARACTERS:
            runs.append((indexes[0] + 1, indexes[-1] + 1))
    return runs
