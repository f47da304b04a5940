"""What several groups of features share."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lcc.plugin import Block, Request
from lcc_providers_specialist._items import Floats, Integers, ItemIndex, Source

Numbers = NDArray[Any]
Columns = dict[str, Numbers]
"""Features by name, in the model's order. Each has a number for every run, or for every item."""

NEVER = 9999
"""The age of what has not happened. Ages are in calls, and stop here."""

_RECENT_PARTS = 40
_LATEST_PARTS = 8
_CHARACTERS_PER_BLOCK = 3000


def total(groups: Integers, numbers: Numbers, count: int) -> Floats:
    """Return the sum of the numbers in each of `count` groups."""
    return np.bincount(groups, numbers, count).astype(float)


def least(groups: Integers, numbers: Numbers, count: int, default: float = NEVER) -> Floats:
    """Return the least of the numbers in each of `count` groups, or `default` if that is less."""
    found = np.full(count, default, float)
    np.minimum.at(found, groups, numbers.astype(float))
    return found


def most(groups: Integers, numbers: Numbers, count: int) -> Floats:
    """Return the largest of the numbers in each of `count` groups, or 0 if that is more."""
    found = np.zeros(count)
    np.maximum.at(found, groups, numbers.astype(float))
    return found


def is_prompt(block: Block) -> bool:
    return block.kind == "message" and block.role == "user" and not block.bulk


class History:
    """When each run was written, and when each string last occurred.

    A string is "seen" in any run, "said" in a message or an input, and "told" in a message.
    """

    def __init__(self, request: Request, index: ItemIndex) -> None:
        self.call_openings: list[Block] = []
        """The first input of each call, with those that have folded."""
        calls_so_far = []
        for block in request.transcript.blocks:
            is_same_call = self.call_openings and self.call_openings[-1].part == block.part
            if block.call and block.kind == "input" and not is_same_call:
                self.call_openings.append(block)
            calls_so_far.append(len(self.call_openings))
        ages = np.minimum(len(self.call_openings) - np.array(calls_so_far), NEVER)
        self.block_ages: list[int] = ages.tolist()
        self.run_blocks = np.array([run.block.id for run in index.runs])
        self.run_ages = ages[self.run_blocks]
        self.sources = np.array([run.source for run in index.runs])

        self._index = index
        self.seen_ages = self._ages_from(Source.READ)
        self.said_ages = self._ages_from(Source.NEW_TEXT)
        self.told_ages = self._ages_from(Source.MESSAGE)
        self.is_said = self.said_ages < NEVER
        self.is_told = self.told_ages < NEVER

    def _ages_from(self, first_source: Source) -> Floats:
        """Return the age of each string in the runs of this source and of those after it."""
        pairs = self._index.pairs
        runs, strings = pairs.where(self.sources[pairs.runs] >= first_source)
        return least(strings, self.run_ages[runs], len(self._index.number_of))

    def ages_of(self, string: str) -> tuple[float, float, float]:
        """Return how long ago a string was last seen, said and told."""
        number = self._index.number_of.get(string)
        if number is None:
            return NEVER, NEVER, NEVER
        return self.seen_ages[number], self.said_ages[number], self.told_ages[number]


class CurrentWork(NamedTuple):
    """Three texts that say what the work is about. Features compare runs and items with them."""

    goal: str
    recent: str
    """What the user and the agent wrote in the last 40 parts."""
    latest: str
    """What they wrote in the last 8 parts."""


def find_current_work(request: Request) -> CurrentWork:
    return CurrentWork(
        goal=request.goal,
        recent=_written_in_last(request, _RECENT_PARTS),
        latest=_written_in_last(request, _LATEST_PARTS),
    )


def _written_in_last(request: Request, parts: int) -> str:
    """Return the start of each message and input in the last so many parts."""
    blocks = request.transcript.blocks
    since = blocks[-1].part - parts
    texts = []
    for block in blocks:
        if block.part > since and block.kind in ("message", "input") and block.role != "system":
            texts.append(block.text[:_CHARACTERS_PER_BLOCK])
    return "\n".join(texts)
