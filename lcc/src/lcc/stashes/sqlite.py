"""One SQLite file, in which each blob is compressed with zlib."""

from __future__ import annotations

import os
import sqlite3
import time
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from lcc import InputError
from lcc.plugin import PluginInfo, StashEntry, hookimpl, is_shared, make_private_folder, sync_folder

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


def _decompress(data: bytes) -> bytes:
    try:
        return zlib.decompress(data)
    except (zlib.error, TypeError):
        return b""  # which the host's hash check reports as damage


def _has_schema(database: sqlite3.Connection) -> bool:
    """Whether a database holds a stash yet. Raise `OSError` if it is not one to use."""
    application, version, tables = database.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and application != _APPLICATION_ID:
        raise OSError("it is another program's database")
    if version > VERSION:
        raise OSError("it is from a newer lcc; upgrade this one")
    return bool(tables)


def _as_parameters(values: Iterable[str]) -> list[tuple[str]]:
    return [(value,) for value in values]


class SqliteStash:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.location = f"{_SCHEME}{path.as_posix()}"

    @property
    def shared(self) -> bool:
        return is_shared(self._path)

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[sqlite3.Connection]:
        """Connect for one transaction. SQLite's errors are raised as `OSError`."""
        try:
            database = sqlite3.connect(self._path, timeout=_LOCK_WAIT_SECONDS, isolation_level=None)
            with closing(database):
                database.execute("PRAGMA fullfsync = ON")  # only macOS needs it
                database.execute(f"BEGIN {kind}")
                yield database
                database.execute("COMMIT")
        except sqlite3.Error as error:
            raise OSError(str(error)) from error

    def _select(self, query: str, parameter_sets: Iterable[tuple[str, ...]]) -> list[Any]:
        """Run a query once for each set of parameters, and return all the rows."""
        if not self._path.exists():
            return []
        rows: list[Any] = []
        with self._transaction("DEFERRED") as database:
            if _has_schema(database):
                for parameters in parameter_sets:
                    rows.extend(database.execute(query, parameters))
        return rows

    def put(self, blobs: Mapping[str, bytes]) -> None:
        rows = []
        for digest, data in blobs.items():
            rows.append((digest, len(data), time.time(), zlib.compress(data)))
        make_private_folder(self._path.parent)
        if not self._path.exists():
            self._path.touch(0o600)
        with self._transaction("IMMEDIATE") as database:
            if not _has_schema(database):
                for statement in _SCHEMA:
                    database.execute(statement)
            database.executemany("INSERT OR REPLACE INTO blobs VALUES (?, ?, ?, ?)", rows)
        # SQLite commits by deleting its journal, which a power cut could bring back.
        sync_folder(self._path.parent)

    def get(self, digests: Collection[str]) -> dict[str, bytes]:
        query = "SELECT digest, data FROM blobs WHERE digest = ?"
        blobs = {}
        for digest, data in self._select(query, _as_parameters(digests)):
            blobs[digest] = _decompress(data)
        return blobs

    def match(self, prefixes: Collection[str]) -> list[str]:
        # "g" sorts after every hex digit, and a range can use the index.
        query = "SELECT digest FROM blobs WHERE digest >= ?1 AND digest < ?1 || 'g'"
        return [digest for (digest,) in self._select(query, _as_parameters(prefixes))]

    def entries(self) -> list[StashEntry]:
        entries = []
        query = "SELECT digest, size, stored_at FROM blobs"
        for digest, size, stored_at in self._select(query, [()]):
            entries.append(StashEntry(digest, size, stored_at))
        return entries

    def delete(self, digests: Collection[str]) -> None:
        if not self._path.exists():
            return
        with self._transaction("IMMEDIATE") as database:
            if _has_schema(database):
                database.executemany("DELETE FROM blobs WHERE digest = ?", _as_parameters(digests))


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="One compressed SQLite file")


@hookimpl
def lcc_open_stash(location: str) -> SqliteStash:
    if not location.startswith(_SCHEME) or location == _SCHEME:
        raise InputError(f"write {_SCHEME}relative.db or {_SCHEME}/absolute.db, not {location}")
    path = os.path.expanduser(location.removeprefix(_SCHEME))
    return SqliteStash(Path(os.path.realpath(path)))
