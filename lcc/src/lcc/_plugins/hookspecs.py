"""The hooks. An implementation may leave out arguments that it does not use."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from collections.abc import Iterable
    from pathlib import Path

    from lcc._core.contracts import PluginInfo, PluginSettings, Stash
    from lcc._core.model import Document, Stretch
    from lcc._core.pages import Report
    from lcc._core.proposals import Case, Ranking, Request
    from lcc._core.source import Source

hookimpl = pluggy.HookimplMarker("lcc")
_hookspec = pluggy.HookspecMarker("lcc")(firstresult=True)


@_hookspec
def lcc_describe_plugin() -> PluginInfo | None:
    """Every plugin. Runs once, when it is loaded, and must not connect anywhere.

    `None` is an error.
    """


@_hookspec
def lcc_read_document(source: Source, forced: bool, settings: PluginSettings) -> Document | None:
    """Readers. Runs for each input, until one reader answers.

    `None` means that the format is not this reader's. If it is, but the input is broken,
    raise `InputError`. `forced` is true when the user asked for this reader by its mode.
    """


@_hookspec
def lcc_read_history(source: Source) -> Iterable[Stretch] | None:
    """Readers, optional. Runs for `eval`, `train` and the input map, on a file of its format.

    `None` means that the live context is all the history there is.
    """


@_hookspec
def lcc_find_sessions(project: Path | None, session: str | None) -> Iterable[Path] | None:
    """Readers, optional. Runs when lcc looks for the user's own session files.

    Give those of the `project` folder, or the one with that `session` id, or with neither, all.
    `None` means that the format has no usual place.
    """


@_hookspec
def lcc_list_session_folders() -> Iterable[Path] | None:
    """Readers, optional. Runs for `stash gc`.

    Give the folders in which the client keeps its sessions. A file that is gone from one of these
    was deleted; from anywhere else it may only have moved. `None` means that there are none.
    """


@_hookspec
def lcc_rank_blocks(request: Request) -> Ranking | None:
    """Providers. Runs once a pass, after consent and the protections.

    `None` proposes nothing.
    """


@_hookspec
def lcc_train_model(cases: Iterable[Case]) -> bytes | None:
    """Providers, optional. Runs for `lcc train`, which writes the bytes to a file.

    `None` means that the provider has no model to train.
    """


@_hookspec
def lcc_open_stash(location: str, settings: PluginSettings) -> Stash | None:
    """Stashes. Runs when a location's scheme is the plugin's name.

    `None` means that it cannot use the location, which the user sees as an error.
    """


@_hookspec
def lcc_render_report(report: Report, settings: PluginSettings) -> str | None:
    """Reporters. Runs when a report is shown or written in this reporter's form.

    `None` means that it has no form for this kind of report, which the user sees as an error.
    """
