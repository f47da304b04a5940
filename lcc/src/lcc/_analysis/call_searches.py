"""Search a session for its own calls, by what an agent would remember of each."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from lcc._core.reports.evaluation import CallSearches
from lcc._stash.resolve import Stubs
from lcc._stash.search.entries import Entry, entries_of
from lcc._stash.search.find import search_indexes
from lcc._stash.search.index import Filters, Index, plain_path
from lcc._stash.search.ranking import Query

if TYPE_CHECKING:
    from lcc._core.model import Call, Transcript

_SEARCHES = 10
_SHORTEST_OUTPUT = 200
_FIRST_RESULTS = 3


def index_of_history(transcripts: Iterable[Transcript]) -> Index:
    """Return an index in memory, in which all of a session counts as having left."""
    index = Index()
    with index.writing():
        for transcript in transcripts:
            index.add(entries_of(transcript, Stubs(), {}))
        index.set_context([])
    return index


def _remembered(call: Call) -> str:
    if call.kind == "read" and call.paths:
        return PurePosixPath(plain_path(call.paths[0])).name
    return call.target.removesuffix("…")


def _is_the_same_call(first: Entry, second: Entry) -> bool:
    if not (first.call and second.call) or first.call.kind != second.call.kind:
        return False
    if first.call.kind == "read" and first.call.paths:
        return first.call.paths == second.call.paths
    return first.call.target == second.call.target


def search_for_calls(transcripts: Iterable[Transcript]) -> CallSearches:
    """Search for an even sample of the reads, commands and searches that gave much output."""
    index = index_of_history(transcripts)
    calls = []
    for entry in map(index.entry, range(1, index.entry_count + 1)):
        is_long = sum(len(text.text) for text in entry.outputs) >= _SHORTEST_OUTPUT
        if is_long and entry.call and entry.call.kind in ("read", "shell", "search"):
            calls.append((entry, _remembered(entry.call)))
    tried = found = found_itself = 0
    for entry, query in calls[:: len(calls) // _SEARCHES + 1]:
        if not query.strip():
            continue
        first = search_indexes(Query(query, Filters()), [index])[1][:_FIRST_RESULTS]
        has_itself = any(each.outputs == entry.outputs for each in first)
        tried += 1
        found_itself += has_itself
        found += has_itself or any(_is_the_same_call(each, entry) for each in first)
    return CallSearches(tried, found, found_itself)


def pool_call_searches(sessions: Iterable[CallSearches]) -> CallSearches | None:
    tried = found = found_itself = 0
    for searches in sessions:
        tried += searches.tried
        found += searches.found
        found_itself += searches.found_itself
    return CallSearches(tried, found, found_itself) if tried else None
