"""The context after a pass, worked out with no reader and no stash, as a replay needs it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from lcc._core.edits import RemoveThinking, TakeOut, apply_edits
from lcc._core.stubs import ID_DIGITS, note_id
from lcc._stash.notes import ResolvedNote, place_blocks
from lcc._stash.resolve import Stubs

if TYPE_CHECKING:
    from lcc._core.model import Edits, Transcript
    from lcc._pass.changes import Changes
    from lcc._pass.protect import Prepared


def save_nothing(blocks: Collection[int], edits: Edits) -> Mapping[int, str]:
    """Stand in for `Reading.save` in a pass that is never committed."""
    return {}


def after_pass(prepared: Prepared, changes: Changes) -> tuple[Transcript, Stubs]:
    """Return the edited transcript, and what its stubs and notes stand for."""
    transcript = apply_edits(prepared.transcript, changes.edits.values(), changes.inserts)
    folds = {}
    for note in prepared.stubs.notes.values():
        folds[note.list_digest[:ID_DIGITS]] = (note.list_digest, note.fold_digest, note.fold)
    new_ids = set()
    for digest, (fold_digest, fold) in changes.folds.items():
        folds[digest[:ID_DIGITS]] = (digest, fold_digest, fold)
        new_ids.add(digest[:ID_DIGITS])
    old_ids = []
    for block in prepared.transcript.blocks:
        if not isinstance(changes.edits.get(block.id), RemoveThinking | TakeOut):
            old_ids.append(block.id)

    stubs = Stubs()
    next_old_id = iter(old_ids)
    for block in transcript.blocks:
        blob_id = note_id(block.text)
        if blob_id in folds:
            digest, fold_digest, fold = folds[blob_id]
            places, _ = place_blocks(fold, transcript.blocks, block.id)
            stubs.notes[block.id] = ResolvedNote(digest, fold_digest, fold, places)
        if blob_id not in new_ids:
            old_id = next(next_old_id)
            stubbed = changes.stubbed.get(old_id) or prepared.stubs.resolved.get(old_id)
            if stubbed:
                stubs.add(block.id, stubbed)
    return transcript, stubs
