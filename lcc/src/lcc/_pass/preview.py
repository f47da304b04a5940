"""Render a plan, check it and report on it, all in memory."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import dropwhile
from typing import TYPE_CHECKING, NamedTuple

from lcc._core.edits import KeepAsMessage, RemoveThinking, Replace, TakeOut
from lcc._core.reports.passes import SCHEMA, Decision, PassReport, Traffic
from lcc._core.stubs import list_ids
from lcc._pass.check import render_and_check
from lcc._pass.decisions import MORE_NEEDED, decide_all
from lcc._pass.gauge import Gauge
from lcc._pass.policy import USUAL_WINDOW, Policy
from lcc._pass.sizes import count_sizes
from lcc._pass.thinking import count_dropped_reasoning, describe_policy

if TYPE_CHECKING:
    from lcc._core.llms import Prices
    from lcc._core.model import Block, Copy, Transcript
    from lcc._core.tokens.counter import TokenCounter
    from lcc._pass.plan import Plan

_GUARANTEES = {
    "rule": "Fixed rules chose what left. They do not judge meaning.",
    "ranking": "A ranking chose what left, with no semantic guarantee.",
    "judgement": "A model's judgement chose what left, with no semantic guarantee.",
}
_DEEPER_BY = 1.5
_SHARE_TOLERANCE = 0.03
"""Selection goes by an estimate, so a share may be missed by this much and count as met."""


class Preview(NamedTuple):
    content: bytes
    report: PassReport
    """As it stands before anything is stored."""
    transcript: Transcript
    """That of the output."""


def preview(plan: Plan, copy: Copy, counter: TokenCounter) -> Preview:
    edits = plan.changes.edits.values()
    counter.count_ahead([edit.content for edit in edits if isinstance(edit, Replace)])
    rendered = render_and_check(plan.reading, plan.changes, copy)
    report = _report(plan, rendered.transcript, counter)
    report.checkpoint = copy.appends
    return Preview(rendered.content, report, rendered.transcript)


def _count(plan: Plan, written: Transcript, counter: TokenCounter) -> tuple[list[int], list[int]]:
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


def _report(plan: Plan, written: Transcript, counter: TokenCounter) -> PassReport:
    transcript = plan.prepared.transcript
    settings = plan.settings
    provider = plan.ranked.provider
    edits = plan.changes.edits
    before, after = _count(plan, written, counter)
    tokens_before = sum(before)
    tokens_after = sum(after)
    reduction = 1 - tokens_after / tokens_before if tokens_before else 0.0
    decisions = decide_all(plan, before, after)
    edit_kinds = Counter(map(type, edits.values()))
    messages = _messages(plan)
    prices = settings.prices(transcript.model, transcript.cache_seconds)
    first_edit = min(edits, default=len(transcript.blocks))
    return PassReport(
        schema=SCHEMA,
        format=plan.reading.reader.name,
        session=transcript.session,
        source=plan.reading.source.reference,
        output="",
        resume="",
        stash="",
        dry_run=False,
        applied=False,
        provider_requested=settings.provider,
        provider=provider.name,
        mode=plan.ranked.mode,
        verdict=provider.info.verdict,
        semantic_guarantee=_GUARANTEES.get(provider.info.verdict, ""),
        degraded=bool(plan.ranked.degraded),
        degradation_reason=plan.ranked.degraded,
        target=_describe_target(plan),
        target_met=_meets_target(plan, tokens_before, tokens_after),
        tokens_before=tokens_before,
        tokens_after=tokens_after,
        token_count_method="approximate" if counter.why_approximate else "exact",
        approximate_because=counter.why_approximate,
        reduction=round(reduction, 4),
        min_reduction=settings.min_reduction,
        worth_it=bool(edits) and reduction > 0 and reduction >= settings.min_reduction,
        payback_requests=_payback(transcript.blocks, after, tokens_before - tokens_after, prices),
        messages=messages.total(),
        messages_kept=(messages & _messages_in(written.blocks)).total(),
        tool_calls=_count_calls(transcript.blocks),
        thinking_removed=edit_kinds[RemoveThinking],
        thinking_policy=describe_policy(transcript, settings),
        records_left_out=transcript.left_out,
        structural_check="PASS",
        network=_traffic(plan),
        notices=_notices(plan, decisions),
        decisions=decisions,
        model=transcript.model or settings.model,
        cache_read_price=prices.read,
        cache_write_price=prices.write,
        remarks_kept=edit_kinds[KeepAsMessage],
        reasoning_dropped=count_dropped_reasoning(transcript, settings, first_edit),
        remaining=_remaining(decisions),
        uncounted=_uncounted(transcript.blocks),
        calls_folded=_count_calls(transcript.blocks[each] for each in plan.selection.folded),
    )


def _count_calls(blocks: Iterable[Block]) -> int:
    return len({block.part for block in blocks if block.kind == "input"})


def _describe_target(plan: Plan) -> str:
    if plan.prepared.depth:
        return "as deep as the window goes"
    if plan.settings.max_tokens:
        return f"at most {plan.settings.max_tokens:,} tokens"
    return f"{plan.settings.reduce:.0%} fewer tokens"


def _meets_target(plan: Plan, before: int, after: int) -> bool:
    if plan.prepared.depth:
        return plan.selection.reached
    if plan.settings.max_tokens:
        return after <= plan.settings.max_tokens
    tolerance = _SHARE_TOLERANCE if plan.selection.reached else 0.0
    return after <= before * (1 - plan.settings.reduce + tolerance)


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


def _remaining(decisions: Iterable[Decision]) -> dict[str, int]:
    """The tokens that stay, by the reason why."""
    tokens: Counter[str] = Counter()
    for decision in decisions:
        if decision.action == "removed":
            tokens["stubs"] += decision.tokens_after
        elif decision.action == "folded":
            tokens["notes"] += decision.tokens_after
        elif decision.action == "trimmed":
            tokens[MORE_NEEDED] += decision.tokens_after
        else:
            tokens[decision.reason] += decision.tokens_after
    return {reason: count for reason, count in tokens.most_common() if count}


def _uncounted(blocks: Iterable[Block]) -> dict[str, int]:
    return dict(Counter(block.uncounted for block in blocks if block.uncounted and block.is_sent))


def _traffic(plan: Plan) -> Traffic | None:
    sent = plan.ranked.connection
    if not sent:
        return None
    return Traffic(sent.origin, sent.requests, sent.bytes_sent, tuple(sorted(sent.withheld)))


def _notices(plan: Plan, decisions: Sequence[Decision]) -> tuple[str, ...]:
    notices = [*plan.prepared.transcript.notices, *plan.ranked.notices]
    dead = plan.prepared.stubs.dead_ids
    if dead:
        notices.append(
            f"the stash lacks {list_ids(dead)} from an earlier pass; run `lcc stash repair`"
        )
    if _would_fill_again_soon(plan, decisions):
        notices.append("this session was nearly full; `--deep` leaves room for much longer")
    return tuple(notices)


def _would_fill_again_soon(plan: Plan, decisions: Sequence[Decision]) -> bool:
    """Whether a nearly full session keeps much that a deep pass could take."""
    before = plan.prepared.transcript
    if plan.prepared.depth or before.is_array or not plan.prepared.layout:
        return False
    gauge = Gauge.of_model(before.model, plan.settings.model)
    policy = Policy(before.window or USUAL_WINDOW, plan.settings.keep_share)
    if not policy.is_nearly_full(gauge.tokens(gauge.estimate(before.blocks))):
        return False
    could_leave = 0
    for decision in decisions:
        if decision.action in ("kept", "trimmed") and not decision.protected:
            could_leave += decision.tokens_after
    return could_leave > _DEEPER_BY * policy.depth(gauge).traffic
