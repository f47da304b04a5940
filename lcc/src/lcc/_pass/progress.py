"""What the ledger says of the passes of a running session."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lcc._core.clients import LiveContext, Progress
from lcc._core.events import Event, Outcome
from lcc._pass.timing import MAIN, SUBAGENT, size_of_next_pass
from lcc._stash.pins import load_pins

if TYPE_CHECKING:
    from lcc._stash.store import Store

_MOST_EVENTS = 10_000
_CHANGES = (Outcome.COMPACTED, Outcome.RESTORED, Outcome.SUMMARY)


def changes_of(store: Store, session_id: str) -> list[Event]:
    """Return the events that changed a session's context or a subagent's, oldest first."""
    if not session_id:
        return []
    changes = []
    for event in reversed(store.ledger.events(session_id=session_id, limit=_MOST_EVENTS)):
        if event.outcome in _CHANGES and event.output_session == session_id:
            changes.append(event)
    return changes


def progress(store: Store, context: LiveContext) -> Progress:
    passes: list[tuple[int, int]] = []
    subagent_passes = 0
    summaries = 0
    size_left = 0
    for event in changes_of(store, context.session.id):
        if event.via == SUBAGENT:
            if event.outcome is Outcome.COMPACTED:
                subagent_passes += 1
            continue
        size_left = event.tokens_after if event.via == MAIN else 0
        if event.outcome is Outcome.SUMMARY:
            summaries += 1
        elif event.outcome is Outcome.COMPACTED:
            passes.append((event.tokens_before, event.tokens_after))
        elif event.via == MAIN:
            del passes[-1:]
        else:
            passes.clear()  # `lcc restore` takes back every pass
    context = context._replace(tokens=context.tokens or size_left)
    due_at = size_of_next_pass(store, context)
    pins = load_pins(store.host, context.session.id).pinned
    return Progress(context.tokens, passes, subagent_passes, summaries, due_at, pins)
