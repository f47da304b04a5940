"""The blob that says how to take back one pass. `docs/stash.md` describes it.

Notes and stubs lead only to the originals, since a pass merges the notes of earlier ones and cuts
their stubs again. A reversal has the state in between.
"""

from __future__ import annotations

import json
from collections import Counter
from typing import TYPE_CHECKING, Literal

import msgspec

from lcc._core.edits import RemoveThinking, Replace, TakeOut
from lcc._core.jsontext import dump_json
from lcc._core.model import Block
from lcc._core.stubs import blob_of, digest_of, write_stub
from lcc._core.text import decode
from lcc._pass.folding.fold import add_saved
from lcc._stash.folds import Folded, key_of

if TYPE_CHECKING:
    from lcc._core.model import Transcript
    from lcc._pass.changes import Changes
    from lcc._pass.plan import Plan

KIND = "reversal"
"""That of the blob's claim in the ledger."""


class Step(msgspec.Struct, frozen=True):
    position: int
    """Among the blocks that the pass left."""
    block: Folded
    """As it was before the pass."""
    action: Literal["replace", "insert", "insert text"]
    """`insert text` adds it in the user's role, as a note is."""


class Reversal(msgspec.Struct, frozen=True):
    lcc_reversal: Literal[1]
    keys: tuple[str, ...]
    """One for each block that the pass left."""
    notes: tuple[int, ...]
    """The positions of the notes that it wrote."""
    steps: tuple[Step, ...]


def decode_reversal(data: bytes) -> Reversal:
    # A conversation may have lone surrogates, which msgspec's own parser refuses.
    return msgspec.convert(json.loads(data), Reversal)


def add_reversal(plan: Plan, after: Transcript) -> None:
    """Add to a pass's blobs the one by which it is taken back. `after` is what the pass leaves."""
    changes = plan.changes
    blocks = plan.reading.transcript.blocks
    # A reader can put a stub in place of a result's picture, but not of a message's.
    attached_pictures = {block.part for block in blocks if block.image and not block.call}
    folded = _folded_blocks(plan, attached_pictures)
    notes_before = Counter(insert.before for insert in changes.inserts)
    notes: list[int] = []
    steps = []
    position = 0
    for block in blocks:
        notes += range(position, position + notes_before[block.id])
        position += notes_before[block.id]
        edit = changes.edits.get(block.id)
        if block.id in folded:
            steps.append(Step(position, folded[block.id], "insert"))
        elif isinstance(edit, TakeOut) and block.id in plan.prepared.stubs.notes:
            steps.append(Step(position, _stored(changes, block, block.text), "insert text"))
        elif isinstance(edit, TakeOut) and block.part in attached_pictures:
            stand_in = Folded("message", "user", text=_as_text(block))
            steps.append(Step(position, stand_in, "insert text"))
        elif isinstance(edit, Replace) and not block.image:
            steps.append(Step(position, _stored(changes, block, block.text), "replace"))
        if not isinstance(edit, TakeOut | RemoveThinking):
            position += 1
    notes += range(position, len(after.blocks))
    reversal = Reversal(1, tuple(map(key_of, after.blocks)), tuple(notes), tuple(steps))
    text = decode(dump_json(msgspec.to_builtins(reversal)))
    changes.stash(Block(0, 0, "attachment", "system"), text, kind=KIND)


def _as_text(block: Block) -> str:
    """A block's text, or a stub for its picture. A running client can only be handed text."""
    return write_stub(block.image, digest_of(block.image.data)) if block.image else block.text


def _folded_blocks(plan: Plan, other_parts: set[int]) -> dict[int, Folded]:
    """The blocks that fold, as they will come back, but for thinking and these parts."""
    texts = {}
    stubs = {}
    stored = {}
    for block in plan.reading.transcript.blocks:
        is_folded = isinstance(plan.changes.edits.get(block.id), TakeOut)
        if not is_folded or block.id in plan.prepared.stubs.notes:
            continue
        if block.kind in ("thinking", "reasoning") or block.part in other_parts:
            continue
        texts[block.id] = _as_text(block)
        if block.image:
            stubs[block.id] = texts[block.id]
        stored[block.id] = _stored(plan.changes, block, texts[block.id])
    if stored:
        add_saved(stored, texts, plan.reading.save(list(stored), stubs))
    return stored


def _stored(changes: Changes, block: Block, text: str) -> Folded:
    """A block with this text, which is only referred to if the pass stashes it anyway."""
    stored = Folded(block.kind, block.role, call=block.call, failed=block.failed, bulk=block.bulk)
    digest = digest_of(blob_of(text))
    if digest in changes.new_blobs:
        return msgspec.structs.replace(stored, blob=digest)
    return msgspec.structs.replace(stored, text=text)
