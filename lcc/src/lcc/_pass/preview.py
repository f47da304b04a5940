"""Render a plan, check it and report on it, all in memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from lcc._core.edits import KeepAsMessage, RemoveThinking, Replace
from lcc._core.reports.passes import SCHEMA, Decision, PassReport, Traffic
from lcc._core.stubs import list_ids
from lcc._pass.check import render_and_check
from lcc._pass.decisions import MORE_NEEDED, decide_all
from lcc._pass.figures import count_blocks, count_calls, describe_target, figures_of
from lcc._pass.gauge import Gauge
from lcc._pass.policy import USUAL_WINDOW, Policy
from lcc._pass.thinking import count_dropped_reasoning, describe_policy

if TYPE_CHECKING:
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


def _report(plan: Plan, written: Transcript, counter: TokenCounter) -> PassReport:
    transcript = plan.prepared.transcript
    settings = plan.settings
    provider = plan.ranked.provider
    edits = plan.changes.edits
    before, after = count_blocks(plan, written, counter)
    figures = figures_of(plan, written, before, after)
    decisions = decide_all(plan, before, after)
    edit_kinds = Counter(map(type, edits.values()))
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
        target=describe_target(plan),
        target_met=_meets_target(plan, figures.tokens_before, figures.tokens_after),
        tokens_before=figures.tokens_before,
        tokens_after=figures.tokens_after,
        token_count_method="approximate" if counter.why_approximate else "exact",
        approximate_because=counter.why_approximate,
        reduction=figures.reduction,
        min_reduction=settings.min_reduction,
        worth_it=figures.worth_it,
        payback_requests=figures.payback_requests,
        messages=figures.messages,
        messages_kept=figures.messages_kept,
        tool_calls=count_calls(transcript.blocks),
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
        calls_folded=count_calls(transcript.blocks[each] for each in plan.selection.folded),
    )


def _meets_target(plan: Plan, before: int, after: int) -> bool:
    if plan.prepared.depth:
        return plan.selection.reached
    if plan.settings.max_tokens:
        return after <= plan.settings.max_tokens
    tolerance = _SHARE_TOLERANCE if plan.selection.reached else 0.0
    return after <= before * (1 - plan.settings.reduce + tolerance)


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
