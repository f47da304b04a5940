"""Score how well an entry answers a question in plain words.

The weights were fitted to 270 model-written questions; `docs/benchmarks.md` has the method.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from pathlib import PurePosixPath

from lcc._stash.search.entries import Entry
from lcc._stash.search.index import plain_path, searched_texts
from lcc._stash.search.terms import lines_with, terms_of

_HEAD_CHARACTERS = 500
_SHORT_CHARACTERS = 400
_LONGEST_READ_WHOLE = 30_000
_LINES_OF_A_LONG_TEXT = 300
_HALF_OF_THE_REPEATS = 2

_OF_TERMS_ANYWHERE = 5.3
_OF_CALL = 6.7
_OF_FILE_NAME = 4.8
_OF_SAID_BEFORE = 3.7
_OF_SAID_AFTER = 1.4
_OF_BODY = 2.2
_OF_HEAD = 4.2
_OF_PAIRS_AROUND = 2.3
_OF_PAIRS_IN_BODY = 4.6
_OF_LONG_BODY = -0.48
_OF_SHORT_BODY = -4.0
_OF_LONG_CALL = -0.88
_OF_LONG_REMARKS = -0.28
_OF_AN_EDIT = -3.0
_OF_NO_CALL = -6.0


class Relevance:
    def __init__(self, words: Sequence[str], rarity: Mapping[str, float]) -> None:
        """`words` are the question's in order, and `rarity` the share of each telling one."""
        self._rarity = rarity
        self._pairs = []
        for first, second in pairwise(words):
            if first in rarity and second in rarity:
                self._pairs.append(f" {first} {second} ")

    def _coverage(self, terms: Collection[str]) -> float:
        return math.fsum(self._rarity[term] for term in self._rarity.keys() & terms)

    def _share_of_pairs(self, terms: Sequence[str]) -> float:
        joined = f" {' '.join(terms)} "
        return sum(pair in joined for pair in self._pairs) / len(self._rarity)

    def of(self, entry: Entry) -> float:
        of_call, body = searched_texts(entry)
        call = terms_of(of_call)
        before = terms_of(entry.said_before)
        after = terms_of(entry.said_after)
        in_body = terms_of(self._telling_part(body))
        names = (
            [PurePosixPath(plain_path(path)).name for path in entry.call.paths]
            if entry.call
            else []
        )
        anywhere = self._rarity.keys() & {*call, *before, *after, *in_body}

        score = _OF_TERMS_ANYWHERE * len(anywhere) / len(self._rarity)
        score += _OF_CALL * self._coverage(call)
        score += _OF_FILE_NAME * self._coverage(terms_of(" ".join(names)))
        score += _OF_SAID_BEFORE * self._coverage(before) + _OF_SAID_AFTER * self._coverage(after)
        score += _OF_HEAD * self._coverage(terms_of(body[:_HEAD_CHARACTERS]))
        score += _OF_PAIRS_AROUND * self._share_of_pairs(call + before + after)
        score += _OF_PAIRS_IN_BODY * self._share_of_pairs(in_body)
        counts = Counter(in_body)
        for term, share in self._rarity.items():
            score += _OF_BODY * share * counts[term] / (counts[term] + _HALF_OF_THE_REPEATS)

        # Whatever is long has some of the words by chance.
        score += _OF_LONG_BODY * math.log1p(len(body)) + _OF_LONG_CALL * math.log1p(len(call))
        score += _OF_LONG_REMARKS * math.log1p(len(before) + len(after))
        if not entry.call:
            return round(score + _OF_NO_CALL, 6)
        score += _OF_SHORT_BODY * max(math.log(_SHORT_CHARACTERS / (1 + len(body))), 0)
        if entry.call.kind in ("edit", "plan"):
            score += _OF_AN_EDIT
        return round(score, 6)

    def _telling_part(self, body: str) -> str:
        if len(body) <= _LONGEST_READ_WHOLE:
            return body
        lines = body.split("\n")
        numbers = lines_with(body, self._rarity, "")[:_LINES_OF_A_LONG_TEXT]
        return "\n".join(lines[number - 1][:_LONGEST_READ_WHOLE] for number in numbers)
