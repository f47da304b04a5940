"""Shrink Claude Code and Codex sessions without summarising them.

Plugin authors import from `lcc.plugin` and `lcc.testing`.
"""

from typing import TYPE_CHECKING

from lcc._errors import (
    CheckError,
    ConsentError,
    ExactCountError,
    InputError,
    LccError,
    PluginError,
    RecallError,
    SessionOpenError,
    StashError,
)
from lcc._lazy import lazy_exports

if TYPE_CHECKING:
    from lcc._api import Options, compact, recall, restore, search
    from lcc._pass.report import Decision, PassReport
    from lcc._result import RestoreReport, Result
    from lcc._search import Hit
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "lcc._api": "Options compact recall restore search",
            "lcc._pass.report": "Decision PassReport",
            "lcc._result": "RestoreReport Result",
            "lcc._search": "Hit",
        },
    )

__all__ = [
    "CheckError",
    "ConsentError",
    "Decision",
    "ExactCountError",
    "Hit",
    "InputError",
    "LccError",
    "Options",
    "PassReport",
    "PluginError",
    "RecallError",
    "RestoreReport",
    "Result",
    "SessionOpenError",
    "StashError",
    "compact",
    "recall",
    "restore",
    "search",
]
