"""The numbers that describe each item to the model. No word of any session enters it.

| Module        | Its features describe                                     |
| ------------- | --------------------------------------------------------- |
| `blocks`      | The newest block with the item: its age, size and call    |
| `files`       | The file that this call names                             |
| `runs`        | The newest run with the item                              |
| `occurrences` | All the runs with the item                                |
| `characters`  | How the item is spelled                                   |
| `word_parts`  | The words inside the item                                 |
| `moment`      | How far the turn has got, and what the agent is doing     |

Search for a feature's name to find where it is computed and what it means. A model depends on
the names, their order and their values, so a change to any of those needs a new model.

Only counts, their ratios and square roots are used, so that every machine computes the same bits.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lcc.plugin import Request
from lcc_providers_specialist._features.blocks import block_columns
from lcc_providers_specialist._features.characters import character_columns
from lcc_providers_specialist._features.common import Columns, History, find_current_work
from lcc_providers_specialist._features.moment import describe_moment
from lcc_providers_specialist._features.occurrences import newest_runs, occurrence_columns
from lcc_providers_specialist._features.runs import run_columns
from lcc_providers_specialist._features.word_parts import word_part_columns
from lcc_providers_specialist._items import Integers, ItemIndex

_ROWS_AT_ONCE = 2000


class Features(NamedTuple):
    names: tuple[str, ...]
    table: NDArray[np.float32]
    """The model's input: a row for each item, and a column for each name."""
    of_runs: Columns
    """The ranking takes its reasons from these."""

    def column(self, name: str) -> NDArray[np.float32]:
        return self.table[:, self.names.index(name)]


def compute_features(request: Request, index: ItemIndex) -> Features:
    """Return the features, for training and for ranking alike. The index must have a run."""
    work = find_current_work(request)
    history = History(request, index)
    of_runs = run_columns(index, history, block_columns(request, history), work)
    if not index.items:
        return Features((), np.empty((0, 0), np.float32), of_runs)

    of_items = occurrence_columns(index, history, of_runs)
    of_items.update(character_columns(index.items))
    of_items.update(word_part_columns(index, history, work))
    for name, number in describe_moment(request, index, history).items():
        of_items[name] = np.broadcast_to(number, len(index.items))

    table = _make_table(of_runs, newest_runs(index, history), of_items)
    return Features((*of_runs, *of_items), table, of_runs)


def _make_table(of_runs: Columns, run_of_item: Integers, of_items: Columns) -> NDArray[np.float32]:
    """Return a row for each item: the features of its run, and then its own."""
    run_table = np.array(list(of_runs.values()), np.float32).T.copy()
    table = np.empty((len(run_of_item), len(of_runs) + len(of_items)), np.float32)
    # A few rows at a time, so that the table is in memory only once.
    for start in range(0, len(table), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        table[rows, : len(of_runs)] = run_table[run_of_item[rows]]
        own = np.array([column[rows] for column in of_items.values()], np.float32)
        table[rows, len(of_runs) :] = own.T
    return table
