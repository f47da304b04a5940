"""Bring an index up to date with its scope. Of a file that has only grown, it reads the end."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from lcc._core.errors import InputError, LccError
from lcc._core.model import Stretch
from lcc._core.source import Source
from lcc._core.stubs import FOLD_START, ID_DIGITS, REVERSAL_START, digest_of
from lcc._core.text import line_end_of
from lcc._core.text_files import text_blob
from lcc._plugins.readers import history_by, read
from lcc._stash.backend import batches
from lcc._stash.folds import decode_fold
from lcc._stash.ids import short_ids, unmatched
from lcc._stash.notes import fold_digest_in
from lcc._stash.recall import readable_text
from lcc._stash.resolve import resolve_stubs
from lcc._stash.scope import Scope, last_pass_of, recorded_for
from lcc._stash.search.entries import Entry, Text, entries_of, entries_of_fold, mark_as_left

if TYPE_CHECKING:
    from lcc._core.model import Transcript
    from lcc._stash.search.index import Index
    from lcc._stash.store import Store

_OVERLAP_BYTES = 128 * 1024
"""So much is read again, for the calls whose results were still to come."""
_CHECKED_BYTES = 4096


@dataclass
class Gaps:
    """What could not be taken in."""

    missing: set[str] = field(default_factory=set)
    failures: list[LccError] = field(default_factory=list)


class Updater:
    def __init__(self, store: Store, index: Index, scope: Scope) -> None:
        self._store = store
        self._index = index
        self._scope = scope
        self._gaps = Gaps()
        self._loose: list[str] = []
        """The blobs that the source names, and that are no entry of it."""

    def update(self) -> Gaps:
        index = self._index
        state = _state_of(self._scope.source)
        if not self._scope.ids and index.fact("mark") == [state, self._last_pass()]:
            return self._gaps
        with index.writing():
            old_state, old_pass = index.fact("mark") or (None, None)
            has_new_pass = old_pass != self._last_pass()
            if self._scope.source and (state != old_state or has_new_pass):
                self._add_source(self._scope.source, old_state, has_new_pass)
            if has_new_pass or old_pass != self._last_pass():
                self._loose += recorded_for(self._store, self._scope, self._session_id())
            self._add_blobs([*self._scope.ids, *self._loose])
            self._gaps.missing = {each for each in self._gaps.missing if each not in index}
            # With something missing, the next search tries again.
            index.note_fact("mark", [state, -1 if self._gaps.missing else self._last_pass()])
        return self._gaps

    def _session_id(self) -> str:
        if self._scope.session:
            return self._scope.session.id
        return str(self._index.fact("session") or "")

    def _last_pass(self) -> int:
        return last_pass_of(self._store, self._session_id())

    def _add_source(self, source: Source, old_state: Any, has_new_pass: bool) -> None:
        index = self._index
        has_grown = _has_grown(source, old_state)
        if has_grown and not has_new_pass and self._add_end(source, old_state[0]):
            return
        if source.path and not has_grown:
            index.clear()  # it may be another conversation now
        try:
            reading = read(self._store.host, source)
        except InputError as error:
            if not self._scope.session:
                raise
            self._store.host.notify(f"the session itself was not searched: {error}")
            return
        transcript = reading.transcript
        index.note_fact("session", transcript.session)
        index.note_fact("only what left", transcript.is_array or transcript.is_plain_text)
        index.note_fact("reader", reading.reader.info.appends_lines and reading.reader.name)
        entries: list[Entry] = []
        for stretch in reading.history():
            entries, notes = self._entries_in(stretch.transcript)
            self._add(entries, notes)
        if not transcript.session:
            self._take_as_input_of_a_pass(transcript, entries)
        index.set_context(entries)

    def _add_end(self, source: Source, old_size: int) -> bool:
        """Add what was appended to a file. Returns whether that was enough."""
        reader = self._index.fact("reader")
        if not reader or old_size <= 2 * _OVERLAP_BYTES:
            return False
        with source.open() as stream:
            first_line = stream.readline()
            stream.seek(max(old_size - _OVERLAP_BYTES, len(first_line)))
            stream.readline()
            end = Source(data=first_line + stream.read(), sealed=True)
        stretches: list[Stretch] = []
        with suppress(LccError):
            stretches = list(history_by(self._store.host.plugins.load("reader", reader), end))
        if len(stretches) != 1:
            return False  # after a compaction, other entries are in the context
        entries, notes = self._entries_in(stretches[0].transcript)
        if any(entry.lacks_its_call and not self._index.has(entry) for entry in entries):
            return False  # that call lies further back
        self._add(entries, notes)
        return True

    def _add(self, entries: list[Entry], note_ids: set[str]) -> None:
        self._index.add(entries)
        self._index.note_known(note_ids)

    def _entries_in(self, transcript: Transcript) -> tuple[list[Entry], set[str]]:
        """Return a transcript's entries, and the ids of the notes that they cover in full."""
        index = self._index
        stubs = resolve_stubs(self._store, transcript, known_notes=index)
        wanted: set[str] = set()
        for note in stubs.notes.values():
            wanted.update(note.content_digests)
        blobs = self._fetch(wanted)
        note_ids: set[str] = set()
        for note in stubs.notes.values():
            if blobs.keys() >= set(note.content_digests):
                note_ids |= short_ids([note.list_digest, note.fold_digest])
        self._gaps.missing |= stubs.missing
        if transcript.is_plain_text:
            self._loose += sorted(stubs.found)
        return entries_of(transcript, stubs, blobs), note_ids

    def _take_as_input_of_a_pass(self, transcript: Transcript, entries: list[Entry]) -> None:
        """Count as gone what a pass took out of this very array or text."""
        if any("lcc recall " in block.text for block in transcript.blocks):
            return
        ids = {text.id for entry in entries for text in entry.outputs}
        if transcript.is_plain_text:
            ids = short_ids(digest_of(text_blob(block.text)) for block in transcript.blocks)
        stashed = short_ids(use.claim.digest for use in self._store.ledger.uses_of(ids))
        mark_as_left(entries, stashed)
        self._loose += sorted(stashed)

    def _fetch(self, ids: Collection[str]) -> dict[str, bytes]:
        blobs = self._store.fetch_stashed(ids, self._gaps.failures)
        blobs |= self._store.recover(unmatched(ids, blobs))
        self._gaps.missing |= short_ids(unmatched(ids, blobs))
        return blobs

    def _add_blobs(self, newest_first: Iterable[str]) -> None:
        """Add the blobs that no entry has: first the folds, which know the calls of others."""
        ids = list({each[:ID_DIGITS]: each for each in newest_first}.values())
        others: dict[str, bytes] = {}
        for digest, data in self._new_blobs(ids[::-1]):
            # A note's list says the same as its fold, which it names.
            fold_digest = fold_digest_in(data)
            if fold_digest:
                data = self._fetch([fold_digest]).get(fold_digest, data)
            fold = decode_fold(data) if data.startswith(FOLD_START.encode()) else None
            if fold:
                blobs = self._fetch({block.blob for block in fold.folded if block.blob})
                # What the source lacks is from a branch that it has left, or from before it.
                add = self._index.add_earlier if self._scope.source else self._index.add
                add(entries_of_fold(fold.folded, blobs))
                self._index.note_known(short_ids([digest, fold_digest or digest]))
            elif data.startswith(REVERSAL_START.encode()):
                self._index.note_known(short_ids([digest]))  # it only repeats other blobs
            else:
                others[digest[:ID_DIGITS]] = data
        entries = []
        for blob_id, data in others.items():
            if blob_id not in self._index:
                text = readable_text(data) or ""
                entries.append(Entry("", [Text(blob_id, text.replace(line_end_of(text), "\n"))]))
        self._index.add(entries)

    def _new_blobs(self, ids: list[str]) -> Iterator[tuple[str, bytes]]:
        """Yield the blobs that the index lacks. Lost ones are looked for last, all at once."""
        lost: set[str] = set()
        for batch in batches([each for each in ids if each[:ID_DIGITS] not in self._index]):
            blobs = self._store.fetch_stashed(batch, self._gaps.failures)
            lost |= unmatched(batch, blobs)
            place = {blob_id[:ID_DIGITS]: number for number, blob_id in enumerate(batch)}
            yield from sorted(blobs.items(), key=lambda blob: place[blob[0][:ID_DIGITS]])
        recovered = self._store.recover(lost)
        self._gaps.missing |= short_ids(unmatched(lost, recovered))
        yield from recovered.items()


def _end_digest(source: Source, size: int) -> str:
    """The digest of a file's first bytes, and of those just before `size`."""
    with source.open() as stream:
        head = stream.read(min(_CHECKED_BYTES, size))
        stream.seek(max(size - _CHECKED_BYTES, 0))
        return digest_of(head + stream.read(min(_CHECKED_BYTES, size)))


def _state_of(source: Source | None) -> list[Any]:
    """What changes whenever a source does."""
    if source is None:
        return []
    if source.path is None or source.data is not None:
        return [digest_of(source.data or b"")]
    try:
        status = source.path.stat()
        ends = "" if source.path.suffix == ".zst" else _end_digest(source, status.st_size)
    except OSError as error:
        raise InputError(f"cannot read {source.name}: {error.strerror}") from error
    return [status.st_size, status.st_mtime_ns, ends]


def _has_grown(source: Source, old_state: Any) -> bool:
    """Whether a file is what it was, and perhaps more."""
    if not (source.path and old_state and len(old_state) == 3 and old_state[2]):
        return False
    size, modified, ends = old_state
    status = source.path.stat()
    if status.st_size == size and status.st_mtime_ns != modified:
        return False
    return bool(status.st_size >= size and _end_digest(source, size) == ends)
