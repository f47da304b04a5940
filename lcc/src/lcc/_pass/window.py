"""Keep one conversation's messages inside a window, request after request."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeGuard

from lcc._core.collector import collector_paused
from lcc._core.errors import InputError
from lcc._core.events import Outcome
from lcc._pass.arrays import Replacement, with_same_objects
from lcc._pass.commit import commit, new_event
from lcc._pass.live import LivePass
from lcc._pass.meter import Count, Meter, blocks_of, read_messages, upper_bound
from lcc._pass.pace import Pace, usable_tokens
from lcc._pass.policy import Policy
from lcc._pass.resuming import PastPass, PastPasses
from lcc._pass.turns import continues, count_responses, ends_with_a_prompt, start_of_last_response

if TYPE_CHECKING:
    from lcc._core.reports.passes import PassReport
    from lcc._stash.store import Store

_MARGIN_OF_RESUMED = 0.03
"""The share by which an earlier window's gauge may miss what was added after its pass."""


class Keeper:
    """The state behind `lcc.Window`. Between two passes, what it returns only grows at the end."""

    def __init__(self, store: Store, tokens: int, session: str) -> None:
        self._store = store
        self.session = session or str(uuid.uuid4())
        self._past_passes = PastPasses(store, tokens, session)
        self._policy = Policy(usable_tokens(tokens), store.host.settings.keep_share)
        self._pace = Pace(self._policy)
        self._meter = Meter(store.host)
        self._replacement: Replacement | None = None
        self.sent: list[Any] = []
        self.resumed: list[Any] = []
        """What `resume` made of its messages, until the next `fit`."""
        self.thinking: list[str] = []
        """The digests of the thinking that passes took out, which no stub names."""
        self.report: PassReport | None = None

    def fit(self, given: Sequence[Any], used: int | None, cache_warm: bool) -> list[Any]:
        messages = list(given)
        if self._repeat_last_pass(messages) and continues(messages, self.sent):
            if self._is_new_count(used, messages):
                self._meter.take_count(len(self.sent), used)
            self._meter.note_growth_at_end(messages, len(self.sent))
            new = messages[len(self.sent) :]
            self.sent = messages
        else:
            self._start_over(list(given), messages, used)
            new = []
        turn_ended = ends_with_a_prompt(self.sent)
        size = upper_bound(self.sent, self._meter.known)
        is_due = self._is_due(size, cache_warm, turn_ended)
        if is_due:
            size = self._meter.size(self.sent)
            is_due = self._is_due(size, cache_warm, turn_ended)
        self._pace.requests += 1
        if is_due:
            self._make_pass(given, new, size, cache_warm)
        return self._send()

    def fit_quickly(
        self, given: Sequence[Any], used: int | None, cache_warm: bool
    ) -> list[Any] | None:
        """Do what `fit` does, or nothing if that might make a pass or look for an earlier one."""
        messages = list(given)
        replacement = self._replacement and self._replacement.due_in(messages)
        if replacement:
            replacement.make_in(messages)
        length = len(self.sent)
        if not length or messages[:length] != self.sent:
            return None
        if self._meter.share_added_at_end(messages, length):
            return None
        count = Count(length, used) if self._is_new_count(used, messages) else None
        most = upper_bound(messages, count or self._meter.known)
        if self._is_due(most, cache_warm, ends_with_a_prompt(messages)):
            return None
        if count:
            self._meter.take_count(length, int(count.tokens))
        self._replacement = replacement
        self.sent = messages
        self._pace.requests += 1
        return self._send()

    def _send(self) -> list[Any]:
        self.resumed = []
        self._meter.note_sent(self.sent)
        return list(self.sent)

    def resume(self, given: Sequence[Any]) -> list[Any]:
        """Return the messages as their last pass left them, and make no new one."""
        self.resumed = list(given)
        past = self._past_passes.last_in(self.resumed)
        if past:
            past.replacement.make_in(self.resumed)
            self.thinking = past.thinking
        return list(self.resumed)

    def _repeat_last_pass(self, messages: list[Any]) -> bool:
        """Apply the last pass to a whole history. Returns whether the messages now show it."""
        replacement = self._replacement
        if not replacement:
            return True
        self._replacement = replacement.due_in(messages)
        if self._replacement:
            self._replacement.make_in(messages)
            return True
        # The caller has kept the result, or has changed its history.
        return replacement.is_made_in(messages)

    def _start_over(self, given: list[Any], messages: list[Any], used: int | None) -> None:
        """Take in messages that do not continue the last request.

        `messages` are those given, with this window's last pass if that still applies to them.
        """
        meter = self._meter
        if meter.has_a_count:
            meter.calibrate(self.sent, read_messages(self._store.host, self.sent).transcript)
        meter.restart(Count(0, meter.gauge.fixed))
        self._pace = Pace(self._policy)
        if not self._replacement:
            self.thinking = []
        past = self._past_passes.last_in(given)
        if past:
            messages = given
            past.replacement.make_in(messages)
            self._take_up(past, messages)
        is_first_request = not self.sent
        self.sent = messages
        length = start_of_last_response(messages)
        # With no response since the pass, the count is from before it.
        if used and is_first_request and length >= max(meter.known.messages, 1):
            meter.take_count(length, used)
        elif past:
            growth = meter.size(messages) - past.size
            meter.known = meter.known.plus(_MARGIN_OF_RESUMED * growth)

    def _take_up(self, past: PastPass, messages: list[Any]) -> None:
        """Go on from an earlier window's pass, as if this one had made it."""
        self._go_on_from(past)
        self._pace.floor = past.size
        self._pace.requests = count_responses(messages[past.messages :])

    def _go_on_from(self, made: PastPass) -> None:
        self._replacement = made.replacement
        self._meter.gauge = made.gauge
        self.thinking = made.thinking
        self.report = made.report
        self._meter.restart(Count(made.messages, made.size))
        self._pace.note_pass(made.size)

    def _is_new_count(self, used: int | None, messages: list[Any]) -> TypeGuard[int]:
        """Whether `used` is the API's count of the last request, which these messages continue."""
        # With the same request again, the count is that of the one before it.
        if not used or len(messages) == len(self.sent):
            return False
        follows_a_pass = self.report is not None and self._pace.requests == 0
        return not self._meter.is_of_an_earlier_request(used, follows_a_pass=follows_a_pass)

    def _is_due(self, size: float, cache_warm: bool, turn_ended: bool) -> bool:
        fixed = self._meter.gauge.fixed
        return self._pace.is_due(size, fixed, cache_warm=cache_warm, turn_ended=turn_ended)

    @collector_paused()
    def _make_pass(
        self, given: Sequence[Any], new: list[Any], size: float, cache_warm: bool
    ) -> None:
        reading = read_messages(self._store.host, self.sent)
        if not reading.transcript.is_array:
            raise InputError("a window takes a list of messages")
        self._meter.calibrate(self.sent, reading.transcript)
        # No request has held the new messages, even if they have more than one response.
        new_parts = {block.part for block in blocks_of(self._store.host, new)}
        recent = max(reading.host.settings.preserve_recent, len(new_parts) - 1)
        reading = replace(reading, host=reading.host.with_options({"preserve_recent": recent}))
        live = LivePass(self._store, reading, self._policy, self._meter.gauge)
        self._pace.note_try(size, live.size_after)
        is_forced = size >= self._policy.tokens
        is_worth_it = self._policy.is_worth_it(size, live.size_after, cache_warm=cache_warm)
        if live.plan.changes.edits and (is_forced or is_worth_it):
            self._commit(live, given)
        if live.size_after >= self._policy.tokens:
            self._store.host.notify(
                f"about {live.size_after:,.0f} tokens cannot leave the context, "
                "which is more than the window holds"
            )

    def _commit(self, live: LivePass, given: Sequence[Any]) -> None:
        content, report, _ = live.preview
        report.session = self.session
        event = new_event("python", Outcome.COMPACTED, report)
        event = event._replace(session=self.session, output_session=self.session)
        changes = live.plan.changes
        commit(self._store, event, changes, report=report)
        for notice in filter(None, [*report.notices, report.degradation_reason]):
            self._store.host.notify(notice)
        self.sent = with_same_objects(content, self.sent)
        thinking = [claim.digest for claim in changes.claims if claim.kind == "thinking"]
        made = PastPass(
            Replacement.between(given, self.sent),
            len(self.sent),
            live.size_after,
            self._meter.gauge,
            thinking[::-1] + self.thinking,
            report,
        )
        self._go_on_from(made)
        self._past_passes.save(given, made, list(changes.new_blobs))
