"""Put what Claude Code says of its context to the host, whose policy says when to pass."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lcc import InputError
from lcc.plugin import LiveContext, Occasion, Session
from lcc_transcripts.claude import CLIENT
from lcc_transcripts.claude.hook_events import ContextEvent, DueReply

if TYPE_CHECKING:
    from lcc.plugin import Services


def is_pass_due(services: Services, event: ContextEvent) -> DueReply:
    if not isinstance(event.options.turn_end_tokens, int | float):
        raise InputError("the option turnEndTokens takes a number; set it with `lcc setup claude`")
    services = services.with_options(**event.options.pass_settings())
    advice = services.advise(live_context(event, Occasion.TURN_END))
    return DueReply(advice.is_due, advice.ask_again_at)


def live_context(event: ContextEvent, default: Occasion) -> LiveContext:
    """Return the main conversation's context, without its file. `default` is for no occasion."""
    chosen = event.options.turn_end_tokens
    if not isinstance(chosen, int | float) or chosen < 0:
        chosen = 0
    return LiveContext(
        Session(CLIENT, event.session or ""),
        Occasion[event.occasion.upper()] if event.occasion else default,
        limit=event.limit or 0,
        tokens=event.tokens or 0,
        fixed=event.fixed or 0,
        requests=event.requests or 0,
        chosen_threshold=chosen,
    )
