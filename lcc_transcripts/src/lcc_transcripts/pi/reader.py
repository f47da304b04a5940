"""pi's sessions: `~/.pi/agent/sessions/--<project>--/<time>_<id>.jsonl`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from lcc import InputError
from lcc.plugin import PluginInfo, Source, hookimpl
from lcc_transcripts._shared.records import HEAD_BYTES, Record, name_of, opens_with

if TYPE_CHECKING:
    from lcc.plugin import Stretch
    from lcc_transcripts.pi.document import SessionFile


def _is_header(record: Record) -> bool:
    return record.get("type") == "session" and isinstance(record.get("id"), str) and "cwd" in record


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="pi's sessions")


@hookimpl
def lcc_read_document(source: Source) -> SessionFile | None:
    # Plain text comes by here too, and should not pay for parsing or for the imports.
    if b'"session"' not in source.read(HEAD_BYTES) or not opens_with(source, _is_header):
        return None
    from lcc_transcripts.pi.document import SessionFile

    document = SessionFile(source)
    if all(block.kind == "opaque" for block in document.transcript.blocks):
        raise InputError(f"{name_of(source)} is a pi session with no messages")
    return document


@hookimpl
def lcc_read_history(source: Source) -> Iterator[Stretch]:
    from lcc_transcripts.pi.document import read_history

    return read_history(source)
