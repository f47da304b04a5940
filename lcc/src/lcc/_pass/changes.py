"""Turn a selection into edits, and into the blobs that must be stashed before they show."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from lcc._core.stubs import blob_of, digest_of, with_stubs
from lcc._core.text import count_lines
from lcc._stash.ledger import Stashed
from lcc._stash.resolve import Stubbed

if TYPE_CHECKING:
    from lcc._core.model import Block, Content, Lines, Transcript
    from lcc._pass.protect import Context
    from lcc._pass.select import Cut, Selection


@dataclass
class Changes:
    edits: dict[int, Content | None] = field(default_factory=dict)
    stubbed: dict[int, Stubbed] = field(default_factory=dict)
    """What each edited block's stubs stand for, and each piece of readable thinking."""
    blobs: dict[str, bytes] = field(default_factory=dict)
    stashed: list[Stashed] = field(default_factory=list)

    def stash(self, block: Block, content: Content) -> str:
        data = blob_of(content)
        self.blobs[digest := digest_of(data)] = data
        self.stashed.append(Stashed(digest, block.call.id if block.call else "", block.kind))
        return digest

    def edit_thinking(self, transcript: Transcript, edits: Mapping[int, str | None]) -> None:
        """Add the edits of `thinking_edits`, and stash the readable thinking that they take out."""
        self.edits.update(edits)
        for number, replacement in edits.items():
            block = transcript.blocks[number]
            if replacement is None and block.text:
                self.stubbed[number] = Stubbed(self.stash(block, block.text), block.text, ())


def _merged(gaps: Iterable[Lines]) -> tuple[Lines, ...]:
    merged: list[Lines] = []
    for first, last in sorted(gaps):
        if merged and first <= merged[-1][1] + 1:
            first, last = merged[-1][0], max(merged.pop()[1], last)
        merged.append((first, last))
    return tuple(merged)


def _gaps_in_original(cut: Cut, earlier: Stubbed | None) -> tuple[Lines, ...]:
    """A block that was cut before has a stub line for each old gap, so its numbers differ."""
    gaps = [(gap.first, gap.last) for gap in cut.gaps]
    if cut.whole or not (earlier and isinstance(earlier.original, str)):
        return () if cut.whole else tuple(gaps)
    ends, size = dict(earlier.gaps), count_lines(earlier.original)
    spans, line = [], 1
    while line <= size:
        spans.append((line, ends.get(line, line)))
        line = spans[-1][1] + 1
    merged = _merged([*earlier.gaps, *((spans[a - 1][0], spans[b - 1][1]) for a, b in gaps)])
    return () if merged == ((1, size),) else merged


def make_changes(context: Context, selection: Selection) -> Changes:
    changes = Changes()
    for number, cut in sorted(selection.cuts.items()):
        earlier = context.stubs.resolved.get(number)
        original = earlier.original if earlier else cut.block.content
        gaps = _gaps_in_original(cut, earlier)
        digest = changes.stash(cut.block, original)
        if (text := with_stubs(original, digest, gaps)) != cut.block.text:
            changes.edits[number] = text
            changes.stubbed[number] = Stubbed(digest, original, gaps)
    if changes.edits:
        changes.edit_thinking(context.transcript, context.thinking_edits)
    # The output holds the stubs of earlier passes too, so its entry must keep their blobs alive.
    for number, earlier in context.stubs.resolved.items():
        if number not in selection.cuts:
            changes.stash(context.transcript.blocks[number], earlier.original)
    return changes
