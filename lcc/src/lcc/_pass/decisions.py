"""Say, for each block, what a pass did with it and why."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lcc._core.edits import KeepAsMessage, RemoveThinking, Replace, TakeOut
from lcc._core.masking import mask_secrets
from lcc._core.reports.passes import Decision, Run
from lcc._core.stubs import ID_DIGITS, blob_of
from lcc._core.text import count_lines, one_line

if TYPE_CHECKING:
    from lcc._core.model import Block
    from lcc._pass.plan import Plan

MORE_NEEDED = "ranked as more needed than what left"
_OPENING_CHARACTERS = 60
_MASKED_CHARACTERS = 1000


def decide_all(plan: Plan, before: list[int], after: list[int]) -> tuple[Decision, ...]:
    """`before` and `after` are the tokens of each block."""
    proposed = {proposal.block for proposal in plan.ranked.proposals}
    blocks = plan.prepared.transcript.blocks
    targets = {block.call.target for block in blocks if block.call}
    masked = {target: mask_secrets(target) for target in targets}
    decisions = []
    for block in blocks:
        decision = Decision(
            block=block.id,
            kind=_kind_shown(block),
            role=block.role,
            tool=block.call.tool if block.call else "",
            target=masked[block.call.target] if block.call else _opening_shown(block),
            action="kept",
            reason=_why_kept(plan, block, block.id in proposed),
            protected=_is_protected(plan, block.id),
            bytes=len(blob_of(block.content)),
            tokens_before=before[block.id],
            tokens_after=after[block.id],
        )
        stubbed = plan.changes.stubbed.get(block.id) or plan.prepared.stubs.resolved.get(block.id)
        if stubbed:
            decision.id = stubbed.digest[:ID_DIGITS]
        _describe_edit(plan, decision)
        decisions.append(decision)
    return tuple(decisions)


def _kind_shown(block: Block) -> str:
    if block.kind == "output" and block.image and block.image.media_type.startswith("image/"):
        return "image"
    return "attachment" if block.bulk else block.kind


def _opening_shown(block: Block) -> str:
    """What a block opens with, if it is bulk."""
    if not block.bulk:
        return ""
    if block.image:
        return block.image.media_type
    opening = block.text.lstrip().removeprefix("<system-reminder>").lstrip().partition("\n")[0]
    return one_line(mask_secrets(opening[:_MASKED_CHARACTERS]), _OPENING_CHARACTERS)


def _is_protected(plan: Plan, block_id: int) -> bool:
    layout = plan.prepared.layout
    can_fold = layout and block_id in layout.candidates
    return block_id in plan.prepared.protections and not can_fold


def _why_kept(plan: Plan, block: Block, was_proposed: bool) -> str:
    if _is_protected(plan, block.id):
        layout = plan.prepared.layout
        if layout and block.id in layout.unfoldable and block.is_sent and not plan.settings.inputs:
            return f"its call cannot fold: {layout.unfoldable[block.id]}"
        return plan.prepared.protections[block.id]
    if plan.fits_already:
        return "the context is under the size already"
    if was_proposed:
        return MORE_NEEDED
    return f"{plan.ranked.provider.name} found no ground to remove it"


def _describe_edit(plan: Plan, decision: Decision) -> None:
    edit = plan.changes.edits.get(decision.block)
    if isinstance(edit, KeepAsMessage):
        decision.kind = "message"
        decision.reason = "a remark between calls stays as text"
    elif isinstance(edit, RemoveThinking):
        decision.action = "removed"
        decision.protected = False
        decision.reason = "its signature is void once the history changes"
    elif isinstance(edit, TakeOut):
        decision.action = "folded"
        decision.protected = False
        decision.reason = _why_folded(plan, decision.block)
        decision.note = plan.changes.note_of_folded[decision.block]
        decision.id = plan.changes.blob_of_folded.get(decision.block, decision.note)[:ID_DIGITS]
    elif isinstance(edit, Replace):
        decision.runs = _runs(plan, decision.block)
        decision.action = "trimmed" if decision.runs else "removed"
        decision.reason = plan.selection.removals[decision.block].reason


def _why_folded(plan: Plan, block_id: int) -> str:
    if block_id in plan.prepared.stubs.notes:
        return "a newer note takes its place"
    if plan.prepared.layout and block_id in plan.prepared.layout.reminders:
        return "a reminder folds with its call"
    return plan.selection.folded.get(block_id, "all that it led to has folded")


def _runs(plan: Plan, block_id: int) -> tuple[Run, ...]:
    """The kept and removed runs of a trimmed block, in turn. None if all of it left."""
    stubbed = plan.changes.stubbed[block_id]
    if not (stubbed.removed and isinstance(stubbed.original, str)):
        return ()
    removal = plan.selection.removals[block_id]
    reason_at = {run.first: run.reason for run in removal.runs}
    runs = []
    next_line = 1
    for first, last in stubbed.removed:
        if first > next_line:
            runs.append(_kept_run(plan, next_line, first - 1))
        runs.append(Run(first, last, True, reason_at.get(first, removal.reason)))
        next_line = last + 1
    line_count = count_lines(stubbed.original)
    if next_line <= line_count:
        runs.append(_kept_run(plan, next_line, line_count))
    return tuple(runs)


def _kept_run(plan: Plan, first: int, last: int) -> Run:
    for referred_first, _ in plan.selection.referred:
        if first <= referred_first <= last:
            return Run(first, last, False, "kept text refers to it")
    return Run(first, last, False, MORE_NEEDED)
