"""Cut a session, and find what its later part took from the earlier. These are the labels."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

from lcc._core.proposals import Case, Request
from lcc._core.text import find_lines, find_values
from lcc._pass.protect import Prepared, prepare

if TYPE_CHECKING:
    from lcc._core.model import Block, Transcript
    from lcc._plugins.settings import Settings

MIN_PARTS = 60
HORIZON_CALLS = 60


def is_conversation(block: Block) -> bool:
    """Whether it is a message, a call or a result that the model is sent."""
    return block.is_sent and block.kind in ("message", "input", "output", "text")


def text_of(blocks: Iterable[Block]) -> str:
    return "\n".join([block.text for block in blocks if is_conversation(block)])


def _uses(
    before: Sequence[Block], after: Iterable[Block], find: Callable[[str], set[str]]
) -> dict[str, int]:
    """What a message had said, or a later result said again first, was not needed."""
    traffic = find(text_of(block for block in before if block.call))
    only_there = traffic - find(text_of(block for block in before if not block.call))
    calls: set[int] = set()
    uses: dict[str, int] = {}
    for block in filter(is_conversation, after):
        if block.kind == "input":
            calls.add(block.part)
        if len(calls) > HORIZON_CALLS:
            break
        found = only_there & find(block.text)
        only_there -= found
        uses |= dict.fromkeys(found if block.role == "assistant" else (), len(calls))
    return uses


def cut_points(transcript: Transcript, shares: Iterable[float]) -> list[int]:
    """For each share of the parts, the next place where the model is about to respond."""
    blocks = [block for block in transcript.blocks if is_conversation(block)]
    if len({block.part for block in blocks}) < MIN_PARTS:
        return []
    answered = {block.call.id for block in blocks if block.call and block.kind == "output"}
    waiting: set[str] = set()
    places = []
    for block, following in pairwise(blocks):
        if block.call and block.call.id in answered:
            (waiting.add if block.kind == "input" else waiting.discard)(block.call.id)
        if not waiting and block.role != "assistant" and following.role == "assistant":
            places.append(block)
    chosen = ((b.id + 1 for b in places if b.part >= share * blocks[-1].part) for share in shares)
    return sorted({place for each in chosen if (place := next(each, 0))})


def make_case(
    before: Transcript, after: Sequence[Block], settings: Settings
) -> tuple[Prepared, Case]:
    context = prepare(before, settings)
    request = Request(before, tuple(context.candidates.values()), context.goal)
    values, lines = (_uses(before.blocks, after, find) for find in (find_values, find_lines))
    return context, Case(request, values, lines)


def cases_of(
    transcript: Transcript, shares: Iterable[float], settings: Settings
) -> Iterator[tuple[Prepared, Case]]:
    for place in cut_points(transcript, shares):
        before = replace(transcript, blocks=transcript.blocks[:place])
        yield make_case(before, transcript.blocks[place:], settings)
