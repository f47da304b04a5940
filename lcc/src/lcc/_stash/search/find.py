"""Search from start to end: open and update the indexes, rank, and make the hits recallable."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from lcc._core.errors import LccError, StashError
from lcc._core.stubs import digest_of, list_ids
from lcc._core.text import encode, without_colours
from lcc._stash.ids import unmatched
from lcc._stash.search.files import index_file
from lcc._stash.search.hits import Hit, Origin, shortened, telling_lines
from lcc._stash.search.index import Filters, Index
from lcc._stash.search.ranking import Match, Query, Ranker, Tier
from lcc._stash.search.update import Gaps, Updater

if TYPE_CHECKING:
    from lcc._stash.scope import Scope
    from lcc._stash.search.entries import Entry, Text
    from lcc._stash.store import Store

INEXACT = "No exact match. These share words with the query."
_USUAL_ENTRIES = 3
_USUAL_EXACT_ENTRIES = 5
_LINES_OF_AN_ENTRY = 2


class Findings(NamedTuple):
    hits: list[Hit]
    searched: int
    """How many calls, messages and blobs there are in the scopes."""
    has_more: bool = False
    unsearched: str = ""
    """What could not be searched, and why."""

    @property
    def are_inexact(self) -> bool:
        return bool(self.hits) and not self.hits[0].exact


class _Found(NamedTuple):
    match: Match
    found_in: Index
    ranker: Ranker


def updated_index(store: Store, scope: Scope) -> tuple[Index, Gaps]:
    """Return a scope's index. One that is damaged is built anew, in memory if need be."""
    if scope.key and not store.host.dry_run:
        for _ in range(2):
            with suppress(OSError):
                path = index_file(store.host, scope.key)
                try:
                    return _updated(store, scope, Index(path))
                except sqlite3.Error:
                    path.unlink()
    try:
        if "index" not in scope.memory:
            scope.memory["index"] = Index()
        return _updated(store, scope, scope.memory["index"])
    except sqlite3.Error as error:
        raise StashError(f"search needs a Python whose SQLite has FTS5: {error}") from error


def _updated(store: Store, scope: Scope, index: Index) -> tuple[Index, Gaps]:
    try:
        return index, Updater(store, index, scope).update()
    except sqlite3.Error:
        index.close()
        raise


def search(
    store: Store, text: str, scopes: Sequence[Scope], filters: Filters, limit: int = 0
) -> Findings:
    """Return up to `limit` lines, or with no limit, the best few lines of the best few entries."""
    query = Query(text, filters)
    indexes = []
    gaps = Gaps()
    for scope in scopes:
        index, more_gaps = updated_index(store, scope)
        indexes.append(index)
        gaps.missing |= more_gaps.missing
        gaps.failures += more_gaps.failures
    hits, shown, has_more = search_indexes(query, indexes, limit)
    shown_ids = {hit.id for hit in hits}
    make_recallable(
        store, [each for entry in shown for each in entry.texts if each.id in shown_ids]
    )
    searched = sum(index.entry_count for index in indexes)
    return Findings(hits, searched, has_more, _describe(gaps))


def search_indexes(
    query: Query, indexes: Iterable[Index], limit: int = 0
) -> tuple[list[Hit], list[Entry], bool]:
    """Return the hits, the entries that they are from, and whether more entries match."""
    found = []
    for index in indexes:
        ranker = Ranker(index, query, (limit or _USUAL_EXACT_ENTRIES) + 1)
        found += [_Found(match, index, ranker) for match in ranker.matches()]
    found = _without_repeats(sorted(found, key=lambda each: each.match.order))

    is_exact = bool(found) and found[0].match.tier is not Tier.BY_WORDS
    shown = found[: limit or (_USUAL_EXACT_ENTRIES if is_exact else _USUAL_ENTRIES)]
    lines_left = limit or _LINES_OF_AN_ENTRY * (
        _USUAL_EXACT_ENTRIES if is_exact else _USUAL_ENTRIES
    )
    hits: list[Hit] = []
    entries = []
    for place, each in enumerate(shown):
        # Each entry gets an even share of the lines that are left.
        count = max(lines_left // (len(shown) - place), 1)
        new_hits = _hits_of(each, count)
        hits += new_hits
        lines_left -= len(new_hits)
        entries.append(each.match.entry)
    return hits, entries, is_exact and len(found) > len(shown)


def _without_repeats(found: Iterable[_Found]) -> list[_Found]:
    """Only the first of the calls that had the same target and the same output."""
    first: dict[object, _Found] = {}
    for each in found:
        entry = each.match.entry
        target = entry.call.target if entry.call else ""
        texts = entry.texts if entry.call and entry.call.kind == "edit" else entry.outputs
        first.setdefault((target, *(text.id for text in texts)), each)
    return list(first.values())


def _hits_of(found: _Found, count: int) -> list[Hit]:
    match, index, ranker = found
    origin = origin_of(match.entry, index)
    names_call = match.tier <= Tier.IN_THE_CALL
    lines = ranker.lines(match.entry)
    if match.tier is not Tier.BY_WORDS:
        lines = [line for line in lines if line.exact or line.has_all_terms]
    if names_call:
        lines = [line for line in lines if not line.text.is_input]
    hits = []
    for line in lines[:count]:
        shown = shortened(line.line, ranker.needles)
        hits.append(Hit(line.text.id, line.number, shown, line.exact or names_call, origin))
    if hits:
        return hits
    for blob_id, number, text in telling_lines(match.entry, min(count, _LINES_OF_AN_ENTRY)):
        hits.append(Hit(blob_id, number, shortened(without_colours(text), ()), names_call, origin))
    return hits


def origin_of(entry: Entry, index: Index) -> Origin | None:
    if not entry.what:
        return None
    calls_ago = index.call_count - entry.number
    if not entry.call:
        return Origin(entry.what, time=entry.time, calls_ago=calls_ago)
    return Origin(
        entry.call.tool or "a result",
        entry.call.target,
        entry.failed,
        entry.time,
        calls_ago + 1,
        changed_later=index.was_changed_later(entry.call.paths, entry.row),
        run_again=entry.call.kind != "edit" and index.was_run_again(entry),
        in_context=entry.in_context,
    )


def make_recallable(store: Store, texts: Iterable[Text]) -> None:
    """Stash those of the texts that only a session's file or a fold had so far."""
    blobs = {}
    for text in texts:
        data = encode(text.text)
        if digest_of(data).startswith(text.id):  # a picture's text is empty
            blobs[digest_of(data)] = data
    with suppress(LccError):  # the hits are what was asked for
        lacking = unmatched(blobs, store.fetch_stashed(blobs, []))
        store.keep_found({digest: blobs[digest] for digest in lacking})


def _describe(gaps: Gaps) -> str:
    if not gaps.missing:
        return ""
    cause = "they are missing or damaged; `lcc stash repair` may help"
    if gaps.failures:
        cause = str(gaps.failures[0])
    count = f"{len(gaps.missing):,} of the stashed blocks"
    return f"{count} could not be searched ({list_ids(gaps.missing)}): {cause}"
