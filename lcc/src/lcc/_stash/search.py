"""Find lines in what left a session: exact strings first, then by their words."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from heapq import nsmallest
from typing import NamedTuple

from lcc._core.errors import InputError, LccError
from lcc._core.stubs import ID_DIGITS, list_ids
from lcc._core.text import find_words, fold
from lcc._stash.backend import batches
from lcc._stash.recall import as_text
from lcc._stash.store import Store, unmatched

MAX_QUERY_CHARACTERS = 2000
_EXCERPT_CHARACTERS = 240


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


class _Match(NamedTuple):
    id: str
    line: int
    exact: bool
    words: list[str]


def _excerpt(line: str, needles: Sequence[str]) -> str:
    line = line.strip()
    if len(line) <= _EXCERPT_CHARACTERS:
        return line
    places = (line.lower().find(needle) for needle in needles)
    start = max(next((at for at in places if at >= 0), 0) - _EXCERPT_CHARACTERS // 3, 0)
    end = start + _EXCERPT_CHARACTERS
    return "…" * bool(start) + line[start:end] + "…" * (end < len(line))


def search_texts(query: str, texts: Iterator[tuple[str, str]], limit: int) -> list[Hit]:
    """`texts` are (id, text), the newest first."""
    phrase = fold(query.strip())
    if not 0 < len(phrase) <= MAX_QUERY_CHARACTERS:
        raise InputError(f"give a query of 1 to {MAX_QUERY_CHARACTERS:,} characters")
    words = list(dict.fromkeys(find_words(query)))
    found: dict[str, _Match] = {}
    searched = 1
    for blob_id, text in texts:
        folded = fold(text)
        searched += text.count("\n") + 1
        present = [word for word in words if word in folded]
        if not present and phrase not in folded:
            continue
        start = folded.find(phrase) if "\n" in phrase else -1
        spanning = folded.count("\n", 0, start) + 1 if start >= 0 else 0
        pairs = zip(text.split("\n"), folded.split("\n"), strict=True)
        for number, (line, folded_line) in enumerate(pairs, 1):
            exact = phrase in folded_line or number == spanning
            if line in found or not (exact or any(map(folded_line.__contains__, present))):
                continue
            terms = set(find_words(line))
            if (matched := [word for word in present if word in terms]) or exact:
                found[line] = _Match(blob_id, number, exact, matched)
    holders = Counter(word for match in found.values() for word in match.words)
    rarity = {word: math.log(1 + searched / count) for word, count in holders.items()}

    def badness(line: str) -> tuple[bool, bool, float]:
        weight = sum(rarity[word] for word in found[line].words)
        return query.strip() not in line, not found[line].exact, -round(weight, 6)

    best = [(line, found[line]) for line in nsmallest(limit, found, key=badness)]
    if best and best[0][1].exact:  # beside an exact match, a line with some words is noise
        best = [(line, m) for line, m in best if m.exact or len(m.words) == len(words)]
    needles = [phrase, *sorted(rarity, key=rarity.__getitem__, reverse=True)]
    return [Hit(m.id, m.line, _excerpt(line, needles), m.exact) for line, m in best]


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
    cause = failures[0] if failures else "they are missing or damaged; `lcc stash repair` may help"
    return Findings(
        hits,
        f"{len(missing):,} of {len(scope):,} stashed blocks could not be searched "
        f"({list_ids(missing)}): {cause}",
    )


def _texts_in_order(ids: Collection[str], blobs: dict[str, bytes]) -> Iterator[tuple[str, str]]:
    by_id = {digest[:ID_DIGITS]: data for digest, data in blobs.items()}
    for blob_id in ids:
        text = as_text(by_id.get(blob_id[:ID_DIGITS], b""))
        if text:
            yield blob_id[:ID_DIGITS], text


def caveat(hits: Sequence[Hit]) -> str:
    inexact = hits and not hits[0].exact
    return "No exact match. These lines only share words with the query.\n" if inexact else ""


def format_hits(hits: Sequence[Hit]) -> str:
    return "".join(f"{hit.id}:{hit.line}: {hit.text}\n" for hit in hits)
