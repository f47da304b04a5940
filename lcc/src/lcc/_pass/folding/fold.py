"""Add to a pass's changes what folds, the notes that stand for it, and their blobs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from itertools import groupby
from typing import TYPE_CHECKING

import msgspec

from lcc._core.edits import Insert, Replace, TakeOut, edits_for_reader
from lcc._core.model import Block, Content, Edits, Note
from lcc._core.stubs import ID_DIGITS, describe_size
from lcc._core.text import decode, split_lines
from lcc._pass.foldable.layout import quoted_line_numbers, reminders_left_alone
from lcc._pass.foldable.responses import reasoning_left_alone
from lcc._pass.folding.grouping import Group, group
from lcc._pass.folding.wording import choose_quotes, count_calls, with_id, write_list, write_note
from lcc._pass.tally import LISTED_CALLS
from lcc._stash.folds import Fold, Folded, Kept, encode_fold, key_of, opens_part, with_references

if TYPE_CHECKING:
    from lcc._pass.changes import Changes
    from lcc._pass.protect import Prepared
    from lcc._pass.tally import Selection

Save = Callable[[Collection[int], Edits], Mapping[int, str]]

_OWN_BLOB_CHARACTERS = 400


def add_folds(changes: Changes, prepared: Prepared, selection: Selection, save: Save) -> None:
    """Fold the selection's blocks, and write again each note that changes."""
    layout = prepared.layout
    assert layout
    folded = [*selection.folded, *reasoning_left_alone(layout.responses, selection.folded)]
    folded = sorted(folded + reminders_left_alone(layout, selection.folded))
    stored = dict(layout.earlier) | _store(changes, prepared, folded, save)
    for block_id, block in stored.items():
        if block.kind == "input" and (
            block_id in selection.unquoted or block_id in selection.folded
        ):
            quotes = choose_quotes(block, _lines_to_quote(prepared, selection, block_id))
            stored[block_id] = msgspec.structs.replace(block, quotes=quotes)
    for block_id in folded:
        changes.edits[block_id] = TakeOut(block_id)
    for block_id in prepared.stubs.notes:
        changes.edits[block_id] = TakeOut(block_id)

    groups = group(layout, set(folded), prepared.thinking_edits)
    calls_to_come = count_calls(stored.values())
    for each in groups:
        blocks = [stored[block.id] for block in each.members if block.id in stored]
        calls_to_come -= count_calls(blocks)
        _add_note(changes, prepared, each, stored, write_note(blocks, LISTED_CALLS - calls_to_come))


def _store(
    changes: Changes, prepared: Prepared, folded: list[int], save: Save
) -> dict[int, Folded]:
    """Stash the contents of the blocks that fold now, and return the blocks as they are stored."""
    blocks = prepared.transcript.blocks
    contents = {block_id: blocks[block_id].content for block_id in folded}
    # What an earlier pass cut is saved whole, so no stub is ever stashed.
    restoring = []
    for block_id in contents.keys() & prepared.stubs.resolved.keys():
        contents[block_id] = prepared.stubs.resolved[block_id].original
        restoring.append(Replace(block_id, contents[block_id]))
    edits = edits_for_reader(prepared.transcript, [*restoring, *prepared.thinking_edits])
    saved = save(folded, edits) if folded else {}

    stored = {}
    for block_id, content in contents.items():
        is_first = opens_part(blocks[block_id], blocks[block_id - 1] if block_id else None)
        stored[block_id] = _as_stored(changes, blocks[block_id], content, is_first)
    add_saved(stored, contents, saved)
    return stored


def add_saved(
    stored: dict[int, Folded], contents: Mapping[int, Content], saved: Mapping[int, str]
) -> None:
    """Give the stored blocks the reader's JSON, in which references stand for their blobs."""
    # The blocks from one saved text up to the next are all within that text.
    folded = sorted(stored)
    owner_of = {}
    owner = -1
    for block_id in folded:
        owner = block_id if block_id in saved else owner
        owner_of[block_id] = owner
    for owner, block_ids in groupby(folded, key=owner_of.__getitem__):
        if owner in saved:
            blobs = {stored[each].blob: contents[each] for each in block_ids if stored[each].blob}
            pieces = with_references(saved[owner], blobs)
            stored[owner] = msgspec.structs.replace(stored[owner], saved=pieces)


def _as_stored(changes: Changes, block: Block, content: Content, is_first: bool) -> Folded:
    folded = Folded(
        block.kind, block.role, is_first, block.call, block.failed, block.bulk, time=block.time
    )
    # A stub's one line is no measure of the argument that it stands for.
    if content is block.content:
        folded = msgspec.structs.replace(folded, arguments=block.arguments)
    if isinstance(content, str) and len(content) < _OWN_BLOB_CHARACTERS:
        return msgspec.structs.replace(folded, text=content)
    digest = changes.stash(block, content, kind="folded")
    changes.blob_of_folded[block.id] = digest
    media_type = None if isinstance(content, str) else content.media_type
    size = describe_size(content)
    return msgspec.structs.replace(folded, blob=digest, media_type=media_type, size=size)


def _lines_to_quote(
    prepared: Prepared, selection: Selection, block_id: int
) -> list[tuple[int, str]]:
    """The lines of an input that no proposal took, each with its number in the whole input."""
    assert prepared.layout
    removal = selection.unquoted.get(block_id)
    if block_id in prepared.stubs.resolved or (removal and removal.whole):
        return []
    lines = split_lines(prepared.layout.blocks[block_id].text)
    numbers = list(range(1, len(lines) + 1))
    if block_id in prepared.layout.earlier:
        numbers = quoted_line_numbers(prepared.layout.earlier[block_id])
    numbered = list(zip(numbers, lines, strict=True))
    for run in reversed(removal.all_runs if removal else []):
        del numbered[run.first - 1 : run.last]
    return numbered


def _add_note(
    changes: Changes, prepared: Prepared, group: Group, stored: Mapping[int, Folded], note: str
) -> None:
    layout = prepared.layout
    assert layout
    items = [stored.get(block.id) or Kept(key_of(block)) for block in group.members]
    fold = Fold(1, note, group.after, tuple(items))
    own_ids = [block.id for block in group.members if block.id in stored]
    first = layout.note_of.get(own_ids[0], own_ids[0])

    earlier = prepared.stubs.notes.get(first)
    if earlier and earlier.fold == fold:
        del changes.edits[first]
        return
    as_block = Block(0, 0, "attachment", "system", foldable=True)
    fold_text = decode(encode_fold(fold))
    fold_digest = changes.stash(as_block, fold_text, kind="fold")
    listing = write_list(fold.folded, fold_digest)
    digest = changes.stash(as_block, listing, kind="note")
    text = with_id(note, digest)
    as_block = Block(0, 0, "attachment", "system", text, foldable=True)
    changes.inserts.append(Insert(group.before, Note(text, (listing, fold_text)), (as_block,)))
    changes.note_owners.append(first)
    changes.folds[digest] = (fold_digest, fold)
    for block_id in own_ids:
        changes.note_of_folded[layout.note_of.get(block_id, block_id)] = digest[:ID_DIGITS]
