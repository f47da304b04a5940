"""The reader of Claude Code's session files: `<config>/projects/<project>/<session id>.jsonl`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from lcc import InputError
from lcc.plugin import PluginInfo, Source, hookimpl
from lcc_transcripts._shared.records import Record, name_of, opens_with, read_lines

if TYPE_CHECKING:
    from lcc.plugin import Stretch
    from lcc_transcripts.claude.document import SessionFile


def _is_session_record(record: Record) -> bool:
    if "uuid" in record and "parentUuid" in record:
        return True
    if "type" not in record:
        return False
    return "sessionId" in record or "leafUuid" in record or "snapshot" in record


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="Claude Code session files", appends_lines=True)


@hookimpl
def lcc_read_document(source: Source) -> SessionFile | None:
    if not opens_with(source, _is_session_record):
        return None
    # This reader is asked first about every input, so the others should not pay for its imports.
    from lcc_transcripts.claude.document import SessionFile
    from lcc_transcripts.claude.log import Log

    log = Log(source)
    notices: list[str] = []
    for line in read_lines(source, notices):
        log.add(line)
    session = SessionFile(log, notices)
    if all(block.kind == "attachment" for block in session.transcript.blocks):
        raise InputError(f"{name_of(source)} is a Claude Code session with no messages")
    return session


@hookimpl
def lcc_read_history(source: Source) -> Iterator[Stretch]:
    from lcc_transcripts.claude.history import read_history

    return read_history(source)
