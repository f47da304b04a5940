"""Fit boosted trees to what agents reused, and write them as ONNX."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper

from lcc import InputError
from lcc.plugin import Case
from lcc_providers_specialist._features import features_of
from lcc_providers_specialist._layout import Floats, Layout
from lcc_providers_specialist._model import FEATURES_KEY

MIN_REUSED = 50
_UNUSED_KEPT = 0.08
"""Nearly all items are never reused. This share of those is sampled, and weighted back up."""
_LATER_USE = 0.5
_TYPICAL_NEED, _LEAST_NEED = 25, 5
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
    names: tuple[str, ...]
    rows: NDArray[np.float32]
    labels: Floats
    weights: Floats


def examples_of(case: Case) -> Examples | None:
    layout = Layout(case.request)
    if not layout.items:
        return None
    features, (values, lines) = features_of(layout), case.needed()
    labels, weights = np.zeros(len(layout.items)), np.full(len(layout.items), 1 / _UNUSED_KEPT)
    for number, item in enumerate(layout.items):
        soon, ever = (values, case.values) if number < layout.value_count else (lines, case.lines)
        if item in soon:
            # One rewrite of a whole file must not outweigh many sessions that need a few things.
            labels[number] = 1
            weights[number] = (_TYPICAL_NEED / max(len(soon), _LEAST_NEED)) ** 0.5
        elif item in ever:
            labels[number], weights[number] = _LATER_USE, 1
    draws = np.random.default_rng(len(labels)).random(len(labels))
    kept = (labels > 0) | (draws < _UNUSED_KEPT)
    return Examples(features.names, features.items[kept], labels[kept], weights[kept])


def _tree_attributes(trees: Sequence[dict[str, Any]]) -> dict[str, list[Any]]:
    """LightGBM's nested trees as the parallel lists of ONNX's TreeEnsembleRegressor."""
    splits, leaves = [], []
    for tree, root in enumerate(trees):
        nodes = [root["tree_structure"]]
        for number, node in enumerate(nodes):
            if "leaf_value" in node:
                splits.append((tree, number, 0, "LEAF", 0.0, 0, 0))
                leaves.append((tree, number, 0, float(node["leaf_value"])))
            else:
                test = (node["split_feature"], "BRANCH_LEQ", float(node["threshold"]))
                splits.append((tree, number, *test, len(nodes), len(nodes) + 1))
                nodes += [node["left_child"], node["right_child"]]
    of_nodes = "treeids nodeids featureids modes values truenodeids falsenodeids"
    names = [f"nodes_{name}" for name in of_nodes.split()]
    names += [f"target_{name}" for name in ("treeids", "nodeids", "ids", "weights")]
    columns = [*zip(*splits, strict=True), *zip(*leaves, strict=True)]
    return dict(zip(names, map(list, columns), strict=True))


def _as_onnx(booster: lightgbm.Booster, names: Sequence[str]) -> bytes:
    attributes: dict[str, Any] = _tree_attributes(booster.dump_model()["tree_info"])
    node = helper.make_node(
        "TreeEnsembleRegressor",
        ["features"],
        ["margin"],
        domain="ai.onnx.ml",
        n_targets=1,
        **attributes,
    )
    given = helper.make_tensor_value_info("features", onnx.TensorProto.FLOAT, [None, len(names)])
    margin = helper.make_tensor_value_info("margin", onnx.TensorProto.FLOAT, [None, 1])
    model = helper.make_model(
        helper.make_graph([node], "reuse", [given], [margin]),
        ir_version=8,
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)],
    )
    helper.set_model_props(model, {FEATURES_KEY: " ".join(names)})
    serialised: bytes = model.SerializeToString()
    return serialised


def fit(examples: Sequence[Examples]) -> bytes:
    if (reused := sum(int((each.labels > 0).sum()) for each in examples)) < MIN_REUSED:
        raise InputError(
            f"these sessions reuse only {reused} values and lines, and training needs "
            f"{MIN_REUSED}; give it more or longer sessions"
        )
    data = lightgbm.Dataset(
        np.vstack([each.rows for each in examples]),
        np.concatenate([each.labels for each in examples]),
        weight=np.concatenate([each.weights for each in examples]),
    )
    return _as_onnx(lightgbm.train(_PARAMETERS, data, _ROUNDS), examples[0].names)


def train(cases: Iterable[Case]) -> bytes:
    return fit([examples for case in cases if (examples := examples_of(case))])
