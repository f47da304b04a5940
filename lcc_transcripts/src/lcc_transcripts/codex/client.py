"""The client plugin for Codex CLI.

The host imports this module for every hook event and search, so each hook imports what it needs.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from lcc import InputError
from lcc.plugin import PluginInfo, hookimpl
from lcc_transcripts.codex import HOOK_EVENT

if TYPE_CHECKING:
    from lcc.plugin import Finding, Services, Session


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(
        api=1, summary="Give Codex recall and search, also after its summaries.", title="Codex"
    )


@hookimpl
def lcc_list_sessions(project: Path | None, session_id: str | None) -> Iterator[Session]:
    from lcc.plugin import Session
    from lcc_transcripts.codex import files

    if session_id:
        paths = files.rollouts_of_thread(session_id)
    elif project:
        from lcc_transcripts.codex.projects import rollouts_of_project

        paths = rollouts_of_project(project)
    else:
        paths = list(files.named_like_rollouts(files.codex_home()))
    for path in paths:
        yield Session(files.CLIENT, files.thread_of(path), path)


@hookimpl
def lcc_list_session_places() -> list[Path]:
    from lcc_transcripts.codex.files import ACTIVE, ARCHIVED, codex_home

    return [codex_home() / ACTIVE, codex_home() / ARCHIVED]


@hookimpl
def lcc_lock_session(session: Session) -> AbstractContextManager[None]:
    from lcc_transcripts.codex.files import codex_home
    from lcc_transcripts.codex.lock import thread_lock

    return thread_lock(codex_home(), session.id, session.path)


@hookimpl
def lcc_name_calling_session(meta: Mapping[str, object]) -> str | None:
    thread = meta.get("threadId")
    if thread:
        return str(thread)
    return os.environ.get("CODEX_THREAD_ID") or None


@hookimpl
def lcc_set_up_client(services: Services, options: Sequence[str], remove: bool) -> Iterator[str]:
    from lcc_transcripts.codex import setup

    if options:
        raise InputError("the setup of Codex has no options; leave out --config")
    if remove:
        return setup.remove(services)
    return setup.install(services)


@hookimpl
def lcc_check_client(services: Services) -> list[Finding]:
    from lcc_transcripts.codex.checks import check_hook, check_program, check_server

    return [check_program(), check_server(services), *check_hook(services)]


@hookimpl
def lcc_answer_hook(event: str, data: bytes) -> bytes | None:
    if event != HOOK_EVENT:
        return None
    from lcc_transcripts.codex.hook import answer_session_start

    return answer_session_start(data)


@hookimpl
def lcc_follow_upgrade(services: Services) -> None:
    from lcc_transcripts.codex.upgrade import follow_upgrade

    follow_upgrade(services)


@hookimpl
def lcc_prepare_server() -> dict[str, str] | None:
    from lcc_transcripts.codex.checks import may_hide_s3_endpoint

    if may_hide_s3_endpoint():
        return {"LCC_S3_REQUIRE_ENDPOINT": "true"}
    return None
