"""What `opencode export` and `opencode session export` write, and what lcc's client exports."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from lcc import InputError
from lcc.plugin import PluginInfo, Source, hookimpl
from lcc_transcripts._shared.records import BOM, HEAD_BYTES

if TYPE_CHECKING:
    from lcc.plugin import Stretch
    from lcc_transcripts.opencode.document import SessionExport

_OPENING = re.compile(
    rb'\s*\{\s*(?:"info"\s*:\s*\{.*?"id"\s*:\s*"ses|"(?:messages|lcc)"\s*:\s*\[.*?"msg_)', re.DOTALL
)
"""OpenCode writes `info` first. A tool that writes the JSON again may not."""


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="OpenCode's sessions and their exports")


@hookimpl
def lcc_read_document(source: Source) -> SessionExport | None:
    if not _OPENING.match(source.read(HEAD_BYTES).removeprefix(BOM)):
        return None
    # Plain text comes by here too, and should not pay for these imports.
    from lcc_transcripts.opencode.document import SessionExport, read_export

    export = read_export(source)
    if not export:
        return None
    document = SessionExport(export, source)
    if not document.transcript.blocks:
        raise InputError(f"{source.name} is an OpenCode session with no messages")
    return document


@hookimpl
def lcc_read_history(source: Source) -> Iterable[Stretch]:
    from lcc_transcripts.opencode.document import read_export, read_history

    export = read_export(source)
    return read_history(export) if export else ()
