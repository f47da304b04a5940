"""Find the removed runs of a plain text that kept runs refer to."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from lcc._core.text import find_values, split_runs

if TYPE_CHECKING:
    from lcc._core.model import Block, Lines

_MOST_RUNS = 8
_LONGEST_TEXT = 4_000_000
_MOST_MENTIONS = 3
"""A name in more runs than this is the text's vocabulary, and no reference."""

_LABEL = r"\[\^?[^\[\]\n]{1,40}\]"
_NUMBERED_ITEM = r"(?<!\w)[^\W\d_a-z]\w{2,20}+ \d{1,3}(?:\.\d{1,3})*+(?![\w:])"
_LINK_TO_A_HEADING = r"\]\(#([^)\s]{1,100})\)"
_HEADING = r"(?m)^#{1,6} +(.{1,100})"


def _names(text: str) -> set[str]:
    """What a text could be referred to by: values, labels, numbered items and headings."""
    names = set(re.findall(_LABEL, text)) | set(re.findall(_NUMBERED_ITEM, text))
    for value in find_values(text):
        if any(map(str.isalpha, value)):
            names.add(value)
    for anchor in re.findall(_LINK_TO_A_HEADING, text):
        names.add(f"#{anchor}")
    for heading in re.findall(_HEADING, text):
        names.add("#" + "-".join(re.findall(r"[\w-]+", heading.lower())))
    return names


def referred_runs(block: Block, removed: Iterable[Lines]) -> set[Lines]:
    """The few removed runs that share the most rare names with the kept ones."""
    if len(block.text) > _LONGEST_TEXT:
        return set()
    removed_lines: set[int] = set()
    for first, last in removed:
        removed_lines.update(range(first, last + 1))
    first_run_with: dict[str, Lines] = {}
    kept_texts = set()
    for lines, text in split_runs(block, 0):
        if lines:
            first_run_with.setdefault(text.strip(), lines)
        if lines and lines[0] not in removed_lines:
            kept_texts.add(text.strip())
    names_in = {text: _names(text) for text in first_run_with}
    mentions: Counter[str] = Counter()
    for names in names_in.values():
        mentions.update(names)
    rare_kept_names: set[str] = set()
    for text in kept_texts:
        rare_kept_names.update(name for name in names_in[text] if mentions[name] <= _MOST_MENTIONS)
    referred = []
    for text, lines in first_run_with.items():
        shared = len(names_in[text] & rare_kept_names)
        if shared and text not in kept_texts:
            referred.append((-shared, lines))
    return {lines for _, lines in sorted(referred)[:_MOST_RUNS]}
