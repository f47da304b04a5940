"""The `specialist` provider. numpy and onnxruntime are imported only when it ranks."""

from __future__ import annotations

from collections.abc import Iterable
from importlib.util import find_spec
from typing import TYPE_CHECKING

from lcc import InputError
from lcc.plugin import PluginInfo, Ranking, Request, hookimpl

if TYPE_CHECKING:
    from lcc.plugin import Case


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(
        api=1,
        summary="Boosted trees predict what is reused, and coverage chooses what stays",
        settings={"model": ""},
        suits=("transcript",),
        priority=20,
        folds=True,
        aliases=("specialist-v3",),
    )


@hookimpl
def lcc_rank_blocks(request: Request) -> Ranking:
    from lcc_providers_specialist._model import Model
    from lcc_providers_specialist._ranking import rank

    model = Model(str(request.settings.get("model", "")))
    return rank(request, model)


@hookimpl
def lcc_train_model(cases: Iterable[Case]) -> bytes:
    if not (find_spec("lightgbm") and find_spec("onnx")):
        raise InputError("training needs lightgbm and onnx; install lcc with its extra 'train'")
    from lcc_providers_specialist._training import train

    return train(cases)
