"""Fill in the report of a pass."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile
from typing import TYPE_CHECKING

from lcc._core.masking import mask_secrets
from lcc._core.reports.passes import SCHEMA, Decision, PassReport, Run, Traffic
from lcc._core.stubs import ID_DIGITS, blob_of
from lcc._core.text import count_lines
from lcc._pass.protect import countable, within_limit
from lcc._pass.thinking import count_dropped_reasoning, describe_policy

if TYPE_CHECKING:
    from lcc._core.llms import Prices
    from lcc._core.model import Block, Edits
    from lcc._core.tokens.counter import TokenCounter
    from lcc._pass.compact import Plan

_GUARANTEES = {
    "rule": "Fixed rules chose what left. They do not judge meaning.",
    "ranking": "A ranking chose what left, with no semantic guarantee.",
    "judgement": "A model's judgement chose what left, with no semantic guarantee.",
}
_NOT_REACHED = "ranked as more needed than what left"
_SHARE_TOLERANCE = 0.03
"""The cuts are chosen by an estimate, so a share may be missed by this much and count as met."""


def _runs(plan: Plan, block: Block) -> Iterator[Run]:
    stubbed = plan.changes.stubbed[block.id]
    reasons = {gap.first: gap.reason for gap in plan.selection.cuts[block.id].gaps}
    spared = {first for first, _ in plan.selection.spared}
    size = count_lines(stubbed.original) if isinstance(stubbed.original, str) else 0
    done = 0
    for first, last in (*stubbed.gaps, (size + 1, size)) if stubbed.gaps else ():
        if first > done + 1:
            referred = any(done < line < first for line in spared)
            yield Run(
                done + 1, first - 1, False, "kept text refers to it" * referred or _NOT_REACHED
            )
        if first <= last:
            yield Run(first, last, True, reasons.get(first, plan.selection.cuts[block.id].reason))
        done = last


def _kind_shown(block: Block) -> str:
    if block.kind == "output" and block.image and block.image.media_type.startswith("image/"):
        return "image"
    return block.kind


def _decide(plan: Plan, block: Block, before: int, after: int, proposed: set[int]) -> Decision:
    protection = plan.context.protections.get(block.id, "")
    unproposed = f"{plan.ranked.provider.name} found no ground to remove it"
    if plan.fits_already:
        unproposed = "the context is under the size already"
    decision = Decision(
        block.id,
        _kind_shown(block),
        block.role,
        block.call.tool if block.call else "",
        mask_secrets(block.call.target) if block.call else "",
        "kept",
        protection or (_NOT_REACHED if block.id in proposed else unproposed),
        bool(protection),
        len(blob_of(block.content)),
        before,
        after,
    )
    if stubbed := plan.changes.stubbed.get(block.id) or plan.context.stubs.resolved.get(block.id):
        decision.id = stubbed.digest[:ID_DIGITS]
    if block.kind == "thinking" and plan.changes.edits.get(block.id):
        decision.kind, decision.reason = "message", "a note between calls stays as text"
    elif block.id in plan.changes.edits:
        decision.action, decision.protected = "removed", False
        if block.kind == "thinking":
            decision.reason = "its signature is void once the history changes"
        else:
            decision.reason = plan.selection.cuts[block.id].reason
            decision.runs = tuple(_runs(plan, block))
            decision.action = "trimmed" if decision.runs else "removed"
    return decision


def payback_requests(
    blocks: Sequence[Block], after: Sequence[int], saved: int, prices: Prices
) -> int | None:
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


def _messages(blocks: Iterable[Block], edits: Edits) -> Counter[object]:
    """The messages, among which are the notes that `edits` turn from thinking into text."""
    messages: Counter[object] = Counter()
    for block in blocks:
        if block.kind == "message" or (block.kind == "thinking" and edits.get(block.id)):
            messages[block.role, block.content] += 1
    return messages


def _remaining(decisions: Iterable[Decision]) -> dict[str, int]:
    """The tokens that stay, by the reason why."""
    tokens: Counter[str] = Counter()
    for decision in decisions:
        if decision.action == "removed":
            tokens["stubs"] += decision.tokens_after
        elif decision.action == "trimmed":
            tokens[_NOT_REACHED] += decision.tokens_after
        else:
            tokens[decision.reason] += decision.tokens_after
    return {reason: count for reason, count in tokens.most_common() if count}


def _uncounted(blocks: Iterable[Block]) -> dict[str, int]:
    return dict(Counter(block.uncounted for block in blocks if block.uncounted and block.is_sent))


def _traffic(plan: Plan) -> Traffic | None:
    if not (sent := plan.ranked.connection):
        return None
    return Traffic(sent.origin, sent.requests, sent.bytes_sent, tuple(sorted(sent.withheld)))


def count_tokens(blocks: Sequence[Block], edits: Edits, counter: TokenCounter) -> list[list[int]]:
    """The tokens of each block before the edits, and after them."""
    before = [countable(block) for block in blocks]
    after = list(before)
    for number, content in edits.items():
        after[number] = content or ""
    # In one call, so that both sides are counted the same way.
    counts = counter.count(before + after)
    sides = (counts[: len(blocks)], counts[len(blocks) :])
    return [list(map(within_limit, blocks, side)) for side in sides]


def _meets_target(plan: Plan, before: int, after: int) -> bool:
    settings = plan.settings
    if settings.max_tokens:
        return after <= settings.max_tokens
    return plan.selection.reached and after <= before * (1 - settings.reduce + _SHARE_TOLERANCE)


def describe(plan: Plan, written: Iterable[Block], counter: TokenCounter) -> PassReport:
    """The report as it stands before anything is stored. `written` is the output, read back."""
    transcript, edits, settings = plan.context.transcript, plan.changes.edits, plan.settings
    blocks = transcript.blocks
    before, after = count_tokens(blocks, edits, counter)
    proposed = {proposal.block for proposal in plan.ranked.proposals}
    decisions = tuple(
        _decide(plan, block, before[block.id], after[block.id], proposed) for block in blocks
    )
    reduction = 1 - sum(after) / sum(before) if any(before) else 0.0
    limit, messages = settings.max_tokens, _messages(blocks, edits)
    prices = settings.prices(transcript.model, transcript.cache_seconds)
    thinking = [edits[number] for number in plan.context.thinking_edits if number in edits]
    return PassReport(
        schema=SCHEMA,
        format=plan.reading.reader.name,
        session=plan.context.transcript.session,
        source=str(plan.reading.source.path.resolve()) if plan.reading.source.path else "",
        output="",
        resume="",
        stash="",
        dry_run=False,
        applied=False,
        provider_requested=settings.provider,
        provider=plan.ranked.provider.name,
        mode=str(plan.ranked.settings.get("mode", "")),
        verdict=plan.ranked.provider.info.verdict,
        semantic_guarantee=_GUARANTEES.get(plan.ranked.provider.info.verdict, ""),
        degraded=bool(plan.ranked.degraded),
        degradation_reason=plan.ranked.degraded,
        target=f"at most {limit:,} tokens" if limit else f"{settings.reduce:.0%} fewer tokens",
        target_met=_meets_target(plan, sum(before), sum(after)),
        tokens_before=sum(before),
        tokens_after=sum(after),
        token_count_method="approximate" if counter.approximate_because else "exact",
        approximate_because=counter.approximate_because,
        reduction=round(reduction, 4),
        min_reduction=settings.min_reduction,
        worth_it=bool(edits) and reduction >= settings.min_reduction,
        payback_requests=payback_requests(blocks, after, sum(before) - sum(after), prices),
        messages=messages.total(),
        messages_kept=(messages & _messages(written, {})).total(),
        tool_calls=len({block.part for block in blocks if block.kind == "input"}),
        thinking_removed=thinking.count(None),
        thinking_policy=describe_policy(transcript, settings),
        records_left_out=plan.context.transcript.left_out,
        structural_check="PASS",
        network=_traffic(plan),
        notices=plan.notices,
        decisions=decisions,
        model=transcript.model or settings.model,
        cache_read_price=prices.read,
        cache_write_price=prices.write,
        notes_kept=len(thinking) - thinking.count(None),
        reasoning_dropped=count_dropped_reasoning(transcript, settings, edits),
        remaining=_remaining(decisions),
        uncounted=_uncounted(blocks),
    )
