"""Turn a selection into edits, and into the blobs that must be stashed before those show."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from lcc._core.edits import Edit, RemoveThinking, Replace
from lcc._core.stubs import blob_of, digest_of, with_stubs
from lcc._core.text import count_lines
from lcc._stash.ledger import Claim
from lcc._stash.resolve import Stubbed

if TYPE_CHECKING:
    from lcc._core.model import Block, Content, Lines, Transcript
    from lcc._pass.protect import Prepared
    from lcc._pass.removal import Removal
    from lcc._pass.select import Selection
    from lcc._pass.thinking import ThinkingEdit


@dataclass
class Changes:
    edits: dict[int, Edit] = field(default_factory=dict)
    """By block id."""
    stubbed: dict[int, Stubbed] = field(default_factory=dict)
    """By block id, what is stashed of each edited block."""
    claims: list[Claim] = field(default_factory=list)
    new_blobs: dict[str, bytes] = field(default_factory=dict)
    earlier_blobs: dict[str, bytes] = field(default_factory=dict)
    """Those behind the stubs of earlier passes, which the output still holds."""

    def stash(self, block: Block, content: Content, kind: str = "") -> str:
        """Add a blob for a block's content, and return its digest."""
        return self._claim(self.new_blobs, block, content, kind or block.kind)

    def keep_alive(self, block: Block, original: Content) -> None:
        """Claim the blob behind a stub of an earlier pass, so that gc knows of its new place."""
        self._claim(self.earlier_blobs, block, original, block.kind)

    def _claim(self, blobs: dict[str, bytes], block: Block, content: Content, kind: str) -> str:
        data = blob_of(content)
        digest = digest_of(data)
        blobs[digest] = data
        self.claims.append(Claim(digest, block.call.id if block.call else "", kind))
        return digest

    def edit_thinking(self, transcript: Transcript, edits: Iterable[ThinkingEdit]) -> None:
        """Add the edits to thinking, and stash the readable thinking that they take out."""
        for edit in edits:
            self.edits[edit.block] = edit
            block = transcript.blocks[edit.block]
            if isinstance(edit, RemoveThinking) and block.text:
                self.stubbed[block.id] = Stubbed(self.stash(block, block.text), block.text, ())


def make_changes(prepared: Prepared, selection: Selection) -> Changes:
    changes = Changes()
    for block_id, removal in sorted(selection.removals.items()):
        # A block that was cut before is cut again from its original, so no stub is ever stashed.
        earlier = prepared.stubs.resolved.get(block_id)
        original = earlier.original if earlier else removal.block.content
        runs = _runs_in_original(removal, earlier)
        digest = changes.stash(removal.block, original)
        text = with_stubs(original, digest, runs)
        if text != removal.block.text:
            changes.edits[block_id] = Replace(block_id, text)
            changes.stubbed[block_id] = Stubbed(digest, original, runs)
    if changes.edits:
        changes.edit_thinking(prepared.transcript, prepared.thinking_edits)
    for block_id, earlier in prepared.stubs.resolved.items():
        if block_id not in selection.removals:
            changes.keep_alive(prepared.transcript.blocks[block_id], earlier.original)
    return changes


def _runs_in_original(removal: Removal, earlier: Stubbed | None) -> tuple[Lines, ...]:
    """The runs of the block's original that are gone after this pass. Empty if all of it is."""
    if removal.whole:
        return ()
    runs = [(run.first, run.last) for run in removal.runs]
    if not (earlier and isinstance(earlier.original, str)):
        return tuple(runs)
    line_count = count_lines(earlier.original)
    original_of = _original_lines(earlier.removed, line_count)
    removed = list(earlier.removed)
    for first, last in runs:
        removed.append((original_of[first - 1][0], original_of[last - 1][1]))
    merged = _merge(removed)
    return () if merged == ((1, line_count),) else merged


def _original_lines(removed: tuple[Lines, ...], line_count: int) -> list[Lines]:
    """For each line of a block with stubs, the run of its original that it stands for."""
    end_of_run = dict(removed)
    runs = []
    first = 1
    while first <= line_count:
        last = end_of_run.get(first, first)
        runs.append((first, last))
        first = last + 1
    return runs


def _merge(runs: Iterable[Lines]) -> tuple[Lines, ...]:
    """Sort runs, and join those that overlap or touch."""
    merged: list[Lines] = []
    for first, last in sorted(runs):
        if merged and first <= merged[-1][1] + 1:
            earlier_first, earlier_last = merged.pop()
            merged.append((earlier_first, max(earlier_last, last)))
        else:
            merged.append((first, last))
    return tuple(merged)
