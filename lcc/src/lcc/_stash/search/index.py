"""The index of one scope's entries, in SQLite. It is only a cache of the session and the stash."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import filterfalse
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from lcc._core.model import Argument, Call
from lcc._core.text import decode, encode
from lcc._stash.search.entries import Entry, Text
from lcc._stash.search.terms import Stems, terms_of

_LOCK_WAIT_SECONDS = 120
_CALL_CHARACTERS = 2000
_EARLIEST_ROW = -(2**31)
_WEIGHTS = "3.0, 1.0, 1.0"
"""Of the columns `call`, `said` and `body`."""

_TABLES = {
    "facts": "TABLE facts (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID",
    "known": "TABLE known (id TEXT PRIMARY KEY) WITHOUT ROWID",
    "texts": "TABLE texts (id TEXT PRIMARY KEY, data BLOB, entry INTEGER)",
    "entries": """TABLE entries (row INTEGER PRIMARY KEY, key BLOB UNIQUE, tool TEXT, kind TEXT,
        target BLOB, failed INTEGER, in_context INTEGER, number INTEGER, rest TEXT)""",
    "paths": "TABLE paths (name BLOB, path BLOB, entry INTEGER, PRIMARY KEY (name, entry, path))",
    "terms": "VIRTUAL TABLE terms USING fts5(call, said, body, content='', tokenize='ascii')",
    "vocabulary": "VIRTUAL TABLE vocabulary USING fts5vocab(terms, row)",
}


class Filters(NamedTuple):
    tool: str = ""
    """A glob for the tool's name, letter case aside."""
    path: str = ""
    """A part of the path of a file that the call names, or a glob for it."""
    failed: bool = False
    only_what_left: bool = False


def plain_path(path: str) -> str:
    return path.replace("\\", "/").removeprefix("./")


def _storable(text: str) -> str:
    """A text without lone surrogates, which SQLite refuses."""
    return encode(text).decode(errors="replace")


def _file_name(path: str) -> bytes:
    return encode(PurePosixPath(plain_path(path)).name.lower())


class Index:
    def __init__(self, path: Path | None = None) -> None:
        """Open the index at `path`, or without one, a new one in memory."""
        self._database = sqlite3.connect(
            path or ":memory:",
            timeout=_LOCK_WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        try:
            if not self._rows("SELECT 1 FROM sqlite_master LIMIT 1"):
                with self.writing():
                    self._create_tables()
        except sqlite3.Error:
            self.close()
            raise

    def close(self) -> None:
        self._database.close()

    def __del__(self) -> None:
        if hasattr(self, "_database"):
            self.close()

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        return self._database.execute(query, parameters).fetchall()

    def _create_tables(self) -> None:
        for definition in _TABLES.values():
            self._rows("CREATE " + definition.replace("TABLE", "TABLE IF NOT EXISTS", 1))
        self._rows("CREATE INDEX IF NOT EXISTS by_target ON entries (target)")

    # Writing

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._database:
            self._rows("BEGIN IMMEDIATE")
            yield

    def clear(self) -> None:
        for name in reversed(_TABLES):
            self._rows(f"DROP TABLE {name}")
        self._create_tables()

    def fact(self, name: str) -> Any:
        """Return what was noted under this name about the state of the index, or `None`."""
        for (value,) in self._rows("SELECT value FROM facts WHERE name = ?", name):
            return json.loads(value)
        return None

    def note_fact(self, name: str, value: object) -> None:
        self._rows("REPLACE INTO facts VALUES (?, ?)", name, json.dumps(value))

    def __contains__(self, blob_id: object) -> bool:
        """Whether a text, a picture or a note with this id has been taken in."""
        return bool(self._rows("SELECT 1 FROM known WHERE id = ?", blob_id))

    def note_known(self, ids: Iterable[str]) -> None:
        rows = [(blob_id,) for blob_id in ids]
        self._database.executemany("INSERT OR IGNORE INTO known VALUES (?)", rows)

    def has(self, entry: Entry) -> bool:
        return bool(self._rows("SELECT 1 FROM entries WHERE key = ?", encode(entry.key)))

    def add(self, entries: Iterable[Entry]) -> None:
        """Add those of the entries that are new, which come after all others."""
        number = self.call_count
        row = max(self._rows("SELECT max(row) FROM entries")[0][0] or 0, 0)
        stems = Stems()
        for entry in filterfalse(self.has, entries):
            if entry.call:
                number += 1
            row += 1
            self._insert(entry, row, number, stems)
        self.note_fact("calls", number)

    def add_earlier(self, entries: Iterable[Entry]) -> None:
        """Add those of the entries that are new, which come before all that `add` is given."""
        row = self._rows("SELECT max(row) FROM entries WHERE row < 0")[0][0] or _EARLIEST_ROW
        stems = Stems()
        for entry in filterfalse(self.has, entries):
            row += 1
            self._insert(entry, row, 0, stems)

    def _insert(self, entry: Entry, row: int, number: int, stems: Stems) -> None:
        call = entry.call or Call("", "")
        texts = [(text.id, text.is_input, text.arguments) for text in entry.texts]
        said = [entry.said_before, entry.said_after]
        call_fields = (call.id, call.tool, call.kind, call.target, call.paths, call.span)
        rest = json.dumps([entry.what, entry.time, said, call_fields, texts])
        tool = _storable(call.tool.lower())
        columns = (encode(entry.key), tool, call.kind, encode(call.target), entry.failed)
        query = "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        self._rows(query, row, *columns, entry.in_context, number, rest)
        for text in entry.texts:
            self._rows("REPLACE INTO texts VALUES (?, ?, ?)", text.id, encode(text.text), row)
        self.note_known(text.id for text in entry.texts)
        for path in call.paths:
            named = (_file_name(path), encode(plain_path(path)), row)
            self._rows("INSERT OR IGNORE INTO paths VALUES (?, ?, ?)", *named)
        of_call, of_body = searched_texts(entry)
        terms = [" ".join(terms_of(text, stems)) for text in (of_call, "\n".join(said), of_body)]
        self._rows("INSERT INTO terms (rowid, call, said, body) VALUES (?, ?, ?, ?)", row, *terms)

    def set_context(self, entries: Iterable[Entry]) -> None:
        """Note that these entries, and no others, are whole in the context."""
        self._rows("UPDATE entries SET in_context = 0 WHERE in_context")
        keys = [(encode(entry.key),) for entry in entries if entry.in_context]
        self._database.executemany("UPDATE entries SET in_context = 1 WHERE key = ?", keys)

    # Reading

    @property
    def call_count(self) -> int:
        return int(self.fact("calls") or 0)

    @property
    def entry_count(self) -> int:
        return int(self._rows("SELECT count(*) FROM entries")[0][0])

    def entry(self, row: int) -> Entry:
        query = "SELECT failed, in_context, number, rest FROM entries WHERE row = ?"
        ((failed, in_context, number, rest),) = self._rows(query, row)
        what, time, said, (*named, paths, span), listed = json.loads(rest)
        call = None
        if what == "call":
            call_id, tool, kind, target = named
            call = Call(call_id, tool, kind, target, tuple(paths), span and tuple(span))
        texts = []
        for blob_id, is_input, arguments in listed:
            ((data,),) = self._rows("SELECT data FROM texts WHERE id = ?", blob_id)
            of_text = tuple(Argument(*argument) for argument in arguments)
            texts.append(Text(blob_id, decode(data), is_input, of_text))
        return Entry(
            what, texts, call, bool(failed), time, said[0], said[1], bool(in_context), number, row
        )

    def entries_with(self, term: str) -> int:
        for (count,) in self._rows("SELECT doc FROM vocabulary WHERE term = ?", term):
            return int(count)
        return 0

    def _select(
        self, columns: str, rest: str, filters: Filters, order: str, *parameters: object
    ) -> list[Any]:
        """Run `SELECT columns FROM rest`, whose last clause is a WHERE, under the filters."""
        # What is said in the context needs no search, and would always match the words just used.
        conditions = ["NOT (in_context AND tool = '')"]
        values: list[object] = []
        if filters.only_what_left:
            conditions.append("NOT in_context")
        if filters.failed:
            conditions.append("failed")
        if filters.tool:
            conditions.append("(tool GLOB ? OR kind = ? AND tool != '')")
            values += [_storable(filters.tool.lower())] * 2
        if filters.path:
            conditions.append(
                "(CAST(target AS TEXT) GLOB ? OR "
                "row IN (SELECT entry FROM paths WHERE CAST(path AS TEXT) GLOB ?))"
            )
            values += ["*" + _storable(plain_path(filters.path)).replace("[", "[[]") + "*"] * 2
        query = f"SELECT {columns} FROM {rest} AND {' AND '.join(conditions)} ORDER BY {order}"
        return self._rows(query, *parameters, *values)

    def best_for(self, terms: Sequence[str], filters: Filters, most: int) -> list[int]:
        """Return the rows that match any of the terms best, by BM25."""
        match = " OR ".join(f'"{term}"' for term in terms)
        order = f"bm25(terms, {_WEIGHTS}), row DESC LIMIT {most}"
        return [row for (row,) in self._select("row", _MATCHING, filters, order, match)]

    def newest_with(
        self, phrases: Iterable[Sequence[str]], filters: Filters, most: int, column: str = ""
    ) -> list[int]:
        """Return the newest rows that have each of these sequences of terms."""
        prefix = f"{column}:" if column else "{call body}:"
        match = " AND ".join(f'{prefix}"{" ".join(phrase)}"' for phrase in phrases)
        rows = self._select("row", _MATCHING, filters, f"terms.rowid DESC LIMIT {most}", match)
        return [row for (row,) in rows]

    def newest(self, filters: Filters, most: int) -> list[int]:
        rows = self._select("row", "entries WHERE 1", filters, f"row DESC LIMIT {most}")
        return [row for (row,) in rows]

    def with_target(self, target: str, filters: Filters, most: int) -> list[int]:
        order = f"in_context, row DESC LIMIT {most}"
        rows = self._select("row", "entries WHERE target = ?", filters, order, encode(target))
        return [row for (row,) in rows]

    def with_file(self, path: str, filters: Filters) -> list[tuple[int, str, str]]:
        """Return the calls on a file whose path ends so, newest first: the row, kind and path."""
        ending = "/" + plain_path(path).lower().lstrip("/")
        rest = "paths JOIN entries ON row = entry WHERE name = ?"
        found = []
        for row, kind, data in self._select(
            "row, kind, path", rest, filters, "row DESC", _file_name(path)
        ):
            if f"/{decode(data).lower()}".endswith(ending):
                found.append((row, kind, decode(data)))
        return found

    def scan_for(self, phrase: str, filters: Filters, most: int) -> list[int]:
        """Return the newest rows whose texts hold a lowered phrase, by reading all of them."""
        wanted = encode(phrase)
        self._database.create_function("holds", 1, lambda data: wanted in data.lower())
        rest = "texts JOIN entries ON row = entry WHERE holds(data)"
        return [row for (row,) in self._select("row", rest, filters, f"row DESC LIMIT {most}")]

    def was_run_again(self, entry: Entry) -> bool:
        if not (entry.call and entry.call.target):
            return False
        query = "SELECT 1 FROM entries WHERE target = ? AND row > ? AND kind = ? LIMIT 1"
        return bool(self._rows(query, encode(entry.call.target), entry.row, entry.call.kind))

    def was_changed_later(self, paths: Collection[str], row: int) -> bool:
        query = """SELECT 1 FROM paths JOIN entries ON row = entry
            WHERE name = ? AND path = ? AND entry > ? AND kind = 'edit' AND NOT failed LIMIT 1"""
        for path in paths:
            if self._rows(query, _file_name(path), encode(plain_path(path)), row):
                return True
        return False


_MATCHING = "terms CROSS JOIN entries ON row = terms.rowid WHERE terms MATCH ?"


def searched_texts(entry: Entry) -> tuple[str, str]:
    """Return the text that names an entry's call, and all its other text."""
    of_call = []
    of_body = []
    if entry.call:
        of_call += [entry.call.tool, entry.call.target]
    for text in entry.texts:
        # An edit's input is content. That of any other call says what was asked.
        names_call = text.is_input and entry.call and entry.call.kind != "edit"
        if names_call and len(text.text) <= _CALL_CHARACTERS:
            of_call.append(text.text)
        else:
            of_body.append(text.text)
    return "\n".join(of_call), "\n".join(of_body)
