"""The operations that a pass or a restore makes on a transcript."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from msgspec import Struct

from lcc._core.model import Block, Content, Edits, Folds, Note, Saved, Transcript, renumbered


class Replace(Struct, frozen=True):
    """Give a block new content: stubs, or what they stand for."""

    block: int
    content: Content


class RemoveThinking(Struct, frozen=True):
    block: int


class KeepAsMessage(Struct, frozen=True):
    """Turn thinking that is a remark to the user into assistant text."""

    block: int


class TakeOut(Struct, frozen=True):
    """Take out a block that folds, or a note that is replaced."""

    block: int


Edit = Replace | RemoveThinking | KeepAsMessage | TakeOut


class Insert(Struct, frozen=True):
    """Add a note, or a folded part that comes back."""

    before: int
    what: Note | Saved | None
    """`None` if the blocks come back with another part, as reasoning beside a message does."""
    blocks: tuple[Block, ...]
    """What a reader will make of it, apart from the numbers."""


def may_hold_stubs(block: Block) -> bool:
    """Whether a pass may cut a block of a conversation."""
    is_instruction_with_body = block.is_injected and block.body is not None
    return block.kind in ("input", "output") or block.bulk or is_instruction_with_body


def is_allowed(edit: Edit, block: Block) -> bool:
    """Whether this kind of edit may touch this kind of block. None may change a message."""
    if isinstance(edit, TakeOut):
        return block.foldable
    if isinstance(edit, Replace):
        return block.kind == "text" or may_hold_stubs(block)
    return block.kind == "thinking"


def apply_edits(
    transcript: Transcript, edits: Iterable[Edit], inserts: Iterable[Insert] = ()
) -> Transcript:
    """The transcript as it is after the edits. It needs no file, and changes nothing."""
    blocks = edited_blocks(transcript, edits, inserts)
    for position, block in enumerate(blocks):
        if block.id != position:
            blocks[position] = renumbered(block, position, block.part)
    return replace(transcript, blocks=tuple(blocks))


def edited_blocks(
    transcript: Transcript, edits: Iterable[Edit], inserts: Iterable[Insert]
) -> list[Block]:
    """The blocks as they are after the edits, but with their old ids."""
    edit_of = {edit.block: edit for edit in edits}
    inserted: dict[int, list[Block]] = {}
    for insert in inserts:
        inserted.setdefault(insert.before, []).extend(insert.blocks)
    blocks: list[Block] = []
    for block in transcript.blocks:
        blocks += inserted.get(block.id, ())
        edit = edit_of.get(block.id)
        if isinstance(edit, KeepAsMessage):
            blocks.append(replace(block, kind="message"))
        elif isinstance(edit, Replace):
            blocks.append(_with_content(block, edit.content))
        elif edit is None:
            blocks.append(block)
    blocks += inserted.get(len(transcript.blocks), ())
    return blocks


def _with_content(block: Block, content: Content) -> Block:
    # `body` and `segments` are positions in the old text.
    if isinstance(content, str):
        return replace(block, text=content, image=None, body=None, segments=())
    return replace(block, text="", image=content, body=None, segments=())


def edits_for_reader(transcript: Transcript, edits: Iterable[Edit]) -> Edits:
    """The same edits in the form that `Document.render` takes."""
    contents: dict[int, Content | None] = {}
    for edit in edits:
        if isinstance(edit, Replace):
            contents[edit.block] = edit.content
        elif isinstance(edit, KeepAsMessage):
            contents[edit.block] = transcript.blocks[edit.block].text
        elif isinstance(edit, RemoveThinking):
            contents[edit.block] = None
    return contents


def folds_for_reader(edits: Iterable[Edit], inserts: Iterable[Insert]) -> Folds | None:
    """The rest of the edits, in the form that `Foldable.with_folds` takes. `None` if none."""
    removed = frozenset(edit.block for edit in edits if isinstance(edit, TakeOut))
    inserted: dict[int, list[Note | Saved]] = {}
    for insert in inserts:
        if insert.what:
            inserted.setdefault(insert.before, []).append(insert.what)
    if not (removed or inserted):
        return None
    return Folds(removed, inserted)
