"""Rank texts against a query by their words."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable

from lcc._core.text import find_words

_SATURATION = 1.5
_LENGTH_WEIGHT = 0.75


def bm25_scores(query: str, texts: Iterable[str]) -> list[float]:
    """Return each text's Okapi BM25 score, rounded so that every machine gives the same order."""
    query_words = frozenset(find_words(query))
    lengths = []
    matches = []
    for text in texts:
        words = find_words(text)
        lengths.append(len(words))
        matches.append(Counter(filter(query_words.__contains__, words)))

    mean_length = sum(lengths) / len(lengths) if any(lengths) else 1
    rarity = _rarity_of_words(matches)
    scores = []
    for length, counts in zip(lengths, matches, strict=True):
        damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * length / mean_length)
        terms = []
        for word, count in counts.items():
            terms.append(rarity[word] * count * (_SATURATION + 1) / (count + damping))
        scores.append(round(math.fsum(terms), 6))
    return scores


def _rarity_of_words(matches: list[Counter[str]]) -> dict[str, float]:
    """Return each word's inverse document frequency, given the words that each text matches."""
    texts_with: Counter[str] = Counter()
    for counts in matches:
        texts_with.update(counts.keys())
    rarity = {}
    for word, count in texts_with.items():
        rarity[word] = math.log(1 + (len(matches) - count + 0.5) / (count + 0.5))
    return rarity
