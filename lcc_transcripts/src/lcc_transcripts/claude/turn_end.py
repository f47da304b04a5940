"""Decide whether to compact at the end of a turn, which spares a pass in the middle of a task."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lcc import InputError
from lcc.plugin import Outcome
from lcc_transcripts.claude import CLIENT
from lcc_transcripts.claude.hook_events import TurnEndEvent, TurnEndReply

if TYPE_CHECKING:
    from collections.abc import Sequence

    from lcc.plugin import Event, Services

_SHARE_OF_WINDOW = 0.7
_HIGHEST_THRESHOLD = 250_000
_GROWTH_BEFORE_RETRY = 1.15
"""After a try at the end of a turn, the context must grow by this factor before the next."""
_EVENTS_TO_READ = 20


def end_turn(services: Services, event: TurnEndEvent) -> TurnEndReply:
    tokens = event.tokens or 0
    threshold = _threshold(event)
    if not threshold or tokens < threshold:
        return TurnEndReply()
    size = _size_after_last_try(services.events(event.session, _EVENTS_TO_READ))
    if tokens < _GROWTH_BEFORE_RETRY * size:
        return TurnEndReply()

    from lcc.plugin import Session

    session = Session(CLIENT, event.session)
    services.record(Outcome.ASKED, session, "at the end of a turn", round(tokens))
    return TurnEndReply(compact=True)


def _threshold(event: TurnEndEvent) -> float:
    """The size of context from which to compact. 0 means never."""
    chosen = event.options.turn_end_tokens
    if not isinstance(chosen, int | float):
        raise InputError("the option turnEndTokens takes a number; set it with `lcc setup claude`")
    if chosen >= 0:
        return chosen
    window = event.window or 0
    return min(_SHARE_OF_WINDOW * window, _HIGHEST_THRESHOLD)


def _size_after_last_try(newest_first: Sequence[Event]) -> float:
    """The client's count at the last try at the end of a turn, less what that try saved.

    It is 0 if there has been no try since the last summary.
    """
    share_left = 1.0
    for event in newest_first:
        if event.outcome is Outcome.SUMMARY:
            break
        if event.outcome is Outcome.ASKED:
            return event.tokens_before * share_left
        # Going back in time, the event just before the request is the one that answered it.
        if event.outcome is Outcome.COMPACTED and event.tokens_before > 0:
            share_left = event.tokens_after / event.tokens_before
        else:
            share_left = 1.0
    return 0
