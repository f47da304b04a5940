"""Every error that lcc raises on purpose. Each says what failed and what to do next."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lcc._core.result import RestoreReport, Result


class LccError(Exception):
    """The base of lcc's errors."""

    exit_code = 1
    without_names = ""
    """What to say in public in place of a message that names other files or sessions."""


class InputError(LccError):
    """The input, an option or a setting cannot be used."""

    exit_code = 2


class RecallError(InputError):
    """An id names no blob, several blobs or a damaged one."""

    result: Result[RestoreReport] | None = None
    """From `restore`, what could be restored all the same."""


class ConsentError(InputError):
    """A plugin would use the network, and the user has not allowed that."""


class SessionOpenError(InputError):
    """The client has the session open, so nothing may be appended to it."""


class StashError(LccError):
    """The stash or the ledger could not be read or written."""


class PluginError(LccError):
    """A plugin failed to load or broke its contract."""


class CheckError(LccError):
    """A pass did not survive the structural check, so nothing was written."""


class ExactCountError(LccError):
    """Exact token counts were required, and the vocabulary is not cached."""

    exit_code = 3
