"""Which sessions a measurement, an evaluation or a training covers."""

from __future__ import annotations

from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING

from lcc._core.errors import InputError
from lcc._core.files import files_under
from lcc._core.source import Session
from lcc._plugins.clients import list_sessions, no_sessions, session_named

if TYPE_CHECKING:
    from lcc._plugins.host import Host


class InputState(Enum):
    """What became of one input of a measurement or an evaluation."""

    DONE = auto()
    SKIPPED = auto()
    """It is not a session."""
    BROKEN = auto()
    SHORT = auto()
    """It is a session with too little in it to evaluate."""


def file_as_session(path: Path) -> Session:
    """Return a reference to a file of which no client is known to be the keeper."""
    return Session("", "", path)


def sessions_at(host: Host, path: Path | None) -> list[Session]:
    """Return the files under `path` or the session that it names, or else all of the user's."""
    if path:
        named = session_named(host, path)
        if named:
            return [named]
        sessions = [file_as_session(file) for file in files_under(path)]
    else:
        sessions = sorted(list_sessions(host), key=lambda session: session.reference)
    if sessions:
        return sessions
    raise InputError("that folder is empty" if path else f"{no_sessions(host)}s; name a path")
