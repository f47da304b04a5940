"""The index of passes and of the blobs that each stashed. It holds no content."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from lcc._core.errors import StashError
from lcc._core.events import Event, Outcome
from lcc._core.text import decode, encode
from lcc._stash.ledger_file import LedgerFile, LedgerWasDamaged


class Claim(NamedTuple):
    """That a pass depends on a blob."""

    digest: str
    call: str
    """The id of the call whose input or output the blob is."""
    kind: str
    found: bool = False
    """The stash had it before this ledger knew it, so someone else may depend on it."""


class Use(NamedTuple):
    claim: Claim
    event: Event


class Ledger:
    """It is only an index. A damaged one is set aside, and one that cannot be read is empty."""

    def __init__(self, folder: Path, notify: Callable[[str], None]) -> None:
        self.path = folder / "ledger.db"
        self._file = LedgerFile(self.path, notify)
        self._notify = notify
        self.is_required = False
        """Whether a ledger that cannot be read is an error, as it is for whoever deletes blobs."""

    def record(self, event: Event, claims: Collection[Claim] = ()) -> Event:
        """Add an event with the blobs that it is about to store. Returns it with its number."""
        try:
            return self._insert(event, claims)
        except LedgerWasDamaged:
            return self._insert(event, claims)

    def _insert(self, event: Event, claims: Collection[Claim]) -> Event:
        marks = ", ".join(["?"] * len(event))
        with self._file.writing() as database:
            added = database.execute(f"INSERT INTO passes VALUES ({marks})", _to_sql(event))
            rows = [_to_sql((*claim, added.lastrowid)) for claim in claims]
            database.executemany("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?, ?, ?)", rows)
        return event._replace(id=added.lastrowid)

    def _update(self, statement: str, *parameters: object) -> None:
        with suppress(LedgerWasDamaged), self._file.writing() as database:
            database.execute(statement, _to_sql(parameters))

    def set_outcome(self, event: Event, outcome: Outcome) -> None:
        self._update("UPDATE passes SET outcome = ? WHERE id = ?", outcome, event.id)

    def relocate(self, old_stash: str, new_stash: str) -> None:
        self._update("UPDATE passes SET stash = ? WHERE stash = ?", new_stash, old_stash)

    def drop_repeats(self, event: Event) -> None:
        """Forget earlier claims that say nothing that those of this event do not."""
        self._update(
            """DELETE FROM blobs WHERE (digest, pass, call, kind) IN (
                SELECT old.digest, old.pass, old.call, old.kind FROM blobs AS new
                JOIN blobs AS old ON old.digest = new.digest AND old.pass < new.pass
                    AND old.call = new.call AND old.kind = new.kind AND NOT old.found
                JOIN passes AS a ON a.id = old.pass JOIN passes AS b ON b.id = new.pass
                WHERE new.pass = ?
                AND (a.session, a.output_session, a.source, a.output, a.stash, a.folder)
                  = (b.session, b.output_session, b.source, b.output, b.stash, b.folder))""",
            event.id,
        )

    @contextmanager
    def collecting(self, digests: Iterable[str], last_pass: int, stash: str) -> Iterator[list[str]]:
        """Give the digests that no pass after `last_pass` has claimed, and then forget them.

        No pass can record a claim meanwhile, so the caller may delete their blobs.
        """
        claimed = "SELECT 1 FROM blobs WHERE digest = ? AND pass > ?"
        forget = (
            "DELETE FROM blobs WHERE digest = ? AND (SELECT stash FROM passes WHERE id = pass) = ?"
        )
        with self._file.writing() as database:
            unclaimed = []
            for digest in digests:
                if not database.execute(claimed, (digest, last_pass)).fetchall():
                    unclaimed.append(digest)
            yield unclaimed
            for digest in unclaimed:
                database.execute(forget, _to_sql((digest, stash)))

    def _select(self, query: str, *parameter_sets: tuple[object, ...]) -> list[list[Any]]:
        """Run a query once for each set of parameters, and return all the rows."""
        rows = []
        try:
            with self._file.reading() as database:
                if database is None:
                    return []
                for parameters in parameter_sets:
                    for row in database.execute(query, _to_sql(parameters)):
                        rows.append(_from_sql(row))
        except LedgerWasDamaged:
            return []
        except (StashError, OSError) as error:
            if self.is_required:
                raise
            self._notify(f"went without the ledger: {error}")
            return []
        return rows

    def _uses(self, condition: str, *parameter_sets: tuple[object, ...]) -> list[Use]:
        query = (
            "SELECT digest, call, kind, found, passes.* FROM blobs JOIN passes ON id = pass "
            f"WHERE {condition} ORDER BY id DESC"
        )
        uses = []
        for digest, call, kind, found, *event in self._select(query, *parameter_sets):
            uses.append(Use(Claim(digest, call, kind, bool(found)), _event(event)))
        return uses

    def uses_of(self, prefixes: Collection[str]) -> list[Use]:
        """Every time that a blob with one of these prefixes was stashed."""
        if not prefixes:
            return []
        ranges = [(prefix, prefix + "g") for prefix in prefixes]  # "g" follows every hex digit
        return self._uses("digest >= ? AND digest < ?", *ranges)

    def known_among(self, digests: Collection[str]) -> set[str]:
        """Those of these whole digests that any pass has claimed."""
        if not digests:
            return set()
        query = "SELECT digest FROM blobs WHERE digest = ? LIMIT 1"
        return {digest for (digest,) in self._select(query, *zip(digests))}

    def all_uses(self) -> list[Use]:
        return self._uses("1", ())

    def uses_in_session(self, session_id: str) -> list[Use]:
        """What left this session, or the sessions that it is a copy of, newest first."""
        if not session_id:
            return []
        lineage = """id IN (
            WITH RECURSIVE earlier(name) AS (
                VALUES (?1) UNION SELECT session FROM passes JOIN earlier ON output_session = name
                WHERE session != '')
            SELECT id FROM passes WHERE session = ?1 OR output_session IN earlier)"""
        return self._uses(lineage, (session_id,))

    def _column(self, query: str, *parameters: object) -> list[str]:
        return [value for (value,) in self._select(query, parameters) if value]

    def digests_in_stash(self, location: str) -> set[str]:
        query = "SELECT digest FROM blobs WHERE pass IN (SELECT id FROM passes WHERE stash = ?)"
        return set(self._column(query, location))

    def digests_of(self, event: Event) -> list[str]:
        return self._column("SELECT DISTINCT digest FROM blobs WHERE pass = ?", event.id)

    def references(self) -> list[str]:
        """Every file and session that a pass has read or written."""
        return self._column("SELECT source FROM passes UNION SELECT output FROM passes")

    def stash_locations(self) -> list[str]:
        return self._column("SELECT DISTINCT stash FROM passes")

    def events(self, *, session_id: str = "", folder: str = "", limit: int) -> list[Event]:
        """The latest events, newest first: of one session, in one folder, or of all."""
        query = """SELECT * FROM passes
            WHERE (?1 = '' OR ?1 IN (session, output_session))
            AND (?2 = '' OR ?2 IN (folder, project)) ORDER BY id DESC LIMIT ?3"""
        return [_event(row) for row in self._select(query, (session_id, folder, limit))]


def _event(row: list[Any]) -> Event:
    time, via, outcome, *rest = row
    return Event(time, via, Outcome[outcome], *rest)


def _to_sql(values: Iterable[object]) -> list[object]:
    """SQLite's text takes no lone surrogate, which a file name may hold. Its blobs do."""
    converted: list[object] = []
    for value in values:
        if isinstance(value, str) and not value.isprintable():
            converted.append(encode(value))
        elif isinstance(value, Outcome):
            converted.append(value.name)
        else:
            converted.append(value)
    return converted


def _from_sql(values: Iterable[Any]) -> list[Any]:
    return [decode(value) if isinstance(value, bytes) else value for value in values]
