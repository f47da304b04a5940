"""The client plugin for pi.

The host imports this module for every hook event and search, so each hook imports what it needs.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from lcc import SessionOpenError
from lcc.plugin import PluginInfo, hookimpl
from lcc_transcripts._shared.adapters.client import AdapterHooks
from lcc_transcripts.pi import CLIENT

if TYPE_CHECKING:
    from lcc.plugin import Session
    from lcc_transcripts._shared.adapters.events import Event
    from lcc_transcripts._shared.adapters.hook import Agent
    from lcc_transcripts._shared.adapters.installation import Installation


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(
        api=1, summary="Install the extension that replaces pi's summary.", title="pi"
    )


@hookimpl
def lcc_list_sessions(project: Path | None, session_id: str | None) -> Iterator[Session]:
    from lcc_transcripts.pi.folder import list_sessions

    return list_sessions(project, session_id)


@hookimpl
def lcc_list_session_places() -> list[Path]:
    """Not a folder of the user's choice, in which gc would take any missing file for deleted."""
    from lcc_transcripts.pi.folder import usual_folder

    return [usual_folder()]


@hookimpl
@contextmanager
def lcc_lock_session(session: Session) -> Iterator[None]:
    """Refuse a session that pi may have open, since it would go on without the checkpoint."""
    from lcc_transcripts.pi.folder import header_of, process_in

    pid = process_in(str(header_of(session.path).get("cwd"))) if session.path else None
    if pid:
        raise SessionOpenError(
            f"pi (process {pid}) runs in this session's folder, and may have it open; "
            "leave it first, or use /compact there"
        )
    yield


@hookimpl
def lcc_name_calling_session() -> str | None:
    return os.environ.get("PI_SESSION_ID") or None


def _installation() -> Installation:
    from lcc_transcripts._shared.adapters.installation import Installation
    from lcc_transcripts.pi.folder import agent_folder

    return Installation(
        name=CLIENT,
        title="pi",
        kind="extension",
        source=Path(__file__).with_name("lcc.mjs"),
        target=agent_folder() / "extensions" / "lcc.js",
        oldest_version=(0, 87, 0),
        after_removal="Sessions keep their stubs; `lcc restore` puts back what left.",
    )


def _agent(event: Event) -> Agent:
    from lcc_transcripts.pi.live import Pi

    return Pi(event)


_hooks = AdapterHooks(CLIENT, _installation, _agent)
lcc_set_up_client = _hooks.set_up
lcc_check_client = _hooks.check
lcc_answer_hook = _hooks.answer
