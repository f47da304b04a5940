"""Label items by whether the agent reused them, and fit boosted trees to the labels."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import lightgbm
import numpy as np
from numpy.typing import NDArray

from lcc import InputError
from lcc.plugin import Case
from lcc_providers_specialist._export import export_onnx
from lcc_providers_specialist._features import compute_features
from lcc_providers_specialist._items import Floats, Integers, index_items

_MIN_REUSED = 50
_UNUSED_KEPT = 0.12
"""Nearly all items are never reused. This share of those is sampled, and weighted back up."""
_NOT_REUSED = -1
_HALF_WEIGHT_CALLS = 50
"""A reuse so many calls later counts half, since the next pass may come first."""
_TYPICAL_NEED = 20
"""In a case that reuses this many values, or lines, each has its full weight."""
_LEAST_NEED = 5
"""Below this many, their weight stops rising."""
_NEED_EXPONENT = 0.6
_ROUNDS = 200
_PARAMETERS = {
    "objective": "binary",
    "learning_rate": 0.08,
    "num_leaves": 32,
    "min_data_in_leaf": 200,
    "feature_fraction": 0.35,
    "lambda_l2": 30,
    "max_bin": 63,
    "extra_trees": True,
    "deterministic": True,
    "force_col_wise": True,
    "use_missing": False,
    "verbose": -1,
}


class Examples(NamedTuple):
    """What one case gives to train on: its reused items, and a sample of the others."""

    names: tuple[str, ...]
    rows: NDArray[np.float32]
    calls: Integers
    """For each row, the call at which the agent wrote the item, or `_NOT_REUSED`."""


def train(cases: Iterable[Case]) -> bytes:
    """Return an ONNX model that is trained on the cases."""
    all_examples = []
    for case in cases:
        examples = examples_of(case)
        if examples is not None:
            all_examples.append(examples)
    return fit(all_examples)


def examples_of(case: Case) -> Examples | None:
    """Return a case's reused items and a sample of its others, or `None` if it has no item."""
    index = index_items(case.request)
    if not index.items:
        return None
    features = compute_features(case.request, index)
    calls = []
    for number, item in enumerate(index.items):
        uses = case.values if number < index.value_count else case.lines
        calls.append(uses.get(item, _NOT_REUSED))
    reuses = np.array(calls)

    # The seed comes from the case, so that the order of the cases cannot change the sample.
    draws = np.random.default_rng(seed=len(calls)).random(len(calls))
    kept = (reuses != _NOT_REUSED) | (draws < _UNUSED_KEPT)
    return Examples(features.names, features.table[kept], reuses[kept])


def _weights(examples: Examples) -> Floats:
    """Return how much each row of a case counts in training."""
    is_reused = examples.calls != _NOT_REUSED
    is_line = examples.rows[:, examples.names.index("is_line")] > 0
    soonness = 1 / (1 + (examples.calls / _HALF_WEIGHT_CALLS) ** 2)
    weights = np.full(len(is_reused), 1 / _UNUSED_KEPT)
    for chosen in (is_reused & is_line, is_reused & ~is_line):
        # One rewrite of a whole file must not outweigh many sessions that need a few things.
        need = max(soonness[chosen].sum(), _LEAST_NEED)
        weights[chosen] = soonness[chosen] * (_TYPICAL_NEED / need) ** _NEED_EXPONENT
    return weights


def fit(all_examples: Sequence[Examples]) -> bytes:
    """Return an ONNX model that is fitted to the examples of many cases."""
    rows = []
    labels = []
    weights = []
    reused = 0
    for examples in all_examples:
        rows.append(examples.rows)
        labels.append(examples.calls != _NOT_REUSED)
        weights.append(_weights(examples))
        reused += int(np.count_nonzero(labels[-1]))
    if reused < _MIN_REUSED:
        raise InputError(
            f"these sessions reuse only {reused} values and lines, and training needs "
            f"{_MIN_REUSED}; give it more or longer sessions"
        )

    data = lightgbm.Dataset(np.vstack(rows), np.concatenate(labels), weight=np.concatenate(weights))
    booster = lightgbm.train(_PARAMETERS, data, _ROUNDS)
    return export_onnx(booster, all_examples[0].names)
