"""Read OpenCode's sessions from its database, which lcc only ever opens read-only."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from lcc.plugin import encode
from lcc_transcripts._shared.records import Record, as_dict, loads
from lcc_transcripts.opencode import NO_TOKENS
from lcc_transcripts.opencode.folders import databases

_SESSION_TABLES = {1: "session", 2: "session_v2"}
_HAS_A_RESPONSE = {
    1: "SELECT 1 FROM message WHERE session_id = s.id AND data LIKE '%\"assistant\"%'",
    2: "SELECT 1 FROM session_message WHERE session_id = s.id AND type = 'assistant'",
}


class Row(NamedTuple):
    """A session, as the database lists it."""

    database: Path
    line: int
    """The major version of OpenCode whose tables hold it."""
    id: str
    directory: str
    updated: int
    """In milliseconds."""
    is_resumable: bool
    """It has a response, and is neither archived nor a subagent's."""


@contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
        database.row_factory = sqlite3.Row
        database.execute("BEGIN")  # so that all queries see one moment of a running session
        yield database


def _tables(database: sqlite3.Connection) -> set[str]:
    return {row["name"] for row in database.execute("SELECT name FROM sqlite_master")}


def rows_in(path: Path, session_id: str | None = None) -> list[Row]:
    rows = []
    with _reading(path) as database:
        for line, table in _SESSION_TABLES.items():
            if table not in _tables(database):
                continue
            query = f"""SELECT id, directory, time_updated, parent_id IS NULL
                AND time_archived IS NULL AND EXISTS ({_HAS_A_RESPONSE[line]}) FROM {table} AS s"""
            if session_id is None:
                found = database.execute(query)
            else:
                found = database.execute(f"{query} WHERE id = ?", (session_id,))
            rows += [Row(path, line, *row) for row in found]
    return rows


def sessions(session_id: str | None = None) -> list[Row]:
    """Return each session once. OpenCode 2 copies those of OpenCode 1, and the newer one counts."""
    newest: dict[str, Row] = {}
    for path in databases():
        for row in rows_in(path, session_id):
            if row.id not in newest or row.updated >= newest[row.id].updated:
                newest[row.id] = row
    return list(newest.values())


def export(row: Row) -> Record:
    """Return a session in the form that OpenCode's own export gives."""
    with _reading(row.database) as database:
        query = f"SELECT * FROM {_SESSION_TABLES[row.line]} WHERE id = ?"
        fields = dict(database.execute(query, (row.id,)).fetchone() or {})
        info = {"id": row.id, "projectID": fields.get("project_id"), "title": fields.get("title")}
        info["time"] = {"created": fields.get("time_created"), "updated": row.updated}
        if fields.get("revert"):
            info["revert"] = loads(encode(fields["revert"]), "a record of OpenCode's")
        if row.line == 1:
            info |= {key: fields.get(key) for key in ("slug", "directory", "version")}
            return {"info": info, "messages": _messages_of_line_1(database, row.id)}
        info |= {"location": {"directory": row.directory}, "cost": 0, "tokens": NO_TOKENS}
        return {"info": info, "messages": _messages_of_line_2(database, row.id)}


def _data_of(row: sqlite3.Row) -> Record:
    return as_dict(loads(encode(row["data"]), "a record of OpenCode's"))


def _messages_of_line_1(database: sqlite3.Connection, session_id: str) -> list[Record]:
    parts: dict[str, list[Record]] = {}
    query = "SELECT id, message_id, data FROM part WHERE session_id = ? ORDER BY id"
    for row in database.execute(query, (session_id,)):
        ids = {"id": row["id"], "sessionID": session_id, "messageID": row["message_id"]}
        parts.setdefault(row["message_id"], []).append(_data_of(row) | ids)
    messages = []
    query = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
    for row in database.execute(query, (session_id,)):
        info = _data_of(row) | {"id": row["id"], "sessionID": session_id}
        messages.append({"info": info, "parts": parts.get(row["id"], [])})
    return messages


def _messages_of_line_2(database: sqlite3.Connection, session_id: str) -> list[Record]:
    parts: dict[str, list[Record]] = {}
    if "session_part" in _tables(database):  # it has the content of some responses
        query = "SELECT message_id, data FROM session_part WHERE session_id = ? ORDER BY ordinal"
        for row in database.execute(query, (session_id,)):
            parts.setdefault(row["message_id"], []).append(_data_of(row))
    messages = []
    query = "SELECT id, type, data FROM session_message WHERE session_id = ? ORDER BY seq"
    for row in database.execute(query, (session_id,)):
        message = _data_of(row) | {"id": row["id"], "type": row["type"]}
        if row["id"] in parts:
            message["content"] = parts[row["id"]]
        messages.append(message)
    return messages
