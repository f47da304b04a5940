"""Tell our notes from text that only looks like one, and find where their blocks belong."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lcc._core.stubs import ID_DIGITS
from lcc._stash.folds import (
    Fold,
    Folded,
    decode_fold,
    is_conversation,
    key_of,
    key_of_call,
    opens_part,
)

if TYPE_CHECKING:
    from lcc._core.model import Block, Transcript
    from lcc._core.source import Source
    from lcc._stash.store import Store

_LAST_LINE = re.compile(rb"lcc recall ([0-9a-f]{64})\n\Z")


@dataclass(frozen=True)
class ResolvedNote:
    list_digest: str
    """That of the blob that the note's id names."""
    fold_digest: str
    fold: Fold
    places: tuple[int, ...]
    """For each folded block, the id of the block that it belongs before."""

    @property
    def content_digests(self) -> list[str]:
        return [block.blob for block in self.fold.folded if block.blob]

    @property
    def digests(self) -> list[str]:
        return [self.list_digest, self.fold_digest, *self.content_digests]


def fold_digest_in(data: bytes) -> str:
    """Return the digest of the fold that a note's list names, or for another blob, nothing."""
    last_line = _LAST_LINE.search(data[-100:])
    return last_line[1].decode() if last_line else ""


def find_notes(
    store: Store, transcript: Transcript, ids: Mapping[int, str], also_in: Sequence[Source] = ()
) -> tuple[dict[int, ResolvedNote], dict[int, str]]:
    """Return the real notes among the blocks with these ids, and the lost blobs of others."""
    list_digests = {}
    fold_digests = {}
    for digest, data in store.fetch(set(ids.values()), also_in).items():
        list_digests[digest[:ID_DIGITS]] = digest
        if fold_digest_in(data):
            fold_digests[digest[:ID_DIGITS]] = fold_digest_in(data)
    blobs = store.fetch(set(fold_digests.values()), also_in)

    notes = {}
    lost = {}
    seen: set[str] = set()
    previous_key = ""
    for block in transcript.blocks:
        if is_conversation(block):
            previous_key = key_of(block)
            seen.add(previous_key)
        blob_id = ids.get(block.id, "")
        fold_digest = fold_digests.get(blob_id, "")
        if blob_id and blob_id not in list_digests:
            lost[block.id] = blob_id
        elif fold_digest and fold_digest not in blobs:
            lost[block.id] = fold_digest[:ID_DIGITS]
        elif fold_digest:
            fold = decode_fold(blobs[fold_digest])
            if not fold or fold.note != block.text.replace(blob_id, "", 1).rstrip():
                continue
            places, is_in_place = place_blocks(fold, transcript.blocks, block.id)
            names = _names(fold) | {blob_id}
            # A copy that the user has pasted stands elsewhere, and repeats what came before.
            if is_in_place or seen.isdisjoint(names):
                notes[block.id] = ResolvedNote(list_digests[blob_id], fold_digest, fold, places)
                seen |= names
    return notes, lost


def _names(fold: Fold) -> set[str]:
    """The keys of a fold's calls."""
    names = set()
    for folded in fold.folded:
        if folded.call:
            names.add(key_of_call(folded.kind, folded.call))
    return names


def place_blocks(fold: Fold, blocks: Sequence[Block], note: int) -> tuple[tuple[int, ...], bool]:
    """Return where each folded block belongs, and whether the right part comes before them."""
    places = []
    place = note
    for item in reversed(fold.items):
        if isinstance(item, Folded):
            places.append(place)
        else:
            place = _start_of_part(item.key, blocks, place)
    previous_key = ""
    for block_id in reversed(range(place)):
        if is_conversation(blocks[block_id]):
            previous_key = key_of(blocks[block_id])
            break
    return tuple(reversed(places)), previous_key == fold.after


def _start_of_part(key: str, blocks: Sequence[Block], end: int) -> int:
    """Return the id at which the nearest part with this key starts, before the id `end`.

    A client may have dropped the part. It may also word an injected text in more than one way,
    so one that is not found is taken to be any that stands there.
    """
    for block_id in reversed(range(end)):
        block = blocks[block_id]
        previous = blocks[block_id - 1] if block_id else None
        if opens_part(block, previous) and key_of(block) == key:
            return block_id
        if is_conversation(block) and key_of(block) != key:
            break
    if key.startswith("system "):
        while end and blocks[end - 1].role == "system":
            end -= 1
    return end
