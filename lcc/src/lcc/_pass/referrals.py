"""Bounded restoration: find the removed parts of a plain text that kept parts refer to."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from lcc._core.text import find_values, split_runs

if TYPE_CHECKING:
    from lcc._core.model import Block, Lines
    from lcc._pass.select import Gap

MAX_RESTORED = 8
_MAX_HOLDERS = 3
"""A name in more segments than this is the text's vocabulary, and no reference."""


def _names(text: str) -> set[str]:
    """Exact values, footnote and link labels, numbered items ("Table 2") and headings."""
    labels = re.findall(r"\[\^?[^\[\]\n]{1,40}\]", text)
    numbered = re.findall(r"(?<!\w)[^\W\d_a-z]\w{2,20}+ \d{1,3}(?:\.\d{1,3})*+(?![\w:])", text)
    anchors = re.findall(r"\]\(#([^)\s]{1,100})\)", text)
    for heading in re.findall(r"(?m)^#{1,6} +(.{1,100})", text):
        anchors.append("-".join(re.findall(r"[\w-]+", heading.lower())))
    values = (value for value in find_values(text) if any(map(str.isalpha, value)))
    return {*values, *labels, *numbered, *(f"#{anchor}" for anchor in anchors)}


def referred_segments(block: Block, gaps: Iterable[Gap]) -> set[Lines]:
    gone = {line for gap in gaps for line in range(gap.first, gap.last + 1)}
    runs = [(lines, text.strip()) for lines, text in split_runs(block, 0) if lines]
    kept = {text for lines, text in runs if lines[0] not in gone}
    names = {text: _names(text) for _, text in runs}
    holders = Counter(name for found in names.values() for name in found)
    mentioned = {name for text in kept for name in names[text] if holders[name] <= _MAX_HOLDERS}
    removed = {text: lines for lines, text in reversed(runs) if text not in kept}
    links = {lines: len(names[text] & mentioned) for text, lines in removed.items()}
    linked = sorted((lines for lines in links if links[lines]), key=lambda at: (-links[at], at))
    return set(linked[:MAX_RESTORED])
