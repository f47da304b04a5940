"""The features of the words inside an item. `retryLimit` has two such word parts."""

from __future__ import annotations

import re
from itertools import compress
from typing import NamedTuple

import numpy as np

from lcc_providers_specialist._features.common import Columns, CurrentWork, History
from lcc_providers_specialist._items import Floats, ItemIndex, new_numbering

_WORD_PART_OR_LINE_FEED = re.compile(
    r"[a-z][a-z][a-z]++|[A-Z](?:[a-z]{3,}+|[A-Z]{2,}+)|\n|[^\x00-\x7f\W][^\x00-\x7f\W]++"
)
"""Each branch opens with one character, by which the engine passes over it soonest."""
_ITEMS_AT_ONCE = 1000
"""The word parts of all items would take much memory as strings."""
_LINE_FEED = 0
"""The number of the line feed, which comes first in `_WordParts`."""


def _split(text: str) -> list[str]:
    """Return a text's word parts in lower case, and its line feeds."""
    return " ".join(_WORD_PART_OR_LINE_FEED.findall(text)).lower().split(" ")


class _Overlap(NamedTuple):
    """What each item's word parts have in common with one text."""

    share: Floats
    """The share of its word parts that the text has."""
    rarity: Floats
    """1 divided by the frequency of the rarest of those, or 0 if there is none."""


class _WordParts:
    """The word parts of all items, numbered. Every result has a number for each item.

    They are in one array, because a loop over the items would be slow. A line feed comes before
    each item's, so that an item without any still has a place. The frequency of a word part is
    how often it occurs in all items.
    """

    def __init__(self, items: list[str]) -> None:
        self._number_of = new_numbering()
        numbers = []
        for start in range(0, len(items), _ITEMS_AT_ONCE):
            parts = _split("\n" + "\n".join(items[start : start + _ITEMS_AT_ONCE]))
            numbers.append(np.fromiter(map(self._number_of.__getitem__, parts), np.int64))
        self._numbers = np.concatenate(numbers)
        self._starts = np.flatnonzero(self._numbers == _LINE_FEED)
        self._frequencies = np.bincount(self._numbers)
        self.counts: Floats = np.diff(self._starts, append=len(self._numbers)) - 1.0

    def _mean(self, by_number: Floats) -> Floats:
        """Return the mean over each item's word parts, given a figure for each word part."""
        sums = np.add.reduceat(by_number[self._numbers], self._starts)
        means: Floats = sums / np.maximum(self.counts, 1)
        return means

    def mean_frequency(self) -> Floats:
        frequencies = self._frequencies.astype(float)
        frequencies[_LINE_FEED] = 0
        return self._mean(frequencies)

    def lowest_frequency(self) -> Floats:
        return np.minimum.reduceat(self._frequencies[self._numbers], self._starts).astype(float)

    def overlap_with(self, text: str) -> _Overlap:
        in_text = np.zeros(len(self._number_of))
        shared_parts = self._number_of.keys() & _split(text)
        in_text[[self._number_of[part] for part in shared_parts]] = 1
        in_text[_LINE_FEED] = 0
        rarities = in_text / self._frequencies
        return _Overlap(
            share=self._mean(in_text),
            rarity=np.maximum.reduceat(rarities[self._numbers], self._starts),
        )


def word_part_columns(index: ItemIndex, history: History, work: CurrentWork) -> Columns:
    """Return how common each item's word parts are, and whether the current work uses them."""
    parts = _WordParts(index.items)
    goal = parts.overlap_with(work.goal)
    recent = parts.overlap_with(work.recent)
    latest = parts.overlap_with(work.latest)
    said = parts.overlap_with(
        "\n".join(compress(index.number_of, history.is_said & ~index.is_line))
    )
    return {
        # How many word parts it has.
        "word_parts": parts.counts,
        # Their mean frequency, divided by the number of items.
        "part_frequency": parts.mean_frequency() / len(index.items),
        # The frequency of the rarest, or the number of items if that is lower.
        "rarest_part": parts.lowest_frequency(),
        # Their overlap with each text of the current work.
        "parts_in_goal": goal.share,
        "rarest_part_in_goal": goal.rarity,
        "parts_in_recent": recent.share,
        "rarest_part_in_recent": recent.rarity,
        "parts_in_latest": latest.share,
        "rarest_part_in_latest": latest.rarity,
        # Their overlap with all the values that the user or the agent wrote.
        "parts_in_said": said.share,
        "rarest_part_in_said": said.rarity,
    }
