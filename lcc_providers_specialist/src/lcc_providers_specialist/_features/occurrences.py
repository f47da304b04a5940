"""The features that an item takes from the runs in which it occurs."""

from __future__ import annotations

import numpy as np

from lcc_providers_specialist._features.common import Columns
from lcc_providers_specialist._items import Floats, ItemIndex


def newest_run_columns(index: ItemIndex, of_runs: Columns) -> Columns:
    """Return, for each item, every feature of the newest run that contains it."""
    occurrences = index.occurrences
    newest_runs = occurrences.runs[occurrences.starts + occurrences.counts - 1]
    return {name: column[newest_runs] for name, column in of_runs.items()}


def occurrence_columns(index: ItemIndex, of_runs: Columns) -> Columns:
    """Return the features that sum up all the runs that contain each item."""
    runs = index.occurrences.runs
    starts = index.occurrences.starts

    def most(name: str) -> Floats:
        return np.maximum.reduceat(of_runs[name][runs], starts)

    def least(name: str) -> Floats:
        return np.minimum.reduceat(of_runs[name][runs], starts)

    ages = of_runs["age"][runs]
    is_first_of_its_age = np.append(True, ages[1:] != ages[:-1])
    is_first_of_its_age[starts] = True

    return {
        # 1 for a long line, and 0 for a value.
        "is_line": (np.arange(len(index.items)) >= index.value_count).astype(float),
        # How many runs contain it.
        "runs": index.occurrences.counts.astype(float),
        # The age of the oldest of them.
        "oldest_age": ages[starts],
        # A count of them in which a newer run counts for more.
        "weight": np.add.reduceat(10**6 // (ages + 20), starts),
        # In how many blocks they are. The blocks of one part count as one.
        "blocks": np.add.reduceat(is_first_of_its_age, starts, dtype=float),
        # The highest that a feature is in any of them.
        "most_words_of_goal": most("words_of_goal"),
        "most_words_of_latest": most("words_of_latest"),
        "most_values_said_lately": most("values_said_lately"),
        "most_values_said": most("values_said"),
        "most_file_edits": most("file_edits"),
        # The lowest that a feature is in any of them.
        "least_file_idle": least("file_idle"),
        "least_file_edit_age": least("file_edit_age"),
        "least_size": least("size"),
    }
