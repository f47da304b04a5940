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
from lcc_providers_specialist._items import Floats, ItemIndex, index_items

_MIN_REUSED = 50
_UNUSED_KEPT = 0.08
"""Nearly all items are never reused. This share of those is sampled, and weighted back up."""
_LATER_USE_LABEL = 0.5
"""The label of an item that was reused, but not soon."""
_TYPICAL_NEED = 25
"""In a case that soon reuses this many values, or lines, each has a weight of 1."""
_LEAST_NEED = 5
"""Below this many, their weight stops rising."""
_ROUNDS = 150
_PARAMETERS = {
    "objective": "cross_entropy",
    "learning_rate": 0.06,
    "num_leaves": 32,
    "min_data_in_leaf": 300,
    "feature_fraction": 0.4,
    "lambda_l2": 30,
    "max_bin": 63,
    "extra_trees": True,
    "deterministic": True,
    "force_col_wise": True,
    "use_missing": False,
    "verbose": -1,
}


class Examples(NamedTuple):
    """What one case gives to train on: a row, a label and a weight for each sampled item."""

    names: tuple[str, ...]
    rows: NDArray[np.float32]
    labels: Floats
    weights: Floats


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
    labels, weights = _labels_and_weights(case, index)

    # The seed comes from the case, so that the order of the cases cannot change the sample.
    draws = np.random.default_rng(seed=len(labels)).random(len(labels))
    kept = (labels > 0) | (draws < _UNUSED_KEPT)
    return Examples(features.names, features.table[kept], labels[kept], weights[kept])


def _labels_and_weights(case: Case, index: ItemIndex) -> tuple[Floats, Floats]:
    """Return the label of each item, and how much it counts in training."""
    labels = np.zeros(len(index.items))
    weights = np.full(len(index.items), 1 / _UNUSED_KEPT)
    needed_values, needed_lines = case.needed()
    for number, item in enumerate(index.items):
        if number < index.value_count:
            reused_soon = needed_values
            reused_at_all = case.values
        else:
            reused_soon = needed_lines
            reused_at_all = case.lines

        if item in reused_soon:
            labels[number] = 1
            # One rewrite of a whole file must not outweigh many sessions that need a few things.
            weights[number] = (_TYPICAL_NEED / max(len(reused_soon), _LEAST_NEED)) ** 0.5
        elif item in reused_at_all:
            labels[number] = _LATER_USE_LABEL
            weights[number] = 1
    return labels, weights


def fit(all_examples: Sequence[Examples]) -> bytes:
    """Return an ONNX model that is fitted to the examples of many cases."""
    rows = []
    labels = []
    weights = []
    reused = 0
    for examples in all_examples:
        rows.append(examples.rows)
        labels.append(examples.labels)
        weights.append(examples.weights)
        reused += int(np.count_nonzero(examples.labels))
    if reused < _MIN_REUSED:
        raise InputError(
            f"these sessions reuse only {reused} values and lines, and training needs "
            f"{_MIN_REUSED}; give it more or longer sessions"
        )

    data = lightgbm.Dataset(np.vstack(rows), np.concatenate(labels), weight=np.concatenate(weights))
    booster = lightgbm.train(_PARAMETERS, data, _ROUNDS)
    return export_onnx(booster, all_examples[0].names)
