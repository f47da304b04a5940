"""Find lines in what left a session: exact strings first, then by their words."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from heapq import nsmallest
from typing import TYPE_CHECKING, NamedTuple

from lcc._core.errors import InputError, LccError
from lcc._core.stubs import FOLD_START, ID_DIGITS, list_ids
from lcc._core.text import find_words, fold
from lcc._stash.backend import batches
from lcc._stash.ids import unmatched
from lcc._stash.recall import as_text

if TYPE_CHECKING:
    from lcc._stash.store import Store

MAX_QUERY_CHARACTERS = 2000
_SHOWN_CHARACTERS = 240
INEXACT = "No exact match. These lines only share words with the query."


@dataclass(frozen=True, slots=True)
class Hit:
    id: str
    line: int
    text: str
    """The line, or the part of a long one around the match."""
    exact: bool
    """Whether the line holds the query as it was typed, letter case aside."""


class Findings(NamedTuple):
    hits: list[Hit]
    unsearched: str = ""
    """What could not be searched, and why."""

    @property
    def are_inexact(self) -> bool:
        return bool(self.hits) and not self.hits[0].exact


class _Match(NamedTuple):
    text: str
    id: str
    line: int
    exact: bool
    words: list[str]
    """The query's words that the line has."""


class _Query:
    def __init__(self, text: str) -> None:
        self.typed = text.strip()
        self.phrase = fold(self.typed)
        self.words = list(dict.fromkeys(find_words(text)))
        if not 0 < len(self.phrase) <= MAX_QUERY_CHARACTERS:
            raise InputError(f"give a query of 1 to {MAX_QUERY_CHARACTERS:,} characters")

    def add_matches(self, blob_id: str, text: str, matches: dict[str, _Match]) -> None:
        """Add the lines of one text that match, unless a newer text has the same line."""
        folded = fold(text)
        present = [word for word in self.words if word in folded]
        if not present and self.phrase not in folded:
            return
        first_line_of_phrase = 0
        if "\n" in self.phrase and self.phrase in folded:
            first_line_of_phrase = folded.count("\n", 0, folded.index(self.phrase)) + 1
        pairs = zip(text.split("\n"), folded.split("\n"), strict=True)
        for number, (line, folded_line) in enumerate(pairs, 1):
            exact = self.phrase in folded_line or number == first_line_of_phrase
            if line in matches or not (exact or any(map(folded_line.__contains__, present))):
                continue
            words_of_line = set(find_words(line))
            shared = [word for word in present if word in words_of_line]
            if shared or exact:
                matches[line] = _Match(line, blob_id, number, exact, shared)


def _shortened(line: str, needles: Sequence[str]) -> str:
    """A long line's part around the first of the needles that it holds."""
    line = line.strip()
    if len(line) <= _SHOWN_CHARACTERS:
        return line
    lowered = line.lower()
    start = 0
    for needle in needles:
        if needle in lowered:
            start = max(lowered.index(needle) - _SHOWN_CHARACTERS // 3, 0)
            break
    end = start + _SHOWN_CHARACTERS
    shown = line[start:end]
    if start > 0:
        shown = "…" + shown
    if end < len(line):
        shown += "…"
    return shown


def search_texts(text_of_query: str, texts: Iterable[tuple[str, str]], limit: int) -> list[Hit]:
    """The best lines among `texts`, which are pairs of an id and a text, the newest first."""
    query = _Query(text_of_query)
    matches: dict[str, _Match] = {}
    line_count = 1
    for blob_id, text in texts:
        line_count += text.count("\n") + 1
        query.add_matches(blob_id, text, matches)
    lines_with: Counter[str] = Counter()
    for match in matches.values():
        lines_with.update(match.words)
    rarity = {word: math.log(1 + line_count / count) for word, count in lines_with.items()}

    def place(match: _Match) -> tuple[bool, bool, float]:
        weight = sum(map(rarity.__getitem__, match.words))
        return query.typed not in match.text, not match.exact, -round(weight, 6)

    best = nsmallest(limit, matches.values(), key=place)
    needles = [query.phrase, *sorted(rarity, key=rarity.__getitem__, reverse=True)]
    hits = []
    for match in best:
        # Beside an exact match, a line with only some of the words is noise.
        if match.exact or not best[0].exact or len(match.words) == len(query.words):
            hits.append(Hit(match.id, match.line, _shortened(match.text, needles), match.exact))
    return hits


def search(store: Store, query: str, scope: Collection[str], limit: int) -> Findings:
    """Search the blobs of a scope. Those that are lost are looked for last, all at once."""
    failures: list[LccError] = []
    missing: set[str] = set()

    def texts() -> Iterator[tuple[str, str]]:
        for batch in batches(scope):
            blobs = store.fetch_stashed(batch, failures)
            missing.update(unmatched(batch, blobs))
            yield from _texts_in_order(batch, blobs)
        recovered = store.recover(missing)
        missing.intersection_update(unmatched(missing, recovered))
        yield from _texts_in_order(scope, recovered)

    hits = search_texts(query, texts(), limit)
    if not missing:
        return Findings(hits)
    cause = "they are missing or damaged; `lcc stash repair` may help"
    if failures:
        cause = str(failures[0])
    count = f"{len(missing):,} of {len(scope):,} stashed blocks"
    return Findings(hits, f"{count} could not be searched ({list_ids(missing)}): {cause}")


def _texts_in_order(ids: Collection[str], blobs: dict[str, bytes]) -> Iterator[tuple[str, str]]:
    by_id = {digest[:ID_DIGITS]: data for digest, data in blobs.items()}
    for blob_id in ids:
        text = as_text(by_id.get(blob_id[:ID_DIGITS], b""))
        if text and not text.startswith(FOLD_START):  # a note's list says the same in plain text
            yield blob_id[:ID_DIGITS], text


def format_hits(hits: Sequence[Hit]) -> str:
    return "".join(f"{hit.id}:{hit.line}: {hit.text}\n" for hit in hits)
