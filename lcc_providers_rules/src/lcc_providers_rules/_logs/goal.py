"""How well the lines of a log match a goal."""

from __future__ import annotations

import re
from collections.abc import Sequence
from math import sqrt

from lcc.plugin import find_words, read_log_line, without_common_words

_MOST_WORDS = 24
_SHORTEST_PART = 4
"""A word of this length also matches inside another, as `link` does in `Linking`."""
_FEW_LINES = 3
"""A word counts less and less once it is in more lines than about this."""


class Goal:
    def __init__(self, text: str) -> None:
        self.is_about_a_failure = read_log_line(text).failure > 0
        words = []
        for word in dict.fromkeys(find_words(without_common_words(text))):
            # Words of failure count anyway, and a routine line may have them too.
            if not read_log_line(word).failure:
                words.append(word)
        self.words = words[:_MOST_WORDS]

    def matches(self, lines: Sequence[str]) -> list[float]:
        """Return each line's match: 1 for each rare word that it has, less for a common one."""
        matches = [0.0] * len(lines)
        if not self.words:
            return matches
        folded = [line.lower() if line.isascii() else " ".join(find_words(line)) for line in lines]
        for word in self.words:
            pattern = re.escape(word)
            if len(word) < _SHORTEST_PART:
                pattern = rf"(?<![a-z0-9]){pattern}s?(?![a-z0-9])"
            found = []
            for index, line in enumerate(folded):
                if word in line and re.search(pattern, line):
                    found.append(index)
            for index in found:
                matches[index] += sqrt(_FEW_LINES / (_FEW_LINES + len(found) - 1))
        return matches
