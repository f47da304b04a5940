"""The client plugin for Claude Code.

lcc imports this module for every hook event and every search, so each hook imports what it needs.
"""

from __future__ import annotations

import os
from contextlib import contextmanager
from typing import TYPE_CHECKING

from lcc import SessionOpenError
from lcc.plugin import PluginInfo, hookimpl
from lcc_transcripts.claude import CLIENT

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from pathlib import Path

    from lcc.plugin import Exchange, ExchangeResult, Finding, Services, Session

_HOOK_EVENTS = ("tools", "call", "guard", "due", "compact", "command")


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(
        api=1, summary="Install the plugin that replaces /compact.", title="Claude Code"
    )


@hookimpl
def lcc_list_sessions(project: Path | None, session_id: str | None) -> Iterator[Session]:
    from lcc.plugin import Session
    from lcc_transcripts.claude import folder

    paths: Iterable[Path]
    if session_id:
        paths = folder.files_of_session(session_id)
    elif project:
        paths = folder.files_of_project(project)
    else:
        paths = folder.all_files()
    for path in paths:
        yield Session(CLIENT, path.stem, path)


@hookimpl
def lcc_list_session_places() -> list[Path]:
    from lcc_transcripts.claude.folder import projects_folder

    return [projects_folder()]


@hookimpl
@contextmanager
def lcc_lock_session(session: Session) -> Iterator[None]:
    """Refuse an open session. The client takes no lock, so nothing can hold it off."""
    from lcc_transcripts.claude.running import process_with

    pid = process_with(session.id)
    if pid:
        raise SessionOpenError(
            f"Claude Code (process {pid}) has this session open; "
            "leave it first, or use /compact there"
        )
    yield


@hookimpl
def lcc_name_calling_session() -> str | None:
    return os.environ.get("CLAUDE_CODE_SESSION_ID") or None


@hookimpl
def lcc_set_up_client(services: Services, options: Sequence[str], remove: bool) -> Iterator[str]:
    from lcc_transcripts.claude import setup

    if remove:
        return setup.remove(services)
    return setup.install(services, options)


@hookimpl
def lcc_check_client(services: Services) -> list[Finding]:
    from lcc_transcripts.claude.checks import check_installation

    return check_installation(services)


@hookimpl
def lcc_ask_model(exchange: Exchange, folder: Path) -> ExchangeResult:
    from lcc_transcripts.claude.asking import ask

    return ask(exchange, folder)


@hookimpl
def lcc_answer_hook(services: Services, event: str, data: bytes) -> bytes | None:
    if event not in _HOOK_EVENTS:
        return None
    from lcc_transcripts.claude.hook import answer

    return answer(services, event, data)
