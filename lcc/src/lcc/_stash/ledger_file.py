"""The ledger's SQLite file: its schema, its migration, and what happens when it is damaged."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from lcc._core.errors import StashError
from lcc._core.files import make_private_folder

VERSION = 2
_LOCK_WAIT_SECONDS = 60

_CREATE_VERSION_1 = (
    """CREATE TABLE IF NOT EXISTS passes (
        time REAL NOT NULL, via TEXT NOT NULL, outcome TEXT NOT NULL, provider TEXT NOT NULL,
        tokens_before INTEGER NOT NULL, tokens_after INTEGER NOT NULL,
        session TEXT NOT NULL, output_session TEXT NOT NULL,
        source TEXT NOT NULL, output TEXT NOT NULL, stash TEXT NOT NULL,
        folder TEXT NOT NULL, project TEXT NOT NULL, id INTEGER PRIMARY KEY)""",
    """CREATE TABLE IF NOT EXISTS blobs (
        digest TEXT NOT NULL, call TEXT NOT NULL, kind TEXT NOT NULL, found INTEGER NOT NULL,
        pass INTEGER NOT NULL, PRIMARY KEY (digest, pass, call, kind)) WITHOUT ROWID""",
    "CREATE INDEX IF NOT EXISTS blobs_by_pass ON blobs (pass)",
    "CREATE INDEX IF NOT EXISTS passes_by_session ON passes (session)",
    "CREATE INDEX IF NOT EXISTS passes_by_output ON passes (output_session)",
)
_MIGRATE_TO_VERSION_2 = (
    # Version 1 had a sentence for the outcome.
    "ALTER TABLE passes ADD COLUMN detail TEXT NOT NULL DEFAULT ''",
    """UPDATE passes SET detail = substr(CAST(outcome AS TEXT), 10)
        WHERE substr(CAST(outcome AS TEXT), 1, 9) IN ('skipped: ', 'summary: ')""",
    """UPDATE passes SET outcome = CASE substr(CAST(outcome AS TEXT), 1, 7)
        WHEN 'restore' THEN 'RESTORED' WHEN 'not wor' THEN 'NOT_WORTH_IT'
        WHEN 'asked f' THEN 'ASKED' WHEN 'skipped' THEN 'SKIPPED' WHEN 'summary' THEN 'SUMMARY'
        WHEN 'failed:' THEN
            CASE WHEN outcome LIKE '%stash%' THEN 'STASH_FAILED' ELSE 'OUTPUT_FAILED' END
        ELSE 'COMPACTED' END""",
    # It also gave an array the hash of its opening as an id, which other arrays share.
    """UPDATE passes SET session = '', output_session = ''
        WHERE session = output_session AND length(session) = 32 AND session NOT GLOB '*[^0-9a-f]*'
        AND via != 'hook' AND id NOT IN (SELECT pass FROM blobs WHERE kind = 'text')""",
)
_STEPS = (_CREATE_VERSION_1, _MIGRATE_TO_VERSION_2)


class LedgerWasDamaged(StashError):
    """The file was no sound ledger, and has been set aside."""


def _is_damage(error: sqlite3.Error) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return True
    return str(error).startswith(("no such", "Could not decode", "unsupported file format"))


class LedgerFile:
    def __init__(self, path: Path, notify: Callable[[str], None]) -> None:
        self.path = path
        self._notify = notify

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A write transaction on the current schema. While it lasts, no pass can record a claim."""
        try:
            make_private_folder(self.path.parent)
            if not self.path.exists():
                self.path.touch(0o600)
        except OSError as error:
            raise StashError(f"cannot create the ledger {self.path}: {error.strerror}") from error
        with self._connection() as database:
            database.execute("BEGIN IMMEDIATE")
            version = self._version(database)
            for step in _STEPS[version:]:
                for statement in step:
                    database.execute(statement)
            if version < VERSION:
                database.execute(f"PRAGMA user_version = {VERSION}")
            yield database
            database.execute("COMMIT")

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection | None]:
        """A read transaction, or `None` if nothing was ever recorded. It creates no file."""
        if not self.path.exists():
            yield None
            return
        with self._connection() as database:
            database.execute("BEGIN")
            version = self._version(database)
            if version == 0 and self.path.stat().st_size == 0:
                yield None
                return
            # With a version of 0, the file is cut short, and the caller's query will show that.
            if version in (0, VERSION):
                yield database
                return
        with self.writing() as database:
            yield database

    def _version(self, database: sqlite3.Connection) -> int:
        version: int = database.execute("PRAGMA user_version").fetchone()[0]
        if version > VERSION:
            raise StashError(f"the ledger {self.path} is from a newer lcc; upgrade this one")
        return version

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            status = self.path.stat()
        except OSError as error:
            raise LedgerWasDamaged(f"the ledger {self.path} has just been set aside") from error
        try:
            database = sqlite3.connect(self.path, timeout=_LOCK_WAIT_SECONDS, isolation_level=None)
            with closing(database):
                yield database
        except sqlite3.Error as error:
            if _is_damage(error) or self.path.is_dir():
                self._set_aside(status, error)
                raise LedgerWasDamaged(f"the ledger {self.path} was damaged; try again") from error
            raise StashError(f"cannot use the ledger {self.path}: {error}") from error

    def _set_aside(self, damaged: os.stat_result, cause: Exception) -> None:
        aside = self.path.with_name(f"{self.path.name}.damaged-{time.time_ns()}")
        try:
            if not os.path.samestat(self.path.stat(), damaged):
                return  # another process was quicker, and has begun a new one
            self.path.rename(aside)
        except FileNotFoundError:
            return
        except OSError as error:
            raise StashError(f"the ledger {self.path} is damaged: {cause}") from error
        self._notify(
            f"the ledger was damaged ({cause}), and is now {aside}. No blob is lost with it, but "
            "one in another stash than the usual one now needs --stash"
        )
