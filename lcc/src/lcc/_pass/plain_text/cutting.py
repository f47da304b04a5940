"""Put stubs in a plain text, which may hold those of an earlier pass."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from lcc._core.text_map import Span
from lcc._stash.resolve import Stubbed
from lcc._stash.text_stubs import offset_in_original, shorten

if TYPE_CHECKING:
    from lcc._core.model import Lines
    from lcc._pass.protect import Prepared


def cut_text(
    prepared: Prepared, block_id: int, runs: Iterable[Lines], digest: str
) -> tuple[str, Stubbed]:
    """Return a text without these runs, and what it then stands for.

    It works on the original, so that no stub is ever stashed.
    """
    line_starts = prepared.candidates[block_id].line_starts
    original = prepared.text_maps[block_id]
    earlier = prepared.stubs.resolved.get(block_id)
    cuts = earlier.cuts if earlier else ()
    spans = [cut.removed for cut in cuts]
    for first, last in runs:
        start = offset_in_original(line_starts[first - 1], cuts)
        spans.append((start, offset_in_original(line_starts[last], cuts)))
    spans = _merge(spans)
    removed: list[Lines] = []
    if spans != [(0, len(original.text))]:
        removed = [original.place_of(span)[0] for span in spans]
    stubbed = Stubbed(digest, original.text, tuple(removed), text_map=original)
    return shorten(original, digest, spans), stubbed


def _merge(spans: Iterable[Span]) -> list[Span]:
    """Sort spans, and join those that overlap or touch."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            earlier_start, earlier_end = merged.pop()
            merged.append((earlier_start, max(earlier_end, end)))
        else:
            merged.append((start, end))
    return merged
