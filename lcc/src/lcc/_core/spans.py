"""Parts of a text, by their offsets."""

from __future__ import annotations

from collections.abc import Iterable

Span = tuple[int, int]
"""The offsets at which a part of a text starts and ends, as in a slice."""


def merge_spans(spans: Iterable[Span]) -> list[Span]:
    """Sort spans, join those that overlap or touch, and drop the empty ones."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        elif start < end:
            merged.append((start, end))
    return merged
