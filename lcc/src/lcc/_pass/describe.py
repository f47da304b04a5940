"""Fill in the report of a pass."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from lcc._pass.context import is_counted
from lcc._pass.report import SCHEMA, Decision, PassReport, Run, Traffic
from lcc._stubs import ID_DIGITS, blob_of
from lcc._text import count_lines

if TYPE_CHECKING:
    from lcc._model import Block, Content, Edits
    from lcc._pass.run import Plan
    from lcc._settings import Settings
    from lcc._tokens.counter import TokenCounter

_THINKING_POLICY = (
    "Signed thinking is bound to all that precedes it, so a pass that changes a Claude history "
    "takes it out. Readable thinking is stashed."
)
_GUARANTEES = {
    "rule": "Fixed rules chose what left. They do not judge meaning.",
    "ranking": "A ranking chose what left, with no semantic guarantee.",
    "judgement": "A model's judgement chose what left, with no semantic guarantee.",
}
_NOT_REACHED = "ranked as more needed than what left"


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


def _decide(plan: Plan, block: Block, before: int, after: int, proposed: set[int]) -> Decision:
    protection = plan.context.protections.get(block.id, "")
    unproposed = f"{plan.ranked.provider.name} found no ground to remove it"
    decision = Decision(
        block.id,
        "image" if block.image and block.kind == "output" else block.kind,
        block.role,
        block.call.tool if block.call else "",
        block.call.target if block.call else "",
        "kept",
        protection or (_NOT_REACHED if block.id in proposed else unproposed),
        bool(protection),
        len(blob_of(block.content)),
        before,
        after,
    )
    if stubbed := plan.changes.stubbed.get(block.id) or plan.context.stubs.resolved.get(block.id):
        decision.id = stubbed.digest[:ID_DIGITS]
    if block.id in plan.changes.edits:
        decision.action, decision.protected = "removed", False
        if block.kind == "thinking":
            decision.reason = "its signature is void once the history changes"
        else:
            decision.reason = plan.selection.cuts[block.id].reason
            decision.runs = tuple(_runs(plan, block))
            decision.action = "trimmed" if decision.runs else "removed"
    return decision


def payback_requests(decisions: Iterable[Decision], settings: Settings) -> int | None:
    """All that follows the first change is written to the cache again, where it would be read."""
    rewritten = saved = 0
    changed = False
    for decision in decisions:
        changed = changed or decision.action != "kept"
        rewritten += decision.tokens_after * changed
        saved += decision.tokens_before - decision.tokens_after
    if saved <= 0:
        return None
    cost = rewritten * (settings.cache_write_price - settings.cache_read_price)
    return max(math.ceil(cost / (saved * settings.cache_read_price)), 1)


def _messages(blocks: Iterable[Block]) -> Counter[object]:
    return Counter((block.role, block.content) for block in blocks if block.kind == "message")


def _traffic(plan: Plan) -> Traffic | None:
    if not (sent := plan.ranked.connection):
        return None
    return Traffic(sent.origin, sent.requests, sent.bytes_sent, tuple(sorted(sent.withheld)))


def counted(blocks: Iterable[Block], edits: Edits) -> list[Content]:
    return [edits.get(b.id, b.content) or "" if is_counted(b) else "" for b in blocks]


def describe(plan: Plan, written: Iterable[Block], counter: TokenCounter) -> PassReport:
    """The report as it stands before anything is stored. `written` is the output, read back."""
    blocks, edits, settings = plan.context.transcript.blocks, plan.changes.edits, plan.settings
    # In one call, so that both sides are counted the same way.
    counts = counter.count([*counted(blocks, {}), *counted(blocks, edits)])
    before, after = counts[: len(blocks)], counts[len(blocks) :]
    proposed = {proposal.block for proposal in plan.ranked.proposals}
    decisions = tuple(
        _decide(plan, block, before[block.id], after[block.id], proposed)
        for block in blocks
        if block.kind != "attachment"
    )
    reduction = 1 - sum(after) / sum(before) if any(before) else 0.0
    limit, messages = settings.max_tokens, _messages(blocks)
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
        target_met=sum(after) <= limit if limit else plan.selection.reached,
        tokens_before=sum(before),
        tokens_after=sum(after),
        token_count_method="approximate" if counter.approximate_because else "exact",
        approximate_because=counter.approximate_because,
        reduction=round(reduction, 4),
        min_reduction=settings.min_reduction,
        worth_it=bool(edits) and reduction >= settings.min_reduction,
        payback_requests=payback_requests(decisions, settings),
        messages=messages.total(),
        messages_kept=(messages & _messages(written)).total(),
        tool_calls=len({block.part for block in blocks if block.kind == "input"}),
        thinking_removed=sum(content is None for content in edits.values()),
        thinking_policy=_THINKING_POLICY,
        records_left_out=plan.context.transcript.left_out,
        structural_check="PASS",
        network=_traffic(plan),
        notices=plan.notices,
        decisions=decisions,
    )
