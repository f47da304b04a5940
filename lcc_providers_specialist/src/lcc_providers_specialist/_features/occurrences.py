"""The features that an item takes from the runs in which it occurs."""

from __future__ import annotations

import numpy as np

from lcc_providers_specialist._features.common import Columns, History, least, most, total
from lcc_providers_specialist._items import Integers, ItemIndex, Source

_FOR_MOST = (
    "words_of_goal",
    "words_of_latest",
    "values_said_later",
    "value_heat",
    "file_edits",
    "file_heat",
)
_FOR_LEAST = ("file_idle", "file_edit_age", "size", "values")


def newest_runs(index: ItemIndex, history: History) -> Integers:
    """Return, for each item, the newest run of a candidate that contains it."""
    pairs = index.item_pairs
    runs, items = pairs.where(history.sources[pairs.runs] != Source.TARGET)
    return most(items, runs, len(index.items)).astype(np.int64)


def occurrence_columns(index: ItemIndex, history: History, of_runs: Columns) -> Columns:
    """Return the features that sum up all the runs that contain each item."""
    runs, items = index.item_pairs
    count = len(index.items)
    ages = history.run_ages[runs]
    sources = history.sources[runs]
    oldest_runs = least(items, runs, count, default=len(index.runs)).astype(np.int64)
    oldest_ages = history.run_ages[oldest_runs]
    said_ages = history.said_ages[:count]
    is_said = sources >= Source.NEW_TEXT
    is_command = sources >= Source.COMMAND

    columns: Columns = {
        "is_line": index.is_line[:count],
        # How many runs contain it, and a count of them in which a newer run counts for more.
        "runs": np.bincount(items, minlength=count),
        "weight": total(items, 10**6 // (ages + 8), count),
        # How many of them are commands.
        "commands": total(items, is_command, count),
        # The oldest of them.
        "oldest_age": oldest_ages,
        "oldest_source": history.sources[oldest_runs],
        "oldest_is_input": of_runs["is_input"][oldest_runs],
        # For how many calls it has been seen, and has been said.
        "seen_span": oldest_ages - history.seen_ages[:count],
        "said_span": np.maximum(most(items[is_said], ages[is_said], count) - said_ages, 0),
        "said_age": said_ages,
        "command_age": least(items[is_command], ages[is_command], count),
    }
    # Its age in each kind of run.
    for source in Source:
        if source < Source.COMMAND:
            is_of_source = sources == source
            name = f"{source.name.lower()}_age"
            columns[name] = least(items[is_of_source], ages[is_of_source], count)
    # Whether an edit has taken it out of a file.
    columns["replaced"] = columns["old_text_age"] < columns["new_text_age"]

    # The highest or the lowest that a feature is in any of them.
    runs, items = index.item_pairs.where(sources != Source.TARGET)
    for name in _FOR_MOST:
        columns[f"most_{name}"] = most(items, of_runs[name][runs], count)
    for name in _FOR_LEAST:
        columns[f"least_{name}"] = least(items, of_runs[name][runs], count, default=np.inf)
    return columns
