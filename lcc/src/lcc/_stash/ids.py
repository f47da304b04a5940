"""Ids are prefixes of digests. These functions go between the two."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from lcc._core.errors import RecallError
from lcc._core.stubs import ID_DIGITS


def parse_id(text: str) -> str:
    prefix = text.strip().lower()
    if not re.fullmatch("[0-9a-f]{12,64}", prefix):
        raise RecallError(f"'{text[:80]}' is not an id: give the 12 to 64 hex digits of a stub")
    return prefix


def is_meant_as_id(text: str) -> bool:
    """Whether a text is an id or a slip of one, and so no path."""
    return bool(re.fullmatch("[0-9a-f]{8,}", text.strip().lower()))


def mistyped_from(prefix: str) -> set[str]:
    """The prefixes from which this one differs by a wrong digit, or by two that are swapped."""
    variants: set[str] = set()
    for place in range(len(prefix)):
        before, after = prefix[:place], prefix[place + 1 :]
        variants.update(before + digit + after for digit in "0123456789abcdef")
        variants.add(before + after[:1] + prefix[place] + after[1:])
    return variants - {prefix}


def short_ids(digests: Iterable[str]) -> set[str]:
    """The ids as stubs spell them."""
    return {digest[:ID_DIGITS] for digest in digests}


def unmatched(prefixes: Collection[str], digests: Collection[str]) -> set[str]:
    """The prefixes with which none of the digests starts."""
    missing = set(prefixes)
    for length in set(map(len, prefixes)):
        missing.difference_update(digest[:length] for digest in digests)
    return missing
