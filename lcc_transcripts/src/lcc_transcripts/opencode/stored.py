"""OpenCode's stored sessions, for the host: listing, exporting and saving them."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from lcc import InputError, SessionOpenError
from lcc.plugin import Session, dump_json
from lcc_transcripts._shared.records import Record, as_count, as_dict, parse
from lcc_transcripts._shared.system import command, command_in, is_same_folder
from lcc_transcripts.opencode import CLIENT, database, kept
from lcc_transcripts.opencode.folders import plugin_file

_LONGEST_STEP_SECONDS = 600
"""A turn that has been silent for longer is taken to have ended in a crash."""


def list_sessions(project: Path | None, session_id: str | None) -> Iterator[Session]:
    rows = database.sessions(session_id)
    for row in rows:
        if not project or (row.is_resumable and is_same_folder(row.directory, project)):
            yield Session(CLIENT, row.id, modified=row.updated / 1000)
    if project or session_id:
        return
    # gc must see the passes of a session whose database is not in sight.
    for path, is_deleted in kept.unlisted_files({row.id for row in rows}).items():
        if not is_deleted:
            yield Session(CLIENT, path.stem, path)


def _export(session: Session) -> Record | None:
    try:
        for row in database.sessions(session.id):
            return database.export(row)
    except (sqlite3.Error, ValueError) as error:
        raise InputError(f"cannot read {session.reference} from its database: {error}") from error
    return None


def export_session(session: Session) -> bytes | None:
    export = _export(session)
    if not export:
        return None
    return dump_json(export | {"lcc": kept.read_passes(session.id)})


def save_session(session: Session, content: bytes) -> str:
    if not plugin_file().exists():
        raise InputError(
            "lcc never writes to OpenCode's database, so a session only changes through lcc's "
            "plugin. Run `lcc setup opencode` first, or pass --copy for a session to import"
        )
    from lcc_transcripts.opencode.document import Export

    export = Export(parse(content))
    kept.add_pass(session.id, export.passes[-1], export.undone_ids)
    return command_in(export.cwd, command("opencode", "--session", session.id))


def refuse_if_answering(session: Session) -> None:
    """Refuse a session in mid-turn. An open one that is idle takes up a pass by itself."""
    for stored in reversed(as_dict(_export(session)).get("messages", ())):
        message = as_dict(stored.get("info", stored))
        role = message.get("role", message.get("type"))
        if role == "idle":
            return
        if role not in ("user", "assistant"):
            continue
        times = as_dict(message.get("time"))
        has_ended = "completed" in times and message.get("finish") != "tool-calls"
        silence = time.time() - max(map(as_count, times.values()), default=0) / 1000
        if has_ended or message.get("error") or silence > _LONGEST_STEP_SECONDS:
            return
        raise SessionOpenError("OpenCode is answering in this session; wait until it has finished")
