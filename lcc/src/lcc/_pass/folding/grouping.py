"""Decide which folded blocks share a note, and where each note stands."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING

from lcc._pass.foldable.responses import as_after_a_pass, is_prompt
from lcc._pass.tally import LISTED_CALLS
from lcc._stash.folds import is_conversation, key_of, opens_part

if TYPE_CHECKING:
    from lcc._core.model import Block
    from lcc._pass.foldable.layout import Layout
    from lcc._pass.thinking import ThinkingEdit

_MOST_BLOCKS = 200
"""A note's list should fit one recall, and a pass should not write a long one again and again."""


@dataclass
class Group:
    """The blocks that one note stands for."""

    after: str
    """The key of the last message, call or result that stays before them."""
    members: list[Block] = field(default_factory=list)
    """The folded blocks, and the first block of each part that stays between them and the note."""
    before: int = 0
    """The id of the block that the note goes before."""


def group(
    layout: Layout, folded: Collection[int], thinking_edits: Iterable[ThinkingEdit]
) -> list[Group]:
    """Return the groups of the blocks that fold now, and of those that did earlier.

    A note stands before the next response or prompt, since nothing may part a call from its result.
    """
    blocks = as_after_a_pass((layout.blocks[block_id] for block_id in layout.order), thinking_edits)
    answered = _answered_inputs(blocks)
    last_folded = max(place for place, block in enumerate(blocks) if _is_out(block, folded))
    waits_for_thinking = _thinking_follows(layout, blocks[last_folded:])

    old_remarks = _old_remarks(blocks, folded)
    before_prompts = _injected_before_prompts(blocks)
    rest_of_prompts = _texts_after_folded_pictures(blocks, folded)

    groups: list[Group] = []
    current = None
    waiting: set[str] = set()
    previous_key = ""
    for place, block in enumerate(blocks):
        is_out = _is_out(block, folded)
        is_first = opens_part(block, blocks[place - 1] if place else None)
        if current and is_first and not waiting:
            if is_out:
                ends = len(current.members) >= _MOST_BLOCKS and blocks[place - 1].kind == "output"
            elif waits_for_thinking and place > last_folded:
                ends = block.id in layout.manual_thinking
            elif block.id in rest_of_prompts or block.id in old_remarks:
                ends = False
            else:
                ends = _opens_response_or_prompt(block) or block.id in before_prompts
            if ends:
                current.before = layout.place_of.get(block.id, block.id)
                current = None
        if is_out and not current:
            current = Group(previous_key, before=len(layout.blocks) - len(layout.earlier))
            groups.append(current)
        if current and (is_out or is_first):
            current.members.append(block)
        if not is_out and is_conversation(block):
            previous_key = key_of(block)
        if block.call and block.id in answered:
            waiting.add(block.call.id)
        elif block.call and block.kind == "output":
            waiting.discard(block.call.id)
    return groups


def _is_out(block: Block, folded: Collection[int]) -> bool:
    return block.folded or block.id in folded


def _opens_response_or_prompt(block: Block) -> bool:
    if block.role == "assistant":
        return block.is_sent
    return block.kind == "message" and block.role == "user"


def _old_remarks(blocks: Sequence[Block], folded: Collection[int]) -> set[int]:
    """The ids of the remarks on folded calls that no longer have a line. One note spans them."""
    ids = set()
    later_calls = set()
    for block, previous in pairwise(reversed(blocks)):
        if block.kind != "input" or not _is_out(block, folded):
            continue
        later_calls.add(block.part)
        is_remark = previous.kind == "message" and previous.role == "assistant"
        if is_remark and len(later_calls) > LISTED_CALLS:
            ids.add(previous.id)
    return ids


def _injected_before_prompts(blocks: Sequence[Block]) -> set[int]:
    """The ids of the injected messages that follow a result and lead up to a prompt.

    They came with that prompt, so no note parts them from it.
    """
    ids = set()
    prompt_follows = False
    for block, previous in pairwise(reversed(blocks)):
        if block.kind != "message" or block.role != "system":
            prompt_follows = is_prompt(block) and not block.folded
        elif prompt_follows and previous.kind == "output":
            ids.add(block.id)
    return ids


def _texts_after_folded_pictures(blocks: Sequence[Block], folded: Collection[int]) -> set[int]:
    """The ids of a prompt's texts after a picture that left from its middle.

    The note waits for their end, so that the prompt reads as it was typed.
    """
    ids = set()
    has_begun = False
    has_gap = False
    for block in blocks:
        if block.role != "user" or block.kind == "output":
            has_begun = has_gap = False
        elif _is_out(block, folded):
            has_gap = has_begun and block.bulk
        elif has_gap:
            ids.add(block.id)
        else:
            has_begun = True
    return ids


def _answered_inputs(blocks: Sequence[Block]) -> set[int]:
    """The ids of the inputs after which their result comes."""
    answered = set()
    latest: dict[str, int] = {}
    for block in blocks:
        if block.call and block.kind == "input":
            latest[block.call.id] = block.id
        elif block.call and block.call.id in latest:
            answered.add(latest[block.call.id])
    return answered


def _thinking_follows(layout: Layout, blocks: Iterable[Block]) -> bool:
    """Whether manual thinking comes among these blocks before any prompt."""
    for block in blocks:
        if block.id in layout.manual_thinking:
            return True
        if block.kind == "message" and block.role == "user":
            break
    return False
