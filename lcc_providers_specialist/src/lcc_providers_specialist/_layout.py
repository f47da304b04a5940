"""A request taken apart: runs of lines, and the values and lines that only they hold."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from lcc.plugin import Block, Lines, Request, find_lines, find_values, split_runs

RUN_CHARACTERS = 450

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class Run:
    block: Block
    lines: Lines | None
    text: str
    values: set[str]
    quotes: set[str]
    """Its lines, as an edit would quote them."""


class Layout:
    """Items are numbered in sorted order, values first, so that no set's order shows through."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.runs = [
            Run(block, lines, text, find_values(text), find_lines(text))
            for block in request.candidates
            for lines, text in split_runs(block, RUN_CHARACTERS)
        ]
        leaving = {block.id for block in request.candidates}
        self.last_said: dict[str, int] = {}
        """For what the user or the agent wrote, the part in which they last wrote it."""
        safe: set[str] = set()
        for block in request.transcript.blocks:
            if block.kind not in ("message", "input", "output") or not block.is_sent:
                continue
            written = block.kind != "output" and block.role != "system"
            if written or block.id not in leaving:
                found = find_values(block.text) | find_lines(block.text)
                self.last_said |= dict.fromkeys(found if written else (), block.part)
                safe.update(() if block.id in leaving else found)
        values = sorted(set().union(*(run.values for run in self.runs)) - safe)
        quotes = sorted(set().union(*(run.quotes for run in self.runs)) - safe - set(values))
        self.items, self.value_count = values + quotes, len(values)
        number_of = {item: number for number, item in enumerate(self.items)}
        self.held = [
            list(map(number_of.__getitem__, (run.values | run.quotes) - safe)) for run in self.runs
        ]
        """For each run, its items."""
        items = np.fromiter(chain.from_iterable(self.held), np.int64)
        order = np.argsort(items, kind="stable")
        sizes = np.array([len(held) for held in self.held], np.int64)
        self.holders: Integers = np.repeat(np.arange(len(sizes)), sizes)[order]
        """The runs that hold each item, item by item, oldest first."""
        self.counts: Integers = np.bincount(items, minlength=len(self.items))
        self.starts: Integers = np.cumsum(self.counts) - self.counts
