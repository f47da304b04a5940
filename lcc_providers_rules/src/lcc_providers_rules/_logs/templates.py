"""Find the template of each line of a log: what stays the same whenever a program prints it.

The idea is Drain's, but this needs no step of Python for each comparison of two lines.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator

Template = tuple[str, ...]

_WORD = re.compile(r"[^\s,=\"]+")
_VARIABLE = re.compile(r"[\d/\\]|\w[._]\w")
_MOST_CHARACTERS = 200
_MOST_WORDS = 16
_LEAST_WORDS = 4
_LEAST_VARIANTS = 4
"""A word is a variable once so many templates differ only in it."""


def templates_of(lines: Iterable[str]) -> list[Template]:
    """Return each line's words, without numbers, paths, dotted names and a word that varies."""
    templates = list(map(_constant_words, lines))
    distinct = dict.fromkeys(templates)
    variants: Counter[Template] = Counter()
    for template in distinct:
        variants.update(_with_one_blank(template))
    general = {}
    for template in distinct:
        best = max(_with_one_blank(template), key=variants.__getitem__, default=template)
        general[template] = best if variants[best] >= _LEAST_VARIANTS else template
    return [general[template] for template in templates]


def _constant_words(line: str) -> Template:
    words = []
    for word in _WORD.findall(line, 0, _MOST_CHARACTERS):
        if word.isalpha() or not _VARIABLE.search(word):
            words.append(word)
    return tuple(words[:_MOST_WORDS])


def _with_one_blank(template: Template) -> Iterator[Template]:
    if len(template) >= _LEAST_WORDS:
        # The first word is as a rule a level or a tool's name, which must not be mixed up.
        for index in range(1, len(template)):
            yield (*template[:index], "", *template[index + 1 :])
