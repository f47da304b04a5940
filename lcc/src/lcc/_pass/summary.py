"""Lose as little as possible where a client has to summarise after all."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from lcc._core.clients import LiveContext, SummaryPlan
from lcc._core.edits import edits_for_reader
from lcc._core.events import Outcome
from lcc._pass.apply import claim_notes
from lcc._pass.calibration import calibrated_gauge
from lcc._pass.changes import Changes
from lcc._pass.commit import commit
from lcc._pass.drafts import event_in, policy_for_room
from lcc._pass.foldable.responses import is_prompt
from lcc._pass.sizes import estimate_size
from lcc._pass.thinking import thinking_edits
from lcc._pass.timing import live_event
from lcc._stash.resolve import resolve_stubs

if TYPE_CHECKING:
    from lcc._core.model import Block, Transcript, Usage
    from lcc._plugins.settings import Settings
    from lcc._stash.store import Store

_NEWEST_SHARE = 0.25
_PROMPTS_SHARE = 0.4
"""These two are shares of the room beside the system prompt."""
_NOTE = (
    "This is from lcc, and not from the user. The summary above covers only the oldest part of "
    "this conversation. The user's prompts from that part follow it word for word{omitted}, and "
    "have been answered. All of that part is in lcc's stash: messages, tool calls and results. "
    "When you need a detail of it, find it with lcc's search tool and read it with its recall "
    "tool, rather than guess."
)


def plan_summary(
    settings: Settings, transcript: Transcript, context: LiveContext, usage: Sequence[Usage]
) -> SummaryPlan:
    """Keep the newest blocks and the user's prompts out of a summary, as far as there is room."""
    blocks = transcript.blocks
    gauge = calibrated_gauge(settings, transcript, context, usage)
    estimate = gauge.estimate(blocks)
    limit = policy_for_room(context, settings, gauge.tokens(estimate)).tokens
    room = (limit - gauge.fixed) / gauge.ratio

    keep_from = len(blocks)
    left = _NEWEST_SHARE * min(room, estimate)
    for block in reversed(blocks):
        left -= gauge.estimate([block])
        if left < 0:
            break
        keep_from = block.id

    prompts = [block for block in blocks[:keep_from] if is_prompt(block) and block.text]
    kept = _prompts_that_fit(prompts, _PROMPTS_SHARE * room)
    omitted = ""
    if len(kept) < len(prompts):
        omitted = f" (but for {len(prompts) - len(kept)} that did not fit)"
    edits = edits_for_reader(transcript, thinking_edits(transcript, settings))
    return SummaryPlan(
        keep_from, [block.id for block in kept], edits, _NOTE.format(omitted=omitted)
    )


def _prompts_that_fit(prompts: Sequence[Block], tokens: float) -> list[Block]:
    """The first prompt, the newest, and then the others from the shortest on, in their order."""
    by_priority = [*prompts[:1], *prompts[1:][-1:], *sorted(prompts[1:-1], key=estimate_size)]
    kept = []
    for block in by_priority:
        if estimate_size(block) <= tokens:
            tokens -= estimate_size(block)
            kept.append(block)
    return sorted(kept, key=lambda block: block.id)


def archive(store: Store, transcript: Transcript, context: LiveContext, why: str) -> None:
    """Stash every block of a context, with what its stubs and notes stand for."""
    stubs = resolve_stubs(store, transcript)
    changes = Changes()
    for block in transcript.blocks:
        content = stubs.resolved[block.id].original if block.id in stubs.resolved else block.content
        if content:
            # Under its own kind, an input would make `find_copied_stub` watch for its stub.
            changes.stash(block, content, kind="archive")
    claim_notes(changes, stubs.notes)
    event = live_event(context, Outcome.SUMMARY, why)
    event = event_in(store, context.session, event, transcript.cwd)
    # No stub names these blobs, so gc must not take them for tracked.
    commit(store, event._replace(output=""), changes)
