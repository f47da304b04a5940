"""Divide a transcript into runs, and find the values and long lines in each.

An item is a value or a long line that no protected block contains, so a pass could lose it. The
model makes one prediction for each item.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lcc.plugin import Block, Lines, Request, find_lines, find_values, split_candidates

_RUN_CHARACTERS = 450
_QUOTE_CHARACTERS = 150
"""A gap between two quotes costs much less than a stub, so the runs of inputs are shorter."""

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]


class Source(IntEnum):
    """Where a run comes from. A model depends on these numbers."""

    READ = 0
    SEARCH = 1
    SHELL = 2
    OTHER = 3
    """Any other output, or what the client injects."""
    NEW_TEXT = 4
    """An input of an edit, apart from the text that it replaces."""
    OLD_TEXT = 5
    COMMAND = 6
    """Any other input."""
    TARGET = 7
    """The path or command of a call that has folded. The model may no longer see it."""
    MESSAGE = 8


_SOURCE_OF_OUTPUT = {"read": Source.READ, "search": Source.SEARCH, "shell": Source.SHELL}


class Run(NamedTuple):
    """Some lines of a candidate, or a whole protected block."""

    block: Block
    lines: Lines | None
    text: str
    source: Source
    is_candidate: bool


class Pairs(NamedTuple):
    """Flat arrays with an entry for each string in each run, in the order of the runs."""

    runs: Integers
    strings: Integers

    @staticmethod
    def of(strings: list[int], counts: list[int]) -> Pairs:
        """Make the pairs from all runs' strings in order, and how many each run has."""
        return Pairs(np.repeat(np.arange(len(counts)), counts), np.array(strings, np.int64))

    def where(self, chosen: Flags) -> Pairs:
        return Pairs(self.runs[chosen], self.strings[chosen])


class ItemIndex(NamedTuple):
    """A request's runs and strings. A string is any value or long line. The items come first."""

    runs: list[Run]
    """Oldest first."""
    items: list[str]
    """The values and then the lines, each sorted so that no result depends on a set's order."""
    value_count: int
    """How many of the items are values."""
    number_of: dict[str, int]
    """The number of each string. An item's is its place in `items`."""
    is_line: Flags
    """For each string, whether it is a long line."""
    pairs: Pairs

    @property
    def item_pairs(self) -> Pairs:
        return self.pairs.where(self.pairs.strings < len(self.items))

    def items_by_run(self) -> list[list[int]]:
        """Return, for each run, the numbers of its items."""
        runs, items = self.item_pairs
        numbers = items.tolist()
        ends = np.cumsum(np.bincount(runs, minlength=len(self.runs))).tolist()
        return [numbers[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def new_numbering() -> defaultdict[str, int]:
    """Return a table that gives each string the next number when it is first looked up."""
    return defaultdict(count().__next__)


def index_items(request: Request) -> ItemIndex:
    """Return the request's runs, their strings, and where each string occurs."""
    runs = list(_runs_of(request))
    found, pairs, is_value = _find_strings(runs)

    def is_in(chosen_runs: list[bool]) -> Flags:
        flags = np.zeros(len(found), bool)
        flags[pairs.strings[np.array(chosen_runs, bool)[pairs.runs]]] = True
        return flags

    is_protected = is_in([not run.is_candidate and run.source != Source.TARGET for run in runs])
    at_risk = is_in([run.is_candidate for run in runs]) & ~is_protected

    def in_order_of_text(chosen: Flags) -> list[int]:
        return sorted(np.flatnonzero(chosen).tolist(), key=found.__getitem__)

    values = in_order_of_text(at_risk & is_value)
    lines = in_order_of_text(at_risk & ~is_value)
    order = values + lines + np.flatnonzero(~at_risk).tolist()
    strings = list(map(found.__getitem__, order))
    new_numbers = np.argsort(np.array(order, np.int64))
    return ItemIndex(
        runs,
        items=strings[: len(values) + len(lines)],
        value_count=len(values),
        number_of=dict(zip(strings, range(len(strings)), strict=True)),
        is_line=~is_value[order],
        pairs=Pairs(pairs.runs, new_numbers[pairs.strings]),
    )


def _find_strings(runs: list[Run]) -> tuple[list[str], Pairs, Flags]:
    """Return the runs' strings as they are first met, their places, and which are values."""
    number_of = new_numbering()
    numbers: list[int] = []
    of_values: list[int] = []
    sizes = []
    for run in runs:
        values = find_values(run.text)
        lines = find_lines(run.text) - values
        value_numbers = list(map(number_of.__getitem__, values))
        of_values += value_numbers
        numbers += value_numbers
        numbers += map(number_of.__getitem__, lines)
        sizes.append(len(values) + len(lines))
    is_value = np.zeros(len(number_of), bool)
    is_value[of_values] = True
    return list(number_of), Pairs.of(numbers, sizes), is_value


def _runs_of(request: Request) -> Iterator[Run]:
    """Yield the runs of the candidates, and of the other messages, calls and results."""
    runs_of_candidate: dict[int, list[Run]] = {}
    for block, lines, text in split_candidates(request, _RUN_CHARACTERS, _QUOTE_CHARACTERS):
        run = Run(block, lines, text, _source_of(block, lines), is_candidate=True)
        runs_of_candidate.setdefault(block.id, []).append(run)

    previous_part = None
    for block in request.transcript.blocks:
        if block.folded and block.call and block.kind == "input" and block.part != previous_part:
            yield Run(block, None, block.call.target, Source.TARGET, is_candidate=False)
        previous_part = block.part
        if block.id in runs_of_candidate:
            yield from runs_of_candidate[block.id]
        elif block.is_sent and block.kind in ("message", "input", "output"):
            yield Run(block, None, block.text, _source_of(block, None), is_candidate=False)


def _source_of(block: Block, lines: Lines | None) -> Source:
    if block.call is None:
        is_injected = block.bulk or block.role == "system"
        return Source.OTHER if is_injected else Source.MESSAGE
    if block.kind == "output":
        return _SOURCE_OF_OUTPUT.get(block.call.kind, Source.OTHER)
    if block.call.kind != "edit":
        return Source.COMMAND
    # Clients call it `old_string`, `old_str`, `oldText` and so on.
    if _argument_at(block, lines[0] if lines else 1).startswith("old"):
        return Source.OLD_TEXT
    return Source.NEW_TEXT


def _argument_at(block: Block, line: int) -> str:
    """Return the name of the argument that a line of an input belongs to."""
    for argument in block.arguments:
        line -= argument.line_count
        if line <= 0:
            return argument.name
    return ""
