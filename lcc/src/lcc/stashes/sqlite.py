"""One SQLite file, in which each blob is compressed with zlib."""

from __future__ import annotations

import os
import sqlite3
import time
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from lcc import InputError
from lcc.plugin import PluginInfo, StashEntry, hookimpl, is_shared, make_private_folder

VERSION = 1
_APPLICATION_ID = 0x6C636373  # "lccs"
_SCHEME = "sqlite:///"
_LOCK_WAIT_SECONDS = 60
_SCHEMA = (
    """CREATE TABLE blobs (digest TEXT PRIMARY KEY, size INTEGER NOT NULL,
        stored_at REAL NOT NULL, data BLOB NOT NULL)""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)


def _inflated(data: bytes) -> bytes:
    try:
        return zlib.decompress(data)
    except (zlib.error, TypeError):
        return b""  # which the host's hash check reports as damage


class SqliteStash:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.location = f"{_SCHEME}{path.as_posix()}"

    @property
    def shared(self) -> bool:
        return is_shared(self._path)

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[tuple[sqlite3.Connection, bool]]:
        """The connection, and whether the file holds a stash yet."""
        try:
            database = sqlite3.connect(self._path, timeout=_LOCK_WAIT_SECONDS, isolation_level=None)
            with closing(database):
                database.execute(f"BEGIN {kind}")
                owner, version, tables = database.execute(
                    "SELECT *, (SELECT count(*) FROM sqlite_master) "
                    "FROM pragma_application_id, pragma_user_version"
                ).fetchone()
                if tables and owner != _APPLICATION_ID:
                    raise OSError("it is another program's database")
                if version > VERSION:
                    raise OSError("it is from a newer lcc; upgrade this one")
                yield database, bool(tables)
                database.execute("COMMIT")
        except sqlite3.Error as error:
            raise OSError(str(error)) from error

    def _select(self, query: str, each: Collection[tuple[str, ...]]) -> list[Any]:
        if not self._path.exists():
            return []
        with self._transaction("DEFERRED") as (database, ready):
            return [row for given in each if ready for row in database.execute(query, given)]

    def put(self, blobs: Mapping[str, bytes]) -> None:
        rows = [
            (digest, len(data), time.time(), zlib.compress(data)) for digest, data in blobs.items()
        ]
        make_private_folder(self._path.parent)
        if not self._path.exists():
            self._path.touch(0o600)
        with self._transaction("IMMEDIATE") as (database, ready):
            for statement in () if ready else _SCHEMA:
                database.execute(statement)
            database.executemany("INSERT OR REPLACE INTO blobs VALUES (?, ?, ?, ?)", rows)

    def get(self, digests: Collection[str]) -> dict[str, bytes]:
        rows = self._select("SELECT digest, data FROM blobs WHERE digest = ?", list(zip(digests)))
        return {digest: _inflated(data) for digest, data in rows}

    def match(self, prefixes: Collection[str]) -> list[str]:
        query = "SELECT digest FROM blobs WHERE digest >= ?1 AND digest < ?1 || 'g'"
        return [digest for (digest,) in self._select(query, list(zip(prefixes)))]

    def entries(self) -> list[StashEntry]:
        rows = self._select("SELECT digest, size, stored_at FROM blobs", [()])
        return [StashEntry(*row) for row in rows]

    def delete(self, digests: Collection[str]) -> None:
        if self._path.exists():
            with self._transaction("IMMEDIATE") as (database, ready):
                if ready:
                    database.executemany("DELETE FROM blobs WHERE digest = ?", zip(digests))


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="One compressed SQLite file")


@hookimpl
def lcc_open_stash(location: str) -> SqliteStash:
    if not location.startswith(_SCHEME) or location == _SCHEME:
        raise InputError(f"write {_SCHEME}relative.db or {_SCHEME}/absolute.db, not {location}")
    return SqliteStash(Path(os.path.realpath(os.path.expanduser(location.removeprefix(_SCHEME)))))
