"""Load the boosted trees, check them, and run them on one CPU thread."""

from __future__ import annotations

import os
from functools import lru_cache
from pathlib import Path

import numpy as np

from lcc import InputError, PluginError
from lcc.plugin import digest_of
from lcc_providers_specialist._features import Features
from lcc_providers_specialist._layout import Floats

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is read at import

import onnxruntime

SHIPPED = Path(__file__).with_name("model.onnx")
FEATURES_KEY = "lcc.features"
MAX_BYTES = 64 * 1024**2


@lru_cache(maxsize=2)
def _session(model: bytes) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # One thread adds the trees in one order, on every machine.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES)
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}") from error


class Model:
    def __init__(self, own: str) -> None:
        """`own` is the path of a model that the user trained, or empty."""
        self._path = Path(own).expanduser() if own else SHIPPED
        data = _read(self._path)
        if not own and digest_of(data) != SHIPPED.with_suffix(".sha256").read_text().split()[0]:
            raise PluginError("the specialist's model fails its hash check; install lcc again")
        try:
            self._session = _session(data)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise InputError(f"{self._path} is not an ONNX model from `lcc train`") from error

    def reuse(self, features: Features) -> Floats:
        """For each item, how likely the agent is to write it soon."""
        if not len(features.items):
            return np.zeros(0)
        trained_on = self._session.get_modelmeta().custom_metadata_map.get(FEATURES_KEY, "")
        if tuple(trained_on.split()) != features.names:
            raise InputError(f"{self._path} is for other features; run `lcc train` again")
        (margins,) = self._session.run(None, {"features": features.items})
        # Rounded on both sides of `exp`, whose last bits differ between machines.
        chances: Floats = 1 / (1 + np.exp(-np.round(margins.ravel().astype(float), 2)))
        return np.round(chances, 6)
