"""Turn a text into the terms by which it is found."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import filterfalse

import Stemmer

from lcc._core.text import COMMON_WORDS, fold, split_words, without_colours

_PARTS_OF_CAMEL_CASE = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_LETTERS_OF_OTHER_STEMS = 6
_MOST_REMEMBERED = 200_000


class Stems(dict[str, str]):
    """Gives the stem of any word, and remembers it, since a session says most words many times."""

    def __init__(self) -> None:
        self._stemmer = Stemmer.Stemmer("english", 0)

    def __missing__(self, word: str) -> str:
        """English words lose their endings. Those of other scripts are cut short instead."""
        lowered = word.lower()
        if not lowered.isascii():
            lowered = lowered[:_LETTERS_OF_OTHER_STEMS]
        if len(self) >= _MOST_REMEMBERED:
            self.clear()
        self[word] = self._stemmer.stemWord(lowered)
        return self[word]

    def of(self, words: list[str]) -> list[str]:
        return list(map(self.__getitem__, words))


def words_in_order(text: str) -> list[str]:
    """Return the stem of each word. `snake_case` is two words."""
    return Stems().of(split_words(text))


def terms_of(text: str, stems: Stems | None = None) -> list[str]:
    """Return `words_in_order`, and after them the parts of each word in camel case."""
    if stems is None:
        stems = Stems()
    words = split_words(text)
    mixed = filterfalse(str.istitle, filterfalse(str.isupper, filterfalse(str.islower, words)))
    parts = _PARTS_OF_CAMEL_CASE.findall(" ".join(filterfalse(str.isdigit, mixed)))
    return stems.of(words + parts)


def telling_terms(query: str) -> list[str]:
    """Return a query's terms, each once, without those that any question has."""
    terms = list(dict.fromkeys(terms_of(query)))
    common = set(words_in_order(COMMON_WORDS))
    return [term for term in terms if term not in common] or terms


def lines_with(text: str, weights: Mapping[str, float], phrase: str) -> list[int]:
    """Return the numbers of the lines that hold a folded phrase, then of those with most terms.

    It goes by the letters, which is quick, so a line may only seem to have a term.
    """
    folded = fold(without_colours(text))
    needles = {}
    for term, weight in weights.items():
        # A stem's last letter may differ from the word's, as in `retri` for `retry`.
        needle = term[:-1] if len(term) > 3 and term.endswith(("i", "e")) else term
        if needle in folded:
            needles[needle] = weight
    has_phrase = bool(phrase) and phrase in folded
    if not (needles or has_phrase):
        return []
    start_of_phrase = folded.count("\n", 0, folded.index(phrase)) + 1 if has_phrase else 0
    found = []
    for number, line in enumerate(folded.split("\n"), 1):
        is_exact = has_phrase and (number == start_of_phrase or phrase in line)
        weight = sum([weight for needle, weight in needles.items() if needle in line])
        if is_exact or weight:
            found.append((not is_exact, -weight, number))
    return [number for _, _, number in sorted(found)]
