"""Answer the events of an adapter, which leaves every decision to this side."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import msgspec

from lcc import LccError
from lcc.plugin import LiveContext, Occasion, Session, Verdict, dump_json, printable
from lcc_transcripts._shared.adapters.events import Event, Marks, Reply
from lcc_transcripts._shared.guard import reason_to_deny
from lcc_transcripts._shared.records import as_dict

if TYPE_CHECKING:
    from lcc.plugin import Draft, Services, Source, Transcript, Usage

_COLD_AFTER_SECONDS = 3600
"""Neither client says how long the prompt cache lives. A pass on a warm one would cost money."""
_TOKENS_FOR_A_BYTE = 0.5
_GROWTH_BEFORE_RETRY = 1.05
_LEAST_COUNT = 0.75
"""No API counts less than this share of lcc's estimate."""
_OCCASIONS = {
    "step": Occasion.MID_TURN,
    "prompt": Occasion.TURN_END,
    "request": Occasion.REQUEST,
    "full": Occasion.FULL,
}


class Agent(Protocol):
    """What differs between the clients, for one event."""

    name: str
    """That of the client plugin, and of its reader."""
    title: str

    def limit(self) -> float:
        """The most that a request may hold if the client is not to summarise, or 0 if unknown."""

    def source(self) -> Source:
        """The session, for the reader."""

    def usage(self) -> Sequence[Usage]:
        """The API's counts since the context was last changed."""

    def apply(self, output: bytes) -> Any:
        """Make the output of a committed pass take effect, or return what the adapter must do."""

    def repair(self) -> Any:
        """Return what the adapter must do about a pass that a kill cut short, if there is one."""


def answer(services: Services, name: str, event: Event, agent: Agent) -> bytes:
    if name == "call":
        reply = _call_tool(services, event)
    elif name == "guard":
        reason = reason_to_deny(services, event.arguments, event.session, inputs_leave=False)
        reply = Reply(error=reason)
    elif name == "marks":
        services.check_options()
        reply = Reply(marks=_marks(services, _context_of(event, agent)))
    else:
        reply = _Pass(services, event, agent).run()
        if reply.verdict != Verdict.PASS.value:
            reply.changes = agent.repair()
    return dump_json(msgspec.to_builtins(reply, builtin_types=(msgspec.Raw,)))


def _call_tool(services: Services, event: Event) -> Reply:
    try:
        reply = services.call_tool(event.tool, as_dict(event.arguments), event.session)
    except LccError as error:
        return Reply(error=str(error))
    return Reply(text="".join(reply.texts), image=reply.image)


def _context_of(event: Event, agent: Agent) -> LiveContext:
    occasion = _OCCASIONS[event.moment]
    if event.moment in ("step", "prompt") and (event.idle_seconds or 0) >= _COLD_AFTER_SECONDS:
        occasion = Occasion.COLD_CACHE
    session = Session(agent.name, event.session, Path(event.file) if event.file else None)
    return LiveContext(session, occasion, limit=agent.limit())


def _marks(services: Services, context: LiveContext, earliest: float = 0) -> Marks:
    sizes = []
    for occasion in (Occasion.MID_TURN, Occasion.TURN_END, Occasion.COLD_CACHE):
        due_at = services.progress(context._replace(occasion=occasion)).due_at
        sizes.append(max(due_at, earliest))
    step, prompt, cold = sizes
    return Marks(step, prompt, cold, _COLD_AFTER_SECONDS, _TOKENS_FOR_A_BYTE)


def _counts_of_this_context(transcript: Transcript, usage: Sequence[Usage]) -> list[Usage]:
    """Return the last counts, or none if they were of a smaller context than this one.

    A fork of an OpenCode session has its parent's counts, and none of its parent's passes.
    """
    from lcc.plugin import estimate_tokens

    counts: list[Usage] = []
    for each in usage:
        if counts and each.input < counts[-1].input:
            counts = []
        counts.append(each)
    estimate = 0
    for block in transcript.blocks[: counts[-1].position if counts else 0]:
        if block.is_sent and block.kind not in ("thinking", "reasoning"):
            estimate += estimate_tokens(block.text)
    if counts and counts[-1].input < _LEAST_COUNT * estimate:
        return []
    return counts


class _Pass:
    def __init__(self, services: Services, event: Event, agent: Agent) -> None:
        self._services = services
        self._event = event
        self._agent = agent
        self._source = agent.source()
        self._transcript = services.read(self._source, agent.name)
        self._usage = _counts_of_this_context(self._transcript, agent.usage())
        self._context = _context_of(event, agent)
        if self._usage:
            self._context = self._context._replace(tokens=self._usage[-1].input)
        self._size = services.size_of(self._transcript, self._context, self._usage)
        if 0 < self._context.limit <= self._size:
            self._context = self._context._replace(occasion=Occasion.FULL)

    def run(self) -> Reply:
        services = self._services
        if not self._is_due():
            return Reply(marks=_marks(services, self._context._replace(tokens=self._size)))
        try:
            draft = services.draft(
                self._source,
                self._agent.name,
                self._context,
                goal=self._event.goal,
                usage=self._usage,
            )
            reply = self._make(draft) if draft.verdict is Verdict.PASS else self._decline(draft)
        except LccError as error:
            with suppress(LccError):
                services.record_failure(self._context, f"the pass failed: {error}")
            raise
        reply.verdict = draft.verdict.value
        reply.message = printable(reply.message)
        return reply

    def _is_due(self) -> bool:
        if self._event.is_due or self._context.occasion in (Occasion.REQUEST, Occasion.FULL):
            return True
        context = self._context._replace(tokens=self._size)
        return self._size >= self._services.progress(context).due_at

    def _make(self, draft: Draft) -> Reply:
        draft.commit()
        changes = self._agent.apply(draft.output)
        message = (
            f"lcc made room with no summary: about {draft.size_before:,.0f} → "
            f"{draft.size_after:,.0f} tokens. What left can be recalled."
        )
        for notice in (draft.report.degradation_reason, *draft.report.notices):
            if notice:
                message += f" Note: {notice}."
        marks = _marks(self._services, self._context._replace(tokens=draft.size_after))
        return Reply(marks=marks, changes=changes, message=message)

    def _decline(self, draft: Draft) -> Reply:
        draft.decline()
        message = ""
        earliest = _GROWTH_BEFORE_RETRY * self._size
        if draft.verdict is Verdict.SUMMARISE:
            why = f"a pass cannot make room (about {draft.size_after:,.0f} tokens would stay)"
            self._services.archive(self._transcript, self._context, why)
            message = f"lcc leaves it to {self._agent.title} to summarise, because {why}."
        else:
            earliest = min(earliest, self._context.limit or earliest)
            if self._context.occasion is Occasion.REQUEST:
                message = "lcc left the session as it is: a pass would free little."
        marks = _marks(self._services, self._context._replace(tokens=self._size), earliest)
        return Reply(marks=marks, message=message)
