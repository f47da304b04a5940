"""The features of a run: how much of it came up again, where it is, and what it is about."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lcc.plugin import find_words
from lcc_providers_specialist._features.common import (
    Columns,
    CurrentWork,
    History,
    Numbers,
    least,
    total,
)
from lcc_providers_specialist._items import Floats, Integers, ItemIndex, Pairs, Run, Source

_SAID_LATELY_CALLS = 16
_SEEN_LATELY_CALLS = 10
_NEARBY_CALLS = 10
_FOR_NEIGHBOURS = ("words_of_latest", "values_seen_lately", "lines_shared")
_FOR_BLOCKS = (
    "words_of_goal",
    "words_of_latest",
    "values_said_later",
    "values_said_lately",
    "values_seen_lately",
    "value_heat",
    "lines_said_later",
    "lines_shared",
)


class _RunsByBlock:
    """Relates each run to the other runs of its block. Every result has a number for each run."""

    def __init__(self, run_blocks: Integers) -> None:
        self._blocks = run_blocks
        self.run_counts = np.bincount(run_blocks)[run_blocks]
        self.runs_above = np.arange(len(run_blocks)) - np.searchsorted(run_blocks, run_blocks)

    def larger_neighbour(self, column: Numbers) -> Floats:
        """Return the larger of the numbers of the runs before and after, within the block."""
        same_block = self._blocks[1:] == self._blocks[:-1]
        before = np.append(0, np.where(same_block, column[:-1], 0))
        after = np.append(np.where(same_block, column[1:], 0), 0)
        larger: Floats = np.maximum(before, after)
        return larger

    def mean(self, column: Numbers) -> Floats:
        """Return the mean over the runs of each run's block."""
        means: Floats = np.bincount(self._blocks, column)[self._blocks] / self.run_counts
        return means


def run_columns(
    index: ItemIndex, history: History, of_blocks: Columns, work: CurrentWork
) -> Columns:
    """Return the features of each run, starting with those of its block."""
    by_block = _RunsByBlock(history.run_blocks)
    line_lengths = [len(run.text) / (run.text.count("\n") + 1) for run in index.runs]
    columns = of_blocks | {
        "source": history.sources,
        "line_length": np.array(line_lengths),
        # Where it stands in its block: in runs, and as a share.
        "runs_above": by_block.runs_above,
        "runs_below": by_block.run_counts - by_block.runs_above - 1,
        "depth": (by_block.runs_above + 0.5) / by_block.run_counts,
    }
    columns.update(_value_columns(index, history))
    columns.update(_line_columns(index, history))
    columns.update(_topic_columns(index, history, of_blocks["prompts_since"].astype(int)))
    columns.update(_shared_word_columns(index.runs, work))
    for name in _FOR_NEIGHBOURS:
        columns[f"{name}_beside"] = by_block.larger_neighbour(columns[name])
    for name in _FOR_BLOCKS:
        columns[f"{name}_in_block"] = by_block.mean(columns[name])
    return columns


def _value_columns(index: ItemIndex, history: History) -> Columns:
    """Return what became of each run's values. "Later" is after the run."""
    runs, values = index.pairs.where(~index.is_line[index.pairs.strings])
    count = len(index.runs)
    value_counts = np.bincount(runs, minlength=count)
    said_ages = history.said_ages[values]
    seen_ages = history.seen_ages[values]
    said_later = said_ages < history.run_ages[runs]
    seen_later = seen_ages < history.run_ages[runs]
    # Whole numbers, so that the order of a set cannot change a sum.
    heats = 10**6 // ((said_ages + 5) * np.sqrt(np.bincount(values)[values]))

    def share(flags: Numbers) -> Floats:
        shares: Floats = total(runs, flags, count) / np.maximum(value_counts, 1)
        return shares

    return {
        "values": value_counts,
        "values_said": share(history.is_said[values]),
        "values_told": share(history.is_told[values]),
        "values_said_later": share(said_later),
        "values_seen_later": share(seen_later),
        "values_seen_lately": share(seen_later & (seen_ages < _SEEN_LATELY_CALLS)),
        "values_said_lately": total(runs, said_later & (said_ages < _SAID_LATELY_CALLS), count),
        # A count of those said later, in which a newer or a rarer value counts for more.
        "value_heat": total(runs[said_later], heats[said_later], count),
        "value_said_age": least(runs[said_later], said_ages[said_later], count),
        "value_told_age": least(runs, history.told_ages[values], count),
    }


def _line_columns(index: ItemIndex, history: History) -> Columns:
    """Return the shares of each run's long lines that were said later, or that other runs have."""
    runs, lines = index.pairs.where(index.is_line[index.pairs.strings])
    count = len(index.runs)
    line_counts = np.bincount(runs, minlength=count)
    said_later = history.said_ages[lines] < history.run_ages[runs]
    is_shared = np.bincount(lines)[lines] > 1
    return {
        "long_lines": line_counts,
        "lines_said_later": total(runs, said_later, count) / np.maximum(line_counts, 1),
        "lines_shared": total(runs, is_shared, count) / np.maximum(line_counts, 1),
    }


def _topic_columns(index: ItemIndex, history: History, run_turns: Integers) -> Columns:
    """Return whether the work of each run's time is still going on.

    That is the share of the values which were said then, and have been seen again lately.
    """
    is_said = history.sources[index.pairs.runs] >= Source.NEW_TEXT
    runs, values = index.pairs.where(is_said & ~index.is_line[index.pairs.strings])
    ages = history.run_ages[runs]
    came_up = history.seen_ages[values] < np.minimum(ages, _SEEN_LATELY_CALLS)

    def in_nearby_calls(numbers: Numbers) -> Floats:
        by_age = total(ages, numbers, history.run_ages.max() + 1)
        sums = np.convolve(by_age, np.ones(2 * _NEARBY_CALLS + 1))
        nearby: Floats = sums[history.run_ages + _NEARBY_CALLS]
        return nearby

    def in_turn(numbers: Numbers) -> Floats:
        return total(run_turns[runs], numbers, run_turns.max() + 1)[run_turns]

    ones = np.ones(len(runs))
    return {
        "nearby_work_goes_on": in_nearby_calls(came_up) / (in_nearby_calls(ones) + 3),
        "turn_goes_on": in_turn(came_up) / (in_turn(ones) + 3),
    }


def _shared_word_columns(runs: Sequence[Run], work: CurrentWork) -> Columns:
    """Return how well each candidate's run matches the goal and the latest work.

    A rare word counts for more. `share_of_` is a share of what a run would score that had every
    word which any run has, and `words_of_` is a share of what the best run scores.
    """
    wanted = {"goal": set(find_words(work.goal)), "latest": set(find_words(work.latest))}
    any_words = wanted["goal"] | wanted["latest"]
    number_of = {word: number for number, word in enumerate(any_words)}
    numbers: list[int] = []
    sizes = []
    for run in runs:
        found = any_words.intersection(find_words(run.text) if run.is_candidate else ())
        numbers += map(number_of.__getitem__, found)
        sizes.append(len(found))
    pairs = Pairs.of(numbers, sizes)
    run_counts = np.bincount(pairs.strings, minlength=len(number_of))

    columns = {}
    for name, words in wanted.items():
        is_wanted = np.array([word in words for word in number_of], bool) & (run_counts > 0)
        # Whole numbers, so that the order of a set cannot change a sum.
        rarities = np.where(is_wanted, 10**6 // (run_counts + 2), 0)
        scores = total(pairs.runs, rarities[pairs.strings], len(runs))
        columns[f"share_of_{name}"] = scores / max(rarities.sum(), 1)
        columns[f"words_of_{name}"] = scores / max(scores.max(), 1)
    return columns
