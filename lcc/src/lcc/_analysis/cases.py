"""Cut a session in two, and find what its later half took from the earlier one.

Those values and lines are the labels, for both evaluation and training.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

from lcc._core.proposals import Case
from lcc._core.text import find_lines, find_values
from lcc._pass.protect import Prepared, prepare
from lcc._pass.rank import request_of

if TYPE_CHECKING:
    from lcc._core.model import Block, Transcript
    from lcc._plugins.settings import Settings

MIN_PARTS = 60
HORIZON_CALLS = 120


def is_conversation(block: Block) -> bool:
    """Whether a block is a message, a call or a result that the model is sent."""
    return block.is_sent and block.kind in ("message", "input", "output", "text")


def text_of(blocks: Iterable[Block]) -> str:
    """Return the text of the messages, calls and results among these blocks."""
    return "\n".join(block.text for block in blocks if is_conversation(block))


def uses_of(
    before: Iterable[Block], after: Iterable[Block], find: Callable[[str], set[str]]
) -> dict[str, int]:
    """Return what the agent wrote after a cut and had only from tool traffic before it.

    Each item comes with the number of the call at which it was written. What a message had
    said, or what a later result said again first, was not needed.
    """
    in_traffic: set[str] = set()
    in_messages: set[str] = set()
    for block in filter(is_conversation, before):
        if block.call or block.bulk:
            in_traffic |= find(block.text)
        else:
            in_messages |= find(block.text)
    only_in_traffic = in_traffic - in_messages

    calls: set[int] = set()
    uses = {}
    for block in filter(is_conversation, after):
        if block.kind == "input":
            calls.add(block.part)
        if len(calls) > HORIZON_CALLS:
            break
        found = only_in_traffic & find(block.text)
        only_in_traffic -= found
        if block.role == "assistant":
            for item in found:
                uses[item] = len(calls)
    return uses


def blocks_before_responses(blocks: Sequence[Block]) -> list[Block]:
    """Return each block after which the model responds, with no call waiting for its result."""
    answered = set()
    for block in blocks:
        if block.call and block.kind == "output":
            answered.add(block.call.id)

    waiting = set()
    found = []
    for block, following in pairwise(blocks):
        if block.call and block.call.id in answered:
            if block.kind == "input":
                waiting.add(block.call.id)
            else:
                waiting.discard(block.call.id)
        if not waiting and block.role != "assistant" and following.role == "assistant":
            found.append(block)
    return found


def cut_points(transcript: Transcript, shares: Iterable[float]) -> list[int]:
    """Return, for each share of the parts, the next place where the model is about to respond."""
    blocks = list(filter(is_conversation, transcript.blocks))
    parts = {block.part for block in blocks}
    if len(parts) < MIN_PARTS:
        return []
    before_responses = blocks_before_responses(blocks)
    places = set()
    for share in shares:
        for block in before_responses:
            if block.part >= share * blocks[-1].part:
                places.add(block.id + 1)
                break
    return sorted(places)


def make_case(
    before: Transcript, after: Sequence[Block], settings: Settings
) -> tuple[Prepared, Case]:
    """Return the context before a cut, and what the blocks after it needed of that context."""
    prepared = prepare(before, settings)
    request = request_of(prepared, folds=True)
    values = uses_of(before.blocks, after, find_values)
    lines = uses_of(before.blocks, after, find_lines)
    return prepared, Case(request, values, lines)


def cases_of(
    transcript: Transcript, shares: Iterable[float], settings: Settings
) -> Iterator[tuple[Prepared, Case]]:
    """Yield a case for a cut at each of these shares of a transcript."""
    for place in cut_points(transcript, shares):
        before = replace(transcript, blocks=transcript.blocks[:place])
        yield make_case(before, transcript.blocks[place:], settings)
