"""The numbers that describe each item to the model. No word of any session enters it.

| Module        | Its features describe                                       |
| ------------- | ----------------------------------------------------------- |
| `blocks`      | The newest block with the item: its age, its tool, its file |
| `runs`        | The newest run with the item                                |
| `occurrences` | All the runs with the item                                  |
| `characters`  | How the item is spelled                                     |
| `word_parts`  | The words inside the item                                   |

Search for a feature's name to find where it is computed and what it means. A model depends on
the names, their order and their values, so a change to any of those needs a new model.

Only counts and their ratios are used, so that every machine computes the same bits.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lcc.plugin import Request
from lcc_providers_specialist._features.blocks import BlockFeatures, describe_blocks
from lcc_providers_specialist._features.characters import character_columns
from lcc_providers_specialist._features.common import Columns, find_current_work
from lcc_providers_specialist._features.occurrences import newest_run_columns, occurrence_columns
from lcc_providers_specialist._features.runs import run_columns
from lcc_providers_specialist._features.word_parts import word_part_columns
from lcc_providers_specialist._items import ItemIndex


@dataclass(frozen=True)
class Features:
    names: tuple[str, ...]
    table: NDArray[np.float32]
    """The model's input: a row for each item, and a column for each name."""
    of_blocks: dict[int, BlockFeatures]
    """By block id. The ranking takes its reasons from these and from `of_runs`."""
    of_runs: Columns


def compute_features(request: Request, index: ItemIndex) -> Features:
    """Return the features, for training and for ranking alike. The index must have a run."""
    work = find_current_work(request)
    of_blocks = describe_blocks(request, index.last_said)
    of_runs = run_columns(index, of_blocks, work, now=request.transcript.blocks[-1].part)

    columns: Columns = {}
    if index.items:
        columns.update(newest_run_columns(index, of_runs))
        columns.update(occurrence_columns(index, of_runs))
        columns.update(character_columns(index.items))
        columns.update(word_part_columns(index, work))

    table = np.empty((len(index.items), len(columns)), np.float32)
    for number, column in enumerate(columns.values()):
        table[:, number] = column
    return Features(tuple(columns), table, of_blocks, of_runs)
