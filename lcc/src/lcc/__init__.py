"""Shrink coding agents' sessions without summarising them.

Plugin authors import from `lcc.plugin` and `lcc.testing`.
"""

from typing import TYPE_CHECKING

from lcc._core.errors import (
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
from lcc._core.lazy import lazy_exports

if TYPE_CHECKING:
    from lcc._api import Options, compact, recall, restore, search
    from lcc._core.reports.passes import Decision, PassReport
    from lcc._core.result import RestoreReport, Result
    from lcc._stash.search.hits import Hit, Origin
    from lcc._window import Window
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "lcc._api": "Options compact recall restore search",
            "lcc._core.reports.passes": "Decision PassReport",
            "lcc._core.result": "RestoreReport Result",
            "lcc._stash.search.hits": "Hit Origin",
            "lcc._window": "Window",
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
    "Origin",
    "PassReport",
    "PluginError",
    "RecallError",
    "RestoreReport",
    "Result",
    "SessionOpenError",
    "StashError",
    "Window",
    "compact",
    "recall",
    "restore",
    "search",
]
