"""Add to a restore's changes the blocks that notes stand for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from lcc._core.edits import Insert, TakeOut
from lcc._core.model import Saved
from lcc._stash.folds import join_pieces
from lcc._stash.ids import short_ids

if TYPE_CHECKING:
    from lcc._core.source import Source
    from lcc._pass.changes import Changes
    from lcc._stash.notes import ResolvedNote
    from lcc._stash.store import Store


def add_unfolds(
    changes: Changes, store: Store, notes: Mapping[int, ResolvedNote], source: Source
) -> set[str]:
    """Put back the blocks of each note that has all its blobs. Returns the ids of those lacking."""
    wanted: set[str] = set()
    for note in notes.values():
        wanted.update(note.content_digests)
    blobs = store.fetch(wanted, [source])
    for block_id, note in notes.items():
        if not blobs.keys() >= set(note.content_digests):
            continue
        changes.edits[block_id] = TakeOut(block_id)
        for folded, place in zip(note.fold.folded, note.places, strict=True):
            saved = Saved(join_pieces(folded.saved, blobs)) if folded.saved else None
            changes.inserts.append(Insert(place, saved, (folded.as_block(folded.content(blobs)),)))
    return short_ids(wanted - blobs.keys())
