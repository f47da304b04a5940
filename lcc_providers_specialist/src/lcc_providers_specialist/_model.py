"""Load the boosted trees, check them, and run them on one CPU thread."""

from __future__ import annotations

import os
from functools import lru_cache
from pathlib import Path

import numpy as np

from lcc import InputError, PluginError
from lcc.plugin import digest_of
from lcc_providers_specialist._features import Features
from lcc_providers_specialist._items import Floats

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reads it at import

import onnxruntime

FEATURES_KEY = "lcc.features"
"""Under this key, a model's metadata lists the features that it was trained on."""
INPUT_NAME = "features"

_SHIPPED_MODEL = Path(__file__).with_name("model.onnx")
_MAX_BYTES = 64 * 1024**2
_LOG_FATAL_ERRORS_ONLY = 4


class Model:
    def __init__(self, user_path: str) -> None:
        """Load the model that the user trained, or the shipped one if the path is empty."""
        if user_path:
            self._path = Path(user_path).expanduser()
            data = _read(self._path)
        else:
            self._path = _SHIPPED_MODEL
            data = _read_shipped_model()
        try:
            self._session = _open_session(data)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise InputError(f"{self._path} is not an ONNX model from `lcc train`") from error

    def predict_reuse(self, features: Features) -> Floats:
        """Return, for each item, the chance that the agent writes it soon."""
        if len(features.table) == 0:
            return np.zeros(0)
        metadata = self._session.get_modelmeta().custom_metadata_map
        trained_on = tuple(metadata.get(FEATURES_KEY, "").split())
        if trained_on != features.names:
            raise InputError(f"{self._path} is for other features; run `lcc train` again")

        (output,) = self._session.run(None, {INPUT_NAME: features.table})
        # Rounded before and after `exp`, whose last bits differ between machines.
        log_odds = np.round(output.ravel().astype(float), 2)
        chances: Floats = 1 / (1 + np.exp(-log_odds))
        return np.round(chances, 6)


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(_MAX_BYTES)
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}") from error


def _read_shipped_model() -> bytes:
    """Return the shipped model's bytes, if they have the digest that was shipped with them."""
    data = _read(_SHIPPED_MODEL)
    expected_digest = _SHIPPED_MODEL.with_suffix(".sha256").read_text("utf-8").split()[0]
    if digest_of(data) != expected_digest:
        raise PluginError("the specialist's model fails its hash check; install lcc again")
    return data


@lru_cache(maxsize=2)
def _open_session(model: bytes) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # One thread adds the trees in one order, on every machine.
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = _LOG_FATAL_ERRORS_ONLY
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
