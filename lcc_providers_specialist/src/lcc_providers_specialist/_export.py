"""Write LightGBM's trees as an ONNX model, so that ranking does not need LightGBM."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import lightgbm
import onnx
from onnx import helper

from lcc_providers_specialist._model import FEATURES_KEY, INPUT_NAME

_OUTPUT_NAME = "margin"


def export_onnx(booster: lightgbm.Booster, feature_names: Sequence[str]) -> bytes:
    """Return a model that takes a row of features for each item, and gives its log odds."""
    attributes: dict[str, Any] = defaultdict(list)
    for tree_id, tree in enumerate(booster.dump_model()["tree_info"]):
        _add_tree(attributes, tree_id, tree["tree_structure"])
    trees = helper.make_node(
        "TreeEnsembleRegressor",
        [INPUT_NAME],
        [_OUTPUT_NAME],
        domain="ai.onnx.ml",
        n_targets=1,
        **attributes,
    )

    floats = onnx.TensorProto.FLOAT
    features = helper.make_tensor_value_info(INPUT_NAME, floats, [None, len(feature_names)])
    log_odds = helper.make_tensor_value_info(_OUTPUT_NAME, floats, [None, 1])
    model = helper.make_model(
        helper.make_graph([trees], "reuse", [features], [log_odds]),
        ir_version=8,
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)],
    )
    helper.set_model_props(model, {FEATURES_KEY: " ".join(feature_names)})
    serialised: bytes = model.SerializeToString()
    return serialised


def _add_tree(attributes: dict[str, Any], tree_id: int, root: dict[str, Any]) -> None:
    """Append one of LightGBM's nested trees to the parallel lists in which ONNX keeps them."""
    nodes = [root]  # it grows during the loop, and a node's id is its place in it
    for node_id, node in enumerate(nodes):
        attributes["nodes_treeids"].append(tree_id)
        attributes["nodes_nodeids"].append(node_id)
        if "leaf_value" in node:
            attributes["nodes_modes"].append("LEAF")
            attributes["nodes_featureids"].append(0)
            attributes["nodes_values"].append(0.0)
            attributes["nodes_truenodeids"].append(0)
            attributes["nodes_falsenodeids"].append(0)
            attributes["target_treeids"].append(tree_id)
            attributes["target_nodeids"].append(node_id)
            attributes["target_ids"].append(0)
            attributes["target_weights"].append(float(node["leaf_value"]))
        else:
            attributes["nodes_modes"].append("BRANCH_LEQ")
            attributes["nodes_featureids"].append(node["split_feature"])
            attributes["nodes_values"].append(float(node["threshold"]))
            attributes["nodes_truenodeids"].append(len(nodes))
            nodes.append(node["left_child"])
            attributes["nodes_falsenodeids"].append(len(nodes))
            nodes.append(node["right_child"])
