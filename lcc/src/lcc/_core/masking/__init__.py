"""Mask secrets in text that leaves the machine or is shown in a report.

Each rule finds one kind of secret and yields its spans. A rule reads a character a bounded
number of times, and compiles its patterns only once a text has a word that it looks for.
"""

from __future__ import annotations

from lcc._core.masking import columns, commands, named, shapes
from lcc._core.masking.scanning import MASK, Text, pattern
from lcc._core.spans import Span, merge_spans

_COLOUR = r"(?:\x1b|\\{1,4}(?:u001[bB]|x1[bB]|033|e)|\^\[)\[[0-9;]{0,40}[mK]"


def mask_secrets(text: str) -> str:
    """Return the text with `[masked]` in place of each secret. Every line keeps its number.

    A text with a secret also loses its colour codes, which can stand between name and value.
    """
    plain = pattern(_COLOUR).sub("", text) if "[" in text else text
    scanned = Text(plain)
    spans: list[Span] = []
    for rules in (named, commands, columns, shapes):
        spans.extend(rules.find(scanned))
    if not spans:
        return text
    pieces = []
    done = 0
    for start, end in merge_spans(spans):
        pieces.append(plain[done:start])
        pieces.append("\n".join([MASK] * (plain.count("\n", start, end) + 1)))
        done = end
    pieces.append(plain[done:])
    return "".join(pieces)
