"""What a plan saves and keeps, by counting the transcript before and after it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import dropwhile
from typing import TYPE_CHECKING, NamedTuple

from lcc._core.edits import KeepAsMessage, RemoveThinking, TakeOut
from lcc._pass.sizes import count_sizes

if TYPE_CHECKING:
    from lcc._core.llms import Prices
    from lcc._core.model import Block, Transcript
    from lcc._core.tokens.counter import TokenCounter
    from lcc._pass.plan import Plan


class Figures(NamedTuple):
    """They have the same names in a pass's report."""

    tokens_before: int
    tokens_after: int
    reduction: float
    worth_it: bool
    payback_requests: int | None
    messages: int
    messages_kept: int


def count_blocks(
    plan: Plan, written: Transcript, counter: TokenCounter
) -> tuple[list[int], list[int]]:
    """The tokens of each block of the input, and those of what stands for it in the output."""
    blocks = plan.prepared.transcript.blocks
    # In one call, so that both sides are counted the same way.
    sizes = count_sizes([*blocks, *written.blocks], counter)
    written_sizes = iter(sizes[len(blocks) :])
    owners_before: dict[int, list[int]] = {}
    for insert, owner in zip(plan.changes.inserts, plan.changes.note_owners, strict=True):
        owners_before.setdefault(insert.before, []).append(owner)
    after = [0] * len(blocks)
    for place in range(len(blocks) + 1):
        for owner in owners_before.get(place, ()):
            after[owner] += next(written_sizes)
        is_gone = isinstance(plan.changes.edits.get(place), RemoveThinking | TakeOut)
        if place < len(blocks) and not is_gone:
            after[place] += next(written_sizes)
    return sizes[: len(blocks)], after


def figures_of(plan: Plan, written: Transcript, before: list[int], after: list[int]) -> Figures:
    """Return the figures, given what `count_blocks` found."""
    transcript = plan.prepared.transcript
    tokens_before = sum(before)
    tokens_after = sum(after)
    reduction = 1 - tokens_after / tokens_before if tokens_before else 0.0
    saves_enough = reduction > 0 and reduction >= plan.settings.min_reduction
    prices = plan.settings.prices(transcript.model, transcript.cache_seconds)
    messages = _messages(plan)
    return Figures(
        tokens_before=tokens_before,
        tokens_after=tokens_after,
        reduction=round(reduction, 4),
        worth_it=bool(plan.changes.edits) and saves_enough,
        payback_requests=_payback(transcript.blocks, after, tokens_before - tokens_after, prices),
        messages=messages.total(),
        messages_kept=(messages & _messages_in(written.blocks)).total(),
    )


def count_calls(blocks: Iterable[Block]) -> int:
    return len({block.part for block in blocks if block.kind == "input"})


def describe_target(plan: Plan) -> str:
    if plan.prepared.depth:
        return "as deep as the window goes"
    if plan.settings.max_tokens:
        return f"at most {plan.settings.max_tokens:,} tokens"
    return f"{plan.settings.reduce:.0%} fewer tokens"


def _payback(blocks: Sequence[Block], after: list[int], saved: int, prices: Prices) -> int | None:
    """After how many requests the smaller context has paid for the prompt cache that it loses.

    Only the system prompt still comes from the cache. The rest is written to it again.
    """
    if saved <= 0:
        return None
    rewritten = 0
    for block in dropwhile(lambda block: block.role == "system", blocks):
        rewritten += after[block.id]
    cost = rewritten * (prices.write - prices.read)
    return max(math.ceil(cost / (saved * prices.read)), 1)


def _messages_in(blocks: Iterable[Block]) -> Counter[object]:
    return Counter((block.role, block.content) for block in blocks if block.kind == "message")


def _messages(plan: Plan) -> Counter[object]:
    """The input's messages: with thinking that turns into text, and without bulk that leaves."""
    blocks = plan.prepared.transcript.blocks
    messages = _messages_in(blocks)
    for edit in plan.changes.edits.values():
        block = blocks[edit.block]
        if isinstance(edit, KeepAsMessage):
            messages[block.role, block.content] += 1
        elif block.kind == "message" and block.is_injected:
            messages[block.role, block.content] -= 1
    return messages
