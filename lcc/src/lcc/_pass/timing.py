"""Apply the policy to a client's running conversation, with the ledger as its memory.

Each hook is a new process, and a client asks after every turn, so this imports nothing of a pass.
"""

from __future__ import annotations

import math
import time
from pathlib import Path
from typing import TYPE_CHECKING

from lcc._core.clients import Advice, LiveContext, Occasion
from lcc._core.events import Event, Outcome
from lcc._pass.policy import USUAL_WINDOW, Policy

if TYPE_CHECKING:
    from lcc._plugins.settings import Settings
    from lcc._stash.store import Store

MAIN = "hook"
SUBAGENT = "subagent"
_EVENTS_TO_READ = 50
_SIZE_STEP = 1000
_ERROR_OF_FLOOR = 0.8
"""A context under this share of what the last pass left has been rewound since."""


def policy_of(context: LiveContext, settings: Settings) -> Policy:
    """Return the policy that says when a pass pays. The user may have made its window smaller."""
    limit = context.limit or USUAL_WINDOW
    if context.chosen_threshold and context.occasion is not Occasion.MID_TURN:
        limit = min(limit, context.chosen_threshold)
    return Policy(limit, settings.keep_share)


def advise(store: Store, context: LiveContext) -> Advice:
    """Say whether a pass is due. If so it counts as tried, even if the client never makes it."""
    policy = policy_of(context, store.host.settings)
    advice = _advice(policy, context, _last_try(store, context))
    if advice.is_due:
        size = context.tokens
        record_try(store, context, Outcome.ASKED, context.occasion.value, size, size)
    return advice


def size_of_next_pass(store: Store, context: LiveContext) -> float:
    """Return about the size from which a pass will be due, if the steps are of the usual size."""
    policy = policy_of(context, store.host.settings)
    last = _last_try(store, context)
    limit = context.limit or USUAL_WINDOW
    for size in range(_SIZE_STEP, int(limit), _SIZE_STEP):
        if _advice(policy, context._replace(tokens=size, requests=0), last).is_due:
            return size
    return limit


def _advice(policy: Policy, context: LiveContext, last: Event | None) -> Advice:
    size = context.tokens
    cache_warm = context.occasion is not Occasion.COLD_CACHE
    turn_ended = context.occasion is Occasion.TURN_END

    floor = policy.first_floor(context.fixed)
    earliest = 0.0
    if last:
        floor = last.tokens_after
        earliest = policy.next_try(floor)
        if last.outcome is not Outcome.COMPACTED and cache_warm:
            earliest = policy.next_try(last.tokens_before)

    if cache_warm:
        earliest = max(earliest, context.chosen_threshold)
    is_due = (
        size >= earliest
        and policy.is_worth_it(size, floor, cache_warm=cache_warm)
        and policy.is_due(
            size, floor, cache_warm=cache_warm, turn_ended=turn_ended, requests=context.requests
        )
    )
    return Advice(is_due, math.ceil(max(policy.next_try(size), earliest)))


def _last_try(store: Store, context: LiveContext) -> Event | None:
    """The event of the last pass that was made or tried, unless the context was replaced since."""
    if not context.session.id:
        return None
    for event in store.ledger.events(session_id=context.session.id, limit=_EVENTS_TO_READ):
        if event.via == SUBAGENT:
            continue
        smallest = min(event.tokens_before, event.tokens_after)  # an undo makes it larger
        is_rewound = context.tokens < _ERROR_OF_FLOOR * smallest
        if event.via != MAIN or event.outcome is Outcome.SUMMARY or is_rewound:
            return None
        return event
    return None


def live_event(
    context: LiveContext, outcome: Outcome, detail: str, before: float = 0, after: float = 0
) -> Event:
    """Return an event of a running conversation, with its sizes in the model's own tokens."""
    return Event(
        time.time(),
        SUBAGENT if context.is_subagent else MAIN,
        outcome,
        tokens_before=round(before),
        tokens_after=round(after),
        session=context.session.id,
        folder=str(Path.cwd()),
        detail=detail,
    )


def record_try(
    store: Store, context: LiveContext, outcome: Outcome, detail: str, size: float, floor: float
) -> None:
    """Record a try that changed nothing. `floor` is what a pass would have left."""
    store.ledger.record(live_event(context, outcome, detail, size, floor))
