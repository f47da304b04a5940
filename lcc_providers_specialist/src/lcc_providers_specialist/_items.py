"""Divide a request's candidates into runs, and find the items in each.

An item is a value or a long line that no protected block contains, so a pass could lose it. The
model makes one prediction for each item.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from lcc.plugin import Block, Lines, Request, find_lines, find_values, split_runs

_RUN_CHARACTERS = 450

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class Run:
    block: Block
    lines: Lines | None
    text: str
    values: set[str]
    long_lines: set[str]
    """Its lines that an edit might quote, without line numbers and indentation."""


@dataclass(frozen=True, slots=True)
class Occurrences:
    """Which runs contain each item, as flat arrays that suit numpy's `reduceat`."""

    runs: Integers
    """The numbers of the runs with the first item, oldest first; then the second's, and so on."""
    starts: Integers
    """For each item, where its numbers start in `runs`."""
    counts: Integers
    """For each item, how many runs contain it."""


@dataclass(frozen=True, slots=True)
class ItemIndex:
    """A request's runs and items. The number of each is its place in its list."""

    runs: list[Run]
    items: list[str]
    """The values and then the lines, each sorted so that no result depends on a set's order."""
    value_count: int
    """How many of the items are values."""
    items_by_run: list[list[int]]
    """For each run, the numbers of its items."""
    occurrences: Occurrences
    last_said: dict[str, int]
    """For each value and long line that the user or the agent wrote, the last part with it."""


def index_items(request: Request) -> ItemIndex:
    """Return the request's runs, their items, and where each item occurs."""
    runs = []
    all_values: set[str] = set()
    all_lines: set[str] = set()
    for block in request.candidates:
        for lines, text in split_runs(block, _RUN_CHARACTERS):
            run = Run(block, lines, text, find_values(text), find_lines(text))
            runs.append(run)
            all_values |= run.values
            all_lines |= run.long_lines

    protected, last_said = _find_protected_and_said(request)
    values = sorted(all_values - protected)
    items = values + sorted(all_lines - protected - all_values)

    number_of = {item: number for number, item in enumerate(items)}
    items_by_run = []
    for run in runs:
        at_risk = (run.values | run.long_lines) - protected
        items_by_run.append([number_of[item] for item in at_risk])

    occurrences = _find_occurrences(items_by_run, len(items))
    return ItemIndex(runs, items, len(values), items_by_run, occurrences, last_said)


def _find_protected_and_said(request: Request) -> tuple[set[str], dict[str, int]]:
    """Return the values and long lines of protected blocks, and `ItemIndex.last_said`.

    One function finds both because most messages belong to both, and searching them is slow.
    """
    candidate_ids = {block.id for block in request.candidates}
    protected: set[str] = set()
    last_said: dict[str, int] = {}
    for block in _conversation(request.transcript.blocks):
        is_protected = block.id not in candidate_ids
        is_said = block.kind != "output" and block.role != "system"
        if not is_protected and not is_said:
            continue
        found = find_values(block.text) | find_lines(block.text)
        if is_protected:
            protected.update(found)
        if is_said:
            last_said.update(dict.fromkeys(found, block.part))
    return protected, last_said


def _conversation(blocks: Iterable[Block]) -> Iterable[Block]:
    """Yield the messages, inputs and outputs that the model is sent."""
    for block in blocks:
        if block.is_sent and block.kind in ("message", "input", "output"):
            yield block


def _find_occurrences(items_by_run: list[list[int]], item_count: int) -> Occurrences:
    """Turn the items of each run into the runs of each item."""
    # These two arrays have one entry for each pair of a run and an item in it.
    item_numbers = np.fromiter(chain.from_iterable(items_by_run), np.int64)
    sizes = np.fromiter(map(len, items_by_run), np.int64)
    run_numbers = np.repeat(np.arange(len(items_by_run)), sizes)

    by_item = np.argsort(item_numbers, kind="stable")
    counts = np.bincount(item_numbers, minlength=item_count)
    return Occurrences(runs=run_numbers[by_item], starts=np.cumsum(counts) - counts, counts=counts)
