"""The hooks. An implementation may leave out arguments that it does not use."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from contextlib import AbstractContextManager
    from pathlib import Path

    from lcc._core.clients import Finding, Services
    from lcc._core.contracts import PluginInfo, PluginSettings, Stash
    from lcc._core.exchanges import Exchange, ExchangeResult
    from lcc._core.model import Document, Stretch
    from lcc._core.pages import Report
    from lcc._core.proposals import Case, Ranking, Request
    from lcc._core.source import Session, Source

hookimpl = pluggy.HookimplMarker("lcc")
_hookspec = pluggy.HookspecMarker("lcc")(firstresult=True)


@_hookspec
def lcc_describe_plugin() -> PluginInfo | None:
    """Every plugin. Runs once, when it is loaded, and must not connect anywhere.

    `None` is an error.
    """


# Readers


@_hookspec
def lcc_read_document(source: Source, forced: bool, settings: PluginSettings) -> Document | None:
    """Runs for each input, until one reader answers.

    `None` means that the format is not this reader's. If it is, but the input is broken,
    raise `InputError`. `forced` is true when the user asked for this reader by its mode.
    """


@_hookspec
def lcc_read_history(source: Source) -> Iterable[Stretch] | None:
    """Optional. Runs for `measure-session`, `eval`, `train` and search, on inputs of its format.

    `None` means that the live context is all the history there is.
    """


@_hookspec
def lcc_find_sessions(project: Path | None, session: str | None) -> Iterable[Path] | None:
    """Optional, for a reader of files that has no client plugin. As `lcc_list_sessions`."""


# Providers


@_hookspec
def lcc_rank_blocks(request: Request) -> Ranking | None:
    """Runs once a pass, after consent and the protections.

    `None` proposes nothing.
    """


@_hookspec
def lcc_train_model(cases: Iterable[Case]) -> bytes | None:
    """Optional. Runs for `lcc train`, which writes the bytes to a file.

    `None` means that the provider has no model to train.
    """


# Stashes and reporters


@_hookspec
def lcc_open_stash(location: str, settings: PluginSettings) -> Stash | None:
    """Runs when a location's scheme is the plugin's name.

    `None` means that it cannot use the location, which the user sees as an error.
    """


@_hookspec
def lcc_render_report(report: Report, settings: PluginSettings) -> str | None:
    """Runs when a report is shown or written in this reporter's form.

    `None` means that it has no form for this kind of report, which the user sees as an error.
    """


# Clients


@_hookspec
def lcc_list_sessions(
    project: Path | None, session_id: str | None, settings: PluginSettings
) -> Iterable[Session] | None:
    """Runs when lcc looks for the user's own sessions.

    Give those of the `project` folder that are worth compacting, or the one with that id, or with
    neither, every one that could hold a stub. `None` means that there are none.
    """


@_hookspec
def lcc_list_session_places(settings: PluginSettings) -> Iterable[Path] | None:
    """Optional. Runs for `stash gc`, and before lcc overwrites a file.

    Give the folders or databases in which the client keeps its sessions. A session that is gone
    from one of these was deleted; from anywhere else it may only have moved.
    """


@_hookspec
def lcc_export_session(session: Session, settings: PluginSettings) -> bytes | None:
    """For sessions with no file of their own. Give the context in a format that a reader knows.

    `None` means that there is no such session.
    """


@_hookspec
def lcc_save_session(session: Session, content: bytes, settings: PluginSettings) -> str | None:
    """For sessions with no file of their own. Runs under the lock, after a pass or a restore.

    Make `content`, in the exported format, the session's context: all at once, and without
    deleting its history. Return the command that resumes it, or an empty string. Without this
    hook, the result goes to stdout or `-o`.
    """


@_hookspec
def lcc_lock_session(
    session: Session, settings: PluginSettings
) -> AbstractContextManager[None] | None:
    """Optional. Runs before a pass, and again while lcc adds a checkpoint.

    Entering the context holds the client off, or raises `SessionOpenError` if the client has the
    session open. `None` means that the client cannot tell.
    """


@_hookspec
def lcc_name_calling_session(meta: Mapping[str, object]) -> str | None:
    """Optional. Runs for a search, to find the session in whose shell or for which it runs.

    `meta` is that of an MCP request, which the model cannot set, and is empty elsewhere.
    `None` means that this client is not the caller.
    """


@_hookspec
def lcc_set_up_client(
    services: Services, options: Sequence[str], remove: bool, settings: PluginSettings
) -> Iterable[str] | None:
    """Optional. Runs for `lcc setup NAME`, with each `--config KEY=VALUE` in `options`.

    Yield a sentence for each change as it is made. `None` means that there is nothing to set up.
    """


@_hookspec
def lcc_check_client(services: Services, settings: PluginSettings) -> Iterable[Finding] | None:
    """Optional. Runs for `lcc doctor`. An `LccError` becomes a finding that needs a fix."""


@_hookspec
def lcc_ask_model(
    exchange: Exchange, folder: Path, settings: PluginSettings
) -> ExchangeResult | None:
    """Optional. Runs for each prompt of `lcc trial --via NAME`, once the user has agreed.

    Send the exchange and nothing else, run no tool of the client's own, and leave no session
    behind. `folder` is private, and is deleted after the trial. `None` is an error.
    """


@_hookspec
def lcc_answer_hook(services: Services, event: str, data: bytes) -> bytes | None:
    """Optional. Runs for `lcc hook EVENT`, with its stdin. The answer goes to stdout.

    `None` means that the event is not this client's.
    """


@_hookspec
def lcc_follow_upgrade(services: Services) -> None:
    """Optional. Runs as `lcc mcp` starts. Renew what the setup of an earlier version registered."""


@_hookspec
def lcc_prepare_server() -> Mapping[str, str] | None:
    """Optional. Runs as `lcc mcp` starts. Give variables to set if this client has started it."""
