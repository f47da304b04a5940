"""The client plugin for OpenCode.

The host imports this module for every hook event and search, so each hook imports what it needs.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from lcc.plugin import PluginInfo, hookimpl
from lcc_transcripts._shared.adapters.client import AdapterHooks
from lcc_transcripts.opencode import CLIENT
from lcc_transcripts.opencode.folders import data_folder, databases, plugin_file

if TYPE_CHECKING:
    from lcc.plugin import Session
    from lcc_transcripts._shared.adapters.events import Event
    from lcc_transcripts._shared.adapters.hook import Agent
    from lcc_transcripts._shared.adapters.installation import Installation


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    summary = "Install the plugin that keeps OpenCode's summary away."
    return PluginInfo(api=1, summary=summary, title="OpenCode")


@hookimpl
def lcc_list_sessions(project: Path | None, session_id: str | None) -> Iterable[Session]:
    if not (databases() or data_folder().exists()):
        return ()
    from lcc_transcripts.opencode.stored import list_sessions

    return list_sessions(project, session_id)


@hookimpl
def lcc_list_session_places() -> list[Path]:
    return databases()


@hookimpl
def lcc_export_session(session: Session) -> bytes | None:
    from lcc_transcripts.opencode.stored import export_session

    return export_session(session)


@hookimpl
def lcc_save_session(session: Session, content: bytes) -> str:
    from lcc_transcripts.opencode.stored import save_session

    return save_session(session, content)


@hookimpl
@contextmanager
def lcc_lock_session(session: Session) -> Iterator[None]:
    from lcc_transcripts.opencode.stored import refuse_if_answering

    refuse_if_answering(session)
    yield


@hookimpl
def lcc_name_calling_session() -> str | None:
    """OpenCode 2 sets this for its shell tool. In OpenCode 1, lcc's plugin does."""
    return os.environ.get("OPENCODE_SESSION_ID") or None


def _installation() -> Installation:
    from lcc_transcripts._shared.adapters.installation import Installation

    return Installation(
        name=CLIENT,
        title="OpenCode",
        kind="plugin",
        source=Path(__file__).with_name("lcc.mjs"),
        target=plugin_file(),
        oldest_version=(1, 15, 7),
        after_removal="Sessions are sent whole again, so OpenCode will summarise the long ones.",
    )


def _agent(event: Event) -> Agent:
    from lcc_transcripts.opencode.live import OpenCode

    return OpenCode(event)


_hooks = AdapterHooks(CLIENT, _installation, _agent)
lcc_set_up_client = _hooks.set_up
lcc_check_client = _hooks.check
lcc_answer_hook = _hooks.answer
