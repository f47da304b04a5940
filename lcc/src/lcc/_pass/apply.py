"""Turn a selection into edits, and into the blobs that must be stashed before those show."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from lcc._core.edits import Replace
from lcc._core.spans import merge_spans
from lcc._core.stubs import with_stubs
from lcc._core.text import count_lines
from lcc._pass.changes import Changes
from lcc._stash.ledger import Claim
from lcc._stash.resolve import Stubbed

if TYPE_CHECKING:
    from lcc._core.model import Lines
    from lcc._pass.folding.fold import Save
    from lcc._pass.protect import Prepared
    from lcc._pass.removal import Removal
    from lcc._pass.tally import Selection
    from lcc._stash.notes import ResolvedNote


def make_changes(prepared: Prepared, selection: Selection, save: Save) -> Changes:
    """Return the changes. `save` gives the JSON of the parts that fold, as `Reading.save` does."""
    changes = Changes()
    for block_id, removal in sorted(selection.removals.items()):
        # A block that was cut before is cut again from its original, so no stub is ever stashed.
        earlier = prepared.stubs.resolved.get(block_id)
        original = earlier.original if earlier else removal.block.content
        digest = changes.stash(removal.block, original)
        text, stubbed = _cut(prepared, removal, digest)
        if text != removal.block.text:
            changes.edits[block_id] = Replace(block_id, text)
            changes.stubbed[block_id] = stubbed
    if selection.folded or selection.unquoted:
        from lcc._pass.folding.fold import add_folds

        add_folds(changes, prepared, selection, save)
    if changes.edits:
        changes.edit_thinking(prepared.transcript, prepared.thinking_edits)
    _keep_earlier_blobs(changes, prepared, selection)
    return changes


def _cut(prepared: Prepared, removal: Removal, digest: str) -> tuple[str, Stubbed]:
    """Return a block's text with its stubs, and what it then stands for."""
    if removal.block.kind == "text":
        from lcc._pass.plain_text.cutting import cut_text

        lines = [(run.first, run.last) for run in removal.all_runs]
        return cut_text(prepared, removal.block.id, lines, digest)
    earlier = prepared.stubs.resolved.get(removal.block.id)
    original = earlier.original if earlier else removal.block.content
    runs = _runs_in_original(removal, earlier)
    return with_stubs(original, digest, runs), Stubbed(digest, original, runs)


def _keep_earlier_blobs(changes: Changes, prepared: Prepared, selection: Selection) -> None:
    for block_id, earlier in prepared.stubs.resolved.items():
        if block_id not in selection.removals and block_id not in selection.folded:
            changes.keep_alive(prepared.transcript.blocks[block_id], earlier.original)
    claim_notes(changes, prepared.stubs.notes)


def claim_notes(changes: Changes, notes: Mapping[int, ResolvedNote]) -> None:
    """Claim the blobs behind the notes of earlier passes, so that gc and search know of them."""
    for block_id, note in notes.items():
        claims = [Claim(note.list_digest, "", "note"), Claim(note.fold_digest, "", "fold")]
        if block_id in changes.edits:
            claims = []
        for folded in note.fold.folded:
            if folded.blob:
                claims.append(Claim(folded.blob, folded.call.id if folded.call else "", "folded"))
        changes.claims += claims
        changes.earlier_digests.update(claim.digest for claim in claims)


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
    spans = merge_spans((first - 1, last) for first, last in runs)
    return tuple((start + 1, end) for start, end in spans)
