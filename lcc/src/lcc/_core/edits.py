"""The operations that a pass or a restore makes on a transcript."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from lcc._core.model import Block, Content, Edits, Transcript


@dataclass(frozen=True, slots=True)
class Replace:
    """Give an input, an output or a plain text new content: stubs, or what they stand for."""

    block: int
    content: Content


@dataclass(frozen=True, slots=True)
class RemoveThinking:
    block: int


@dataclass(frozen=True, slots=True)
class KeepAsMessage:
    """Turn thinking that is a note to the user into assistant text."""

    block: int


Edit = Replace | RemoveThinking | KeepAsMessage


def is_allowed(edit: Edit, block: Block) -> bool:
    """Whether this kind of edit may touch this kind of block. None may touch a message."""
    if isinstance(edit, Replace):
        return block.kind in ("input", "output", "text")
    return block.kind == "thinking"


def apply_edits(transcript: Transcript, edits: Iterable[Edit]) -> Transcript:
    """The transcript as it is after the edits. It needs no file, and changes nothing."""
    edit_of = {edit.block: edit for edit in edits}
    blocks: list[Block] = []
    for block in transcript.blocks:
        edit = edit_of.get(block.id)
        if isinstance(edit, RemoveThinking):
            continue
        if isinstance(edit, KeepAsMessage):
            block = replace(block, kind="message")
        elif isinstance(edit, Replace):
            block = _with_content(block, edit.content)
        if block.id != len(blocks):
            block = replace(block, id=len(blocks))
        blocks.append(block)
    return replace(transcript, blocks=tuple(blocks))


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
        else:
            contents[edit.block] = None
    return contents
