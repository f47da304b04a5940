"""Divide a transcript into the model's responses, and say what thinking ties together."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from lcc._core.edits import KeepAsMessage

if TYPE_CHECKING:
    from lcc._core.model import Block
    from lcc._pass.thinking import ThinkingEdit

Response = list["Block"]


def is_reasoning(block: Block) -> bool:
    return block.kind in ("thinking", "reasoning")


def is_prompt(block: Block) -> bool:
    return block.kind == "message" and block.role == "user" and not block.bulk


def as_after_a_pass(blocks: Iterable[Block], edits: Iterable[ThinkingEdit]) -> list[Block]:
    """Return the blocks with the edits to thinking applied. They keep their ids."""
    edit_of = {edit.block: edit for edit in edits}
    after = []
    for block in blocks:
        if block.id not in edit_of:
            after.append(block)
        elif isinstance(edit_of[block.id], KeepAsMessage):
            # The document has it as thinking, so it can only fold in a later pass.
            after.append(replace(block, kind="message", foldable=False))
    return after


def responses_in(blocks: Iterable[Block]) -> Iterator[Response]:
    """Yield each run of the assistant's blocks."""
    response: Response = []
    for block in blocks:
        if block.role == "assistant":
            response.append(block)
        elif response and block.kind != "opaque":
            yield response
            response = []
    if response:
        yield response


def reasoning_left_alone(responses: Iterable[Response], folded: Collection[int]) -> list[int]:
    """Return the ids of the reasoning that must fold too, since the APIs would refuse it.

    That is any after which nothing of its response stays, and OpenAI's whose next item folds.
    """
    alone = []
    for response in responses:
        leaving = None
        rest_leaves = True
        for block in reversed(response):
            if block.id in folded:
                leaving = block
            elif not is_reasoning(block):
                leaving = None
                rest_leaves = False
            elif leaving and _goes_with(block, leaving, rest_leaves):
                alone.append(block.id)
                leaving = block
            else:
                leaving = None
    return alone


def _goes_with(reasoning: Block, leaving: Block, rest_leaves: bool) -> bool:
    """Whether reasoning folds with the next block of its response."""
    if reasoning.kind == "thinking":
        return rest_leaves
    # An item between them is one that lcc does not know, which stays and needs its reasoning.
    return leaving.id == reasoning.id + 1 or (rest_leaves and not is_reasoning(leaving))


def openings_of_last_turn(
    blocks: Sequence[Block], responses: Sequence[Response], manual: Collection[int]
) -> list[int]:
    """Return the ids of the `manual` thinking that opens a response after the last prompt.

    In that mode the last turn must open with thinking, and a note begins a new turn.
    """
    last_prompt = max([block.id for block in blocks if is_prompt(block)], default=0)
    openings = []
    for first, *_ in responses:
        is_manual = first.kind == "thinking" and first.id in manual
        if is_manual and first.is_sent and first.id > last_prompt:
            openings.append(first.id)
    return openings
