"""Put stubs in a plain text, which may hold those of an earlier pass."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from lcc._core.spans import merge_spans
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
    spans = merge_spans(spans)
    removed: list[Lines] = []
    if spans != [(0, len(original.text))]:
        removed = [original.place_of(span)[0] for span in spans]
    stubbed = Stubbed(digest, original.text, tuple(removed), text_map=original)
    return shorten(original, digest, spans), stubbed
