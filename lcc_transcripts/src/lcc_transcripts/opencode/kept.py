"""The file in which lcc keeps a session's passes, one on each line. The plugin reads it too.

It lies beside OpenCode's database. `passes.py` says what a pass holds.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

from lcc import LccError
from lcc.plugin import Source, make_private_folder, sync_folder, write_whole
from lcc_transcripts._shared.records import Record, as_str, dump_line, read_lines
from lcc_transcripts.opencode import database
from lcc_transcripts.opencode.folders import data_folder


def _file_of(session_id: str) -> Path:
    return data_folder() / "lcc" / f"{quote(session_id, safe='')}.jsonl"


def read_passes(session_id: str) -> list[Record]:
    try:
        return [line.record for line in read_lines(Source(_file_of(session_id)))]
    except FileNotFoundError:
        return []


def add_pass(session_id: str, new_pass: Record, undone_ids: Container[str] = ()) -> None:
    """Add a pass all at once, and delete the files of sessions that the user has deleted.

    The passes made at undone messages go, or a redo would mix them with the new one.
    """
    # The database only serves to tidy up, so a live pass does not depend on reading it.
    with suppress(sqlite3.Error, OSError):
        for row in database.sessions(session_id):
            new_pass = new_pass | {"database": str(row.database)}
        listed = {row.id for row in database.sessions()}
        for other, is_deleted in unlisted_files(listed | {session_id}).items():
            if is_deleted:
                other.unlink()
    path = _file_of(session_id)
    try:
        kept = [each for each in read_passes(session_id) if each.get("last") not in undone_ids]
        make_private_folder(path.parent)
        write_whole(path, b"".join(map(dump_line, [*kept, new_pass])))
        sync_folder(path.parent)
    except OSError as error:
        raise LccError(f"cannot write {path}: {error.strerror}") from error


def unlisted_files(listed_ids: set[str]) -> dict[Path, bool]:
    """Return the files of other sessions than these, and whether each is known to be deleted.

    The others may be in a database that only some of the user's shells name.
    """
    files = {}
    for path in sorted((data_folder() / "lcc").glob("*.jsonl")):
        session_id = unquote(path.stem)
        if session_id in listed_ids:
            continue
        names = {as_str(each.get("database")) for each in read_passes(session_id)}
        files[path] = bool(names) and all(_lacks(Path(name), session_id) for name in names)
    return files


def _lacks(path: Path, session_id: str) -> bool:
    return path.is_file() and not database.rows_in(path, session_id)
