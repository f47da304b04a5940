"""Rank an index's entries for a query, and choose the best lines of each."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from lcc._core.errors import InputError
from lcc._core.text import fold, one_line, without_colours
from lcc._stash.search.entries import Entry, Text
from lcc._stash.search.index import Filters, Index, searched_texts
from lcc._stash.search.relevance import Relevance
from lcc._stash.search.terms import (
    lines_with,
    telling_terms,
    terms_of,
    words_in_order,
)

MAX_QUERY_CHARACTERS = 2000
_TARGET_CHARACTERS = 200
_PHRASE_TERMS = 30
_COMMON_FROM = 1500
"""A term of more entries than this is too slow to rank by, and says little."""
_RERANKED = 40
_LINES_JUDGED = 15


class Tier(IntEnum):
    """How an entry matches. A lower one always comes first."""

    IS_THE_CALL = 0
    IN_THE_CALL = 1
    AS_TYPED = 2
    CASE_ASIDE = 3
    BY_WORDS = 4


class Line(NamedTuple):
    text: Text
    number: int
    line: str
    exact: bool = False
    weight: float = 0
    """The share of the query's terms that it has, by their rarity."""

    @property
    def has_all_terms(self) -> bool:
        return math.isclose(self.weight, 1)


@dataclass
class Match:
    entry: Entry
    tier: Tier
    score: float = 0

    @property
    def order(self) -> tuple[Tier, float]:
        return self.tier, -self.score


class Query:
    def __init__(self, text: str, filters: Filters) -> None:
        self.typed = without_colours(text).strip()
        self.phrase = fold(self.typed)
        self.filters = filters
        is_filtered = filters.tool or filters.path or filters.failed
        if len(self.phrase) > MAX_QUERY_CHARACTERS or not (self.phrase or is_filtered):
            raise InputError(f"give a query of 1 to {MAX_QUERY_CHARACTERS:,} characters")
        self.words = words_in_order(self.typed)
        self.terms = telling_terms(self.typed)


class Ranker:
    """Ranks one index for one query."""

    def __init__(self, index: Index, query: Query, most: int) -> None:
        self._index = index
        self._query = query
        self._filters = query.filters._replace(only_what_left=bool(index.fact("only what left")))
        self._most = most

    @cached_property
    def _counts(self) -> dict[str, int]:
        return {term: self._index.entries_with(term) for term in self._query.terms}

    @cached_property
    def rarity(self) -> dict[str, float]:
        """For each term that is anywhere, its share of the query's weight."""
        total = self._index.entry_count
        weights = {}
        for term, count in self._counts.items():
            if count:
                weights[term] = math.log(1 + total / count)
        return {term: weight / sum(weights.values()) for term, weight in weights.items()}

    @property
    def needles(self) -> list[str]:
        """What to look for in a long line, in order."""
        return [self._query.phrase, *sorted(self.rarity, key=self.rarity.__getitem__)[::-1]]

    def matches(self) -> list[Match]:
        """Return the entries that match, best first."""
        if not self._query.phrase:
            rows = self._index.newest(self._filters, self._most)
            return [Match(self._index.entry(row), Tier.IS_THE_CALL) for row in rows]
        found: dict[int, Match] = {}
        for row in self._rows_of_the_call():
            found[row] = Match(self._index.entry(row), Tier.IS_THE_CALL)
        for rows in self._rows_that_may_hold_the_phrase():
            self._add_exact(rows, found)
            if found:
                break
        exact = sorted(found.values(), key=_order_of_exact)
        if len(exact) >= self._most:
            return exact
        by_words = [match for match in self._by_words() if match.entry.row not in found]
        if exact:
            # Beside an exact match, an entry with only some of the words is noise.
            by_words = list(filter(self._has_a_line_with_all_terms, by_words[: self._most]))
        return exact + by_words

    def _rows_of_the_call(self) -> list[int]:
        """The calls whose command, pattern or file is the query. What was read comes first."""
        target = one_line(self._query.typed, _TARGET_CHARACTERS)
        on_file = self._index.with_file(self._query.typed, self._filters)
        on_file.sort(key=lambda call: call[1] == "edit")
        rows = [row for row, _, _ in on_file[: 2 * self._most]]
        return rows + self._index.with_target(target, self._filters, 2 * self._most)

    def _rows_that_may_hold_the_phrase(self) -> Iterator[list[int]]:
        """Yield the rows to try, and if none has the phrase, others that cost more to find."""
        index = self._index
        words = self._query.words[:_PHRASE_TERMS]
        most = 4 * self._most
        # Words of other scripts are not indexed in their order.
        phrases = [words] if self._query.phrase.isascii() else [[word] for word in words]
        if words:
            in_call = index.newest_with(phrases, self._filters, most, "call")
            yield in_call + index.newest_with(phrases, self._filters, most)
        # The phrase may begin or end inside a word.
        if len(words) > 2 and len(phrases) == 1:
            yield index.newest_with([words[1:-1]], self._filters, most)
        elif not words or not all(map(index.entries_with, words)):
            yield index.scan_for(self._query.phrase, self._filters, most)

    def _add_exact(self, rows: Iterable[int], found: dict[int, Match]) -> None:
        query = self._query
        added = 0
        for row in dict.fromkeys(rows):
            if row in found or added >= 2 * self._most:
                continue
            entry = self._index.entry(row)
            of_call, of_body = map(without_colours, searched_texts(entry))
            if entry.call and query.phrase in fold(of_call.partition("\n")[2]):
                tier = Tier.IN_THE_CALL
            elif query.typed in of_body:
                tier = Tier.AS_TYPED
            elif query.phrase in fold(of_body):
                tier = Tier.CASE_ASIDE
            else:
                continue
            found[row] = Match(entry, tier)
            added += 1

    def _by_words(self) -> list[Match]:
        index = self._index
        most = max(_RERANKED, self._most)
        rare = [term for term in self.rarity if self._counts[term] <= _COMMON_FROM]
        rows = []
        if rare:
            rows = index.best_for(rare, self._filters, most)
        elif self.rarity:
            rows = index.newest_with([[term] for term in self.rarity], self._filters, most)
        relevance = Relevance(self._query.words, self.rarity)
        matches = []
        for entry in map(index.entry, rows):
            matches.append(Match(entry, Tier.BY_WORDS, relevance.of(entry)))
        return sorted(matches, key=lambda match: (-match.score, -match.entry.row))

    def _has_a_line_with_all_terms(self, match: Match) -> bool:
        return any(line.has_all_terms for line in self.lines(match.entry))

    def lines(self, entry: Entry) -> list[Line]:
        """Return the lines that match, best first, but for those that only repeat the heading."""
        lines: dict[str, Line] = {}
        if not self._query.phrase:
            return []
        target = entry.call.target if entry.call else ""
        for text in sorted(entry.texts, key=lambda text: text.is_input):
            for line in self._lines_of(text):
                if not (text.is_input and one_line(line.line, _TARGET_CHARACTERS) in target):
                    lines.setdefault(line.line.strip(), line)
        return sorted(lines.values(), key=self._order_of_line)

    def _order_of_line(self, line: Line) -> tuple[bool, bool, float]:
        return self._query.typed not in line.line, not line.exact, -round(line.weight, 6)

    def _lines_of(self, text: Text) -> Iterator[Line]:
        phrase = self._query.phrase
        numbers = lines_with(text.text, self.rarity, phrase)[: max(_LINES_JUDGED, self._most)]
        lines = without_colours(text.text).split("\n")
        for number in numbers:
            line = lines[number - 1]
            span = "\n".join(lines[number - 1 : number + phrase.count("\n")])
            exact = phrase in fold(span)
            weight = math.fsum(self.rarity[term] for term in self.rarity.keys() & terms_of(line))
            if weight or exact:
                yield Line(text, number, line, exact, weight)


def _order_of_exact(match: Match) -> tuple[Tier, bool, bool, int]:
    """A read comes before an edit, what has left before what is in view, and new before old."""
    entry = match.entry
    is_edit = (
        match.tier is Tier.IS_THE_CALL and entry.call is not None and entry.call.kind == "edit"
    )
    return match.tier, is_edit, entry.in_context, -entry.row
