"""The features of a run: how much of it was said again, where it is, and what it is about."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from lcc.plugin import find_words
from lcc_providers_specialist._features.blocks import BlockFeatures
from lcc_providers_specialist._features.common import NEVER, RECENT_PARTS, Columns, CurrentWork
from lcc_providers_specialist._items import Floats, ItemIndex, Run


class _SaidFeatures(NamedTuple):
    """Each field is a feature. "Said" means written by the user or the agent, at any time."""

    values: int
    """How many different values the run has."""
    values_said: float
    """The share of those that were said."""
    values_said_lately: int
    """How many of them were said in the last 40 parts."""
    value_age: int
    """How many parts ago one of them was last said."""
    quotes_said: float
    """The share of its long lines that were said."""


class _RunsByBlock:
    """Relates each run to the other runs of its block. Every result has a number for each run."""

    def __init__(self, runs: Sequence[Run]) -> None:
        run_block_ids = np.array([run.block.id for run in runs])
        block_ids, block_numbers = np.unique(run_block_ids, return_inverse=True)
        self.block_ids: list[int] = block_ids.tolist()
        self.block_numbers = block_numbers
        """For each run, the place of its block in `block_ids`."""
        self._run_counts = np.bincount(block_numbers)

    def depth(self) -> Floats:
        """Return how far down its block each run is, between 0 and 1."""
        first_run = np.searchsorted(self.block_numbers, self.block_numbers)
        runs_above = np.arange(len(self.block_numbers)) - first_run
        depth: Floats = (runs_above + 0.5) / self._run_counts[self.block_numbers]
        return depth

    def larger_neighbour(self, column: Floats) -> Floats:
        """Return the larger of the numbers of the runs before and after, within the block."""
        same_block = self.block_numbers[1:] == self.block_numbers[:-1]
        before = np.append(0, np.where(same_block, column[:-1], 0))
        after = np.append(np.where(same_block, column[1:], 0), 0)
        larger: Floats = np.maximum(before, after)
        return larger

    def mean(self, column: Floats) -> Floats:
        """Return the mean over the runs of each run's block."""
        means: Floats = np.bincount(self.block_numbers, weights=column) / self._run_counts
        return means[self.block_numbers]


def run_columns(
    index: ItemIndex, of_blocks: Mapping[int, BlockFeatures], work: CurrentWork, now: int
) -> Columns:
    """Return the features of each run, starting with its block's. `now` is the last part."""
    by_block = _RunsByBlock(index.runs)
    block_table = np.array([of_blocks[block_id] for block_id in by_block.block_ids], float)
    columns = _name_columns(BlockFeatures._fields, block_table[by_block.block_numbers])

    said = []
    first_lines = []
    for run in index.runs:
        said.append(_describe_said(run, index.last_said, now))
        first_lines.append(run.lines[0] if run.lines else 0)
    columns.update(_name_columns(_SaidFeatures._fields, np.array(said, float)))

    # The number of its first line, or 0 if it is a whole block.
    columns["first_line"] = np.array(first_lines, float)
    # How far down its block it is, between 0 and 1.
    columns["depth"] = by_block.depth()

    columns.update(_shared_word_columns(index.runs, work))
    columns.update(_surrounding_columns(columns, by_block))
    return columns


def _name_columns(names: Sequence[str], table: Floats) -> Columns:
    return dict(zip(names, table.T, strict=True))


def _describe_said(run: Run, last_said: Mapping[str, int], now: int) -> _SaidFeatures:
    ages = []
    said_lately = 0
    for value in run.values & last_said.keys():
        age = now - last_said[value]
        ages.append(age)
        if age < RECENT_PARTS:
            said_lately += 1
    lines_said = run.long_lines & last_said.keys()
    return _SaidFeatures(
        values=len(run.values),
        values_said=len(ages) / max(len(run.values), 1),
        values_said_lately=said_lately,
        value_age=min(ages, default=NEVER),
        quotes_said=len(lines_said) / max(len(run.long_lines), 1),
    )


class _WordMatch(NamedTuple):
    """How well each run matches the words of one text. A rare word counts for more."""

    of_all_words: Floats
    """As a share of what a run would score that had every word which any run has."""
    of_best_run: Floats
    """As a share of what the best run scores."""


def _shared_word_columns(runs: Sequence[Run], work: CurrentWork) -> Columns:
    """Return how well each run matches the goal, the recent work and the latest work."""
    goal_words = set(find_words(work.goal))
    recent_words = set(find_words(work.recent))
    latest_words = set(find_words(work.latest))
    any_words = goal_words | recent_words | latest_words
    words_by_run = [any_words.intersection(find_words(run.text)) for run in runs]
    run_counts = Counter(chain.from_iterable(words_by_run))

    goal = _match_words(goal_words, words_by_run, run_counts)
    recent = _match_words(recent_words, words_by_run, run_counts)
    latest = _match_words(latest_words, words_by_run, run_counts)
    return {
        "share_of_goal": goal.of_all_words,
        "words_of_goal": goal.of_best_run,
        "share_of_recent": recent.of_all_words,
        "words_of_recent": recent.of_best_run,
        "share_of_latest": latest.of_all_words,
        "words_of_latest": latest.of_best_run,
    }


def _match_words(
    wanted: set[str], words_by_run: Sequence[set[str]], run_counts: Counter[str]
) -> _WordMatch:
    """Score each run by the wanted words in it. `run_counts` is how many runs have each word."""
    # Whole numbers, so that the order of a set cannot change a sum.
    rarity = {}
    for word in wanted & run_counts.keys():
        rarity[word] = 10**6 // (run_counts[word] + 2)
    scores = []
    for words in words_by_run:
        scores.append(sum(map(rarity.__getitem__, words & wanted)))
    column = np.array(scores, float)
    return _WordMatch(
        of_all_words=column / max(sum(rarity.values()), 1),
        of_best_run=column / max(max(scores), 1),
    )


def _surrounding_columns(columns: Columns, by_block: _RunsByBlock) -> Columns:
    """Return four features again: for the better neighbour, and as the mean of the block."""
    return {
        "words_of_goal_beside": by_block.larger_neighbour(columns["words_of_goal"]),
        "words_of_goal_in_block": by_block.mean(columns["words_of_goal"]),
        "words_of_latest_beside": by_block.larger_neighbour(columns["words_of_latest"]),
        "words_of_latest_in_block": by_block.mean(columns["words_of_latest"]),
        "values_said_lately_beside": by_block.larger_neighbour(columns["values_said_lately"]),
        "values_said_lately_in_block": by_block.mean(columns["values_said_lately"]),
        "values_said_beside": by_block.larger_neighbour(columns["values_said"]),
        "values_said_in_block": by_block.mean(columns["values_said"]),
    }
