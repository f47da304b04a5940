"""Rank texts against a query by their words."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable

from lcc._core.text import find_words

_SATURATION, _LENGTH_WEIGHT = 1.5, 0.75


def bm25_scores(query: str, texts: Iterable[str]) -> list[float]:
    """Okapi BM25, rounded so that every machine gives the same order."""
    wanted = frozenset(find_words(query))
    lengths, matches = [], []
    for text in texts:
        words = find_words(text)
        lengths.append(len(words))
        matches.append(Counter(filter(wanted.__contains__, words)))
    mean_length = sum(lengths) / len(lengths) if any(lengths) else 1
    holders = Counter(word for found in matches for word in found)
    rarity = {w: math.log(1 + (len(lengths) - n + 0.5) / (n + 0.5)) for w, n in holders.items()}
    scores = []
    for length, found in zip(lengths, matches, strict=True):
        damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * length / mean_length)
        terms = (rarity[w] * n * (_SATURATION + 1) / (n + damping) for w, n in found.items())
        scores.append(round(math.fsum(terms), 6))
    return scores
