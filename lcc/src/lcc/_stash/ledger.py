"""The record of passes and of the ids that each stashed. It holds no content."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from lcc._core.errors import StashError
from lcc._core.files import make_private_folder
from lcc._core.text import decode, encode

VERSION = 1
STASH_FAILED = "failed: the stash could not be written"
_LOCK_WAIT_SECONDS = 60
_SCHEMA = (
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
    f"PRAGMA user_version = {VERSION}",
)


class Pass(NamedTuple):
    time: float
    via: str
    outcome: str
    provider: str = ""
    tokens_before: int = 0
    tokens_after: int = 0
    session: str = ""
    output_session: str = ""
    source: str = ""
    output: str = ""
    """The file that holds the stubs; empty if they went where lcc cannot look."""
    stash: str = ""
    folder: str = ""
    project: str = ""
    id: int | None = None

    @property
    def failed(self) -> bool:
        """It did not get as far as storing its blobs."""
        return self.outcome == STASH_FAILED


class Stashed(NamedTuple):
    digest: str
    call: str
    kind: str
    found: bool = False
    """The stash had it before this ledger knew it, so someone else may depend on it."""


class _Damaged(StashError):
    """The file was no sound ledger, and has been set aside."""


def _is_damage(error: sqlite3.Error) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return True
    return str(error).startswith(("no such", "Could not decode", "unsupported file format"))


class Ledger:
    """It is only an index. A damaged one is set aside, and one that cannot be read is empty."""

    def __init__(self, folder: Path, notices: list[str]) -> None:
        self.path = folder / "ledger.db"
        self._notices = notices

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        status = None
        try:
            status = self.path.stat()
            database = sqlite3.connect(self.path, timeout=_LOCK_WAIT_SECONDS, isolation_level=None)
            with closing(database):
                yield database
        except sqlite3.Error as error:
            if status and _is_damage(error):
                self._set_aside(status, error)
                raise _Damaged(f"the ledger {self.path} was damaged; try again") from error
            raise StashError(f"cannot use the ledger {self.path}: {error}") from error

    def _set_aside(self, damaged: os.stat_result, cause: Exception) -> None:
        aside = self.path.with_name(f"ledger.db.damaged-{time.time_ns()}")
        try:
            if not os.path.samestat(self.path.stat(), damaged):
                return  # another process was quicker, and has begun a new one
            self.path.rename(aside)
        except FileNotFoundError:
            return
        except OSError as error:
            raise StashError(f"the ledger {self.path} is damaged: {cause}") from error
        self._notices.append(
            f"the ledger was damaged ({cause}), and is now {aside}. No blob is lost with it, but "
            "one in another stash than the usual one now needs --stash"
        )

    def _version(self, database: sqlite3.Connection) -> int:
        version: int = database.execute("PRAGMA user_version").fetchone()[0]
        if version > VERSION:
            raise StashError(f"the ledger {self.path} is from a newer lcc; upgrade this one")
        return version

    @contextmanager
    def _locked(self) -> Iterator[sqlite3.Connection]:
        """A write transaction. While it lasts, no pass can start to stash."""
        try:
            make_private_folder(self.path.parent)
            if not self.path.exists():
                self.path.touch(0o600)
        except OSError as error:
            raise StashError(f"cannot create the ledger {self.path}: {error.strerror}") from error
        with self._open() as database:
            database.execute("BEGIN IMMEDIATE")
            for statement in () if self._version(database) else _SCHEMA:
                database.execute(statement)
            yield database
            database.execute("COMMIT")

    def record(self, entry: Pass, blobs: Collection[Stashed] = ()) -> int | None:
        """Add a pass with the blobs that it is about to store. Returns its number."""
        try:
            return self._insert(entry, blobs)
        except _Damaged:
            return self._insert(entry, blobs)

    def _insert(self, entry: Pass, blobs: Collection[Stashed]) -> int | None:
        with self._locked() as database:
            marks = ", ".join("?" * len(entry))
            number = database.execute(
                f"INSERT INTO passes VALUES ({marks})", _stored(entry)
            ).lastrowid
            rows = (_stored((*row, number)) for row in blobs)
            database.executemany("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?, ?, ?)", rows)
        return number

    def _update(self, statement: str, *parameters: object) -> None:
        with suppress(_Damaged), self._locked() as database:
            database.execute(statement, _stored(parameters))

    def amend(self, number: int | None, outcome: str) -> None:
        self._update("UPDATE passes SET outcome = ? WHERE id = ?", outcome, number)

    def relocate(self, old_stash: str, new_stash: str) -> None:
        self._update("UPDATE passes SET stash = ? WHERE stash = ?", new_stash, old_stash)

    def drop_repeats(self, number: int | None) -> None:
        """Forget earlier rows that say nothing that those of this pass do not."""
        self._update(
            """DELETE FROM blobs WHERE (digest, pass, call, kind) IN (
                SELECT old.digest, old.pass, old.call, old.kind FROM blobs AS new
                JOIN blobs AS old ON old.digest = new.digest AND old.pass < new.pass
                    AND old.call = new.call AND old.kind = new.kind AND NOT old.found
                JOIN passes AS a ON a.id = old.pass JOIN passes AS b ON b.id = new.pass
                WHERE new.pass = ?
                AND (a.session, a.output_session, a.source, a.output, a.stash, a.folder)
                  = (b.session, b.output_session, b.source, b.output, b.stash, b.folder))""",
            number,
        )

    @contextmanager
    def collecting(self, digests: Iterable[str], last_pass: int, stash: str) -> Iterator[list[str]]:
        """The digests that no pass after `last_pass` has claimed, forgotten once they are gone."""
        with self._locked() as database:
            claimed = "SELECT 1 FROM blobs WHERE digest = ? AND pass > ?"
            free = [d for d in digests if not database.execute(claimed, (d, last_pass)).fetchall()]
            yield free
            in_stash = "(SELECT stash FROM passes WHERE id = pass) = ?"
            forget = f"DELETE FROM blobs WHERE digest = ? AND {in_stash}"
            database.executemany(forget, (_stored((digest, stash)) for digest in free))

    def _rows(self, query: str, *each: tuple[object, ...]) -> list[list[Any]]:
        """Run the query once for each set of parameters. Reading creates nothing."""
        try:
            with self._open() as database:
                database.execute("BEGIN")
                if not self._version(database) and not self.path.stat().st_size:
                    return []
                results = (database.execute(query, _stored(parameters)) for parameters in each)
                return [_loaded(row) for rows in results for row in rows]
        except (FileNotFoundError, NotADirectoryError, _Damaged):
            return []
        except (StashError, OSError) as error:
            self._notices.append(f"went without the ledger: {error}")
            return []

    def _blobs(self, where: str, *each: tuple[object, ...]) -> list[tuple[Stashed, Pass]]:
        query = (
            "SELECT digest, call, kind, found, passes.* FROM blobs JOIN passes ON id = pass "
            f"WHERE {where} ORDER BY id DESC"
        )
        return [(Stashed(*row[:4]), Pass(*row[4:])) for row in self._rows(query, *each)]

    def lookup(self, prefixes: Collection[str]) -> list[tuple[Stashed, Pass]]:
        """Every time that a blob with one of these prefixes was stashed. `""` matches all."""
        if not prefixes:
            return []
        return self._blobs("digest >= ? AND digest < ?", *((p, p + "g") for p in prefixes))

    def of_session(self, session: str) -> list[tuple[Stashed, Pass]]:
        """What left this session, or the sessions that it is a copy of."""
        lineage = """id IN (
            WITH RECURSIVE earlier(name) AS (
                VALUES (?1) UNION SELECT session FROM passes JOIN earlier ON output_session = name)
            SELECT id FROM passes WHERE session = ?1 OR output_session IN earlier)"""
        return self._blobs(lineage, (session,)) if session else []

    def digests_in(self, stash: str) -> set[str]:
        query = "SELECT digest FROM blobs WHERE pass IN (SELECT id FROM passes WHERE stash = ?)"
        return {digest for (digest,) in self._rows(query, (stash,))}

    def digests_of_pass(self, number: int | None) -> list[str]:
        query = "SELECT digest FROM blobs WHERE pass = ?"
        return [digest for (digest,) in self._rows(query, (number,))]

    def files(self) -> set[str]:
        """Every file that a pass has read or written."""
        query = "SELECT source FROM passes UNION SELECT output FROM passes"
        return {name for (name,) in self._rows(query, ()) if name}

    def passes(self, *, session: str = "", folder: str = "", limit: int = 10) -> list[Pass]:
        """The latest passes, newest first: of one session, in one folder, or of all."""
        query = """SELECT * FROM passes
            WHERE (?1 = '' OR ?1 IN (session, output_session))
            AND (?2 = '' OR ?2 IN (folder, project)) ORDER BY id DESC LIMIT ?3"""
        parameters = (session, folder, limit)
        return [Pass(*row) for row in self._rows(query, parameters)]


def _stored(values: Iterable[object]) -> list[object]:
    """SQLite's text takes no lone surrogate, which a file name may hold. Its blobs do."""
    return [
        encode(value) if isinstance(value, str) and not value.isprintable() else value
        for value in values
    ]


def _loaded(values: Iterable[Any]) -> list[Any]:
    return [decode(value) if isinstance(value, bytes) else value for value in values]


def new_pass(via: str, outcome: str) -> Pass:
    return Pass(time.time(), via, outcome, folder=str(Path.cwd()))
