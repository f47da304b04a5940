"""Keep one conversation's messages inside a window, request after request."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple, TypeGuard

from lcc._core.errors import InputError
from lcc._core.events import Outcome
from lcc._core.source import Source
from lcc._pass.arrays import Replacement, as_json, byte_size, field_of, with_same_objects
from lcc._pass.commit import commit, new_event
from lcc._pass.gauge import Gauge
from lcc._pass.live import LivePass
from lcc._pass.pace import MARGIN_OF_NEW, Pace, usable_tokens
from lcc._pass.policy import Policy
from lcc._pass.resuming import PastPass, PastPasses
from lcc._plugins.readers import read

if TYPE_CHECKING:
    from lcc._core.model import Block, Transcript
    from lcc._core.reports.passes import PassReport
    from lcc._plugins.readers import Reading
    from lcc._stash.store import Store

_MARGIN_OF_RESUMED = 0.03
"""The share by which an earlier window's gauge may miss what was added after its pass."""
_MOST_TOKENS_FOR_A_BYTE = 1.0
_LEAST_TOKENS_FOR_A_MESSAGE = 200
_FEW_MESSAGES = 8
_BYTES_OF_CACHE_MARKS = 400


class _Count(NamedTuple):
    """The size of a request that had the first so many messages."""

    messages: int
    tokens: float

    def plus(self, tokens: float) -> _Count:
        return _Count(self.messages, self.tokens + tokens)


class Keeper:
    """The state behind `lcc.Window`. Between two passes, what it returns only grows at the end."""

    def __init__(self, store: Store, tokens: int, session: str) -> None:
        self._store = store
        self.session = session or str(uuid.uuid4())
        self._past_passes = PastPasses(store, tokens, session)
        self._policy = Policy(usable_tokens(tokens), store.host.settings.keep_share)
        self._pace = Pace(self._policy)
        self._gauge = Gauge.of_model(store.host.settings.model)
        self._replacement: Replacement | None = None
        self.sent: list[Any] = []
        self.resumed: list[Any] = []
        """What `resume` made of its messages, until the next `fit`."""
        self.thinking: list[str] = []
        """The digests of the thinking that passes took out, which no stub names."""
        self.report: PassReport | None = None
        self._first_count: _Count | None = None
        """The first count by the API since the messages last changed."""
        self._last_count: _Count | None = None
        self._estimated = _Count(0, 0)
        """The last count by the API, with the estimate of some of the messages after it."""
        self._last_used: int | None = None
        self._bytes_at_end = 0
        """The size of the last few messages that were sent, which a caller may yet change."""

    def fit(self, given: Sequence[Any], used: int | None, cache_warm: bool) -> list[Any]:
        messages = list(given)
        continues = self._repeat_last_pass(messages) and _continues(messages, self.sent)
        if continues:
            if self._is_new_count(used, messages):
                self._take_count(len(self.sent), used)
            self._note_growth_at_end(messages)
            new = messages[len(self.sent) :]
            self.sent = messages
        else:
            self._start_over(list(given), messages, used)
            new = []
        turn_ended = _ends_with_a_prompt(self.sent)
        size = _upper_bound(self.sent, self._estimated)
        is_due = self._is_due(size, cache_warm, turn_ended)
        if is_due:
            size = self._size()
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
        if not length or messages[:length] != self.sent or self._share_added_at_end(messages):
            return None
        count = _Count(length, used) if self._is_new_count(used, messages) else None
        most = _upper_bound(messages, count or self._estimated)
        if self._is_due(most, cache_warm, _ends_with_a_prompt(messages)):
            return None
        if count:
            self._take_count(length, int(count.tokens))
        self._replacement = replacement
        self.sent = messages
        self._pace.requests += 1
        return self._send()

    def _send(self) -> list[Any]:
        self.resumed = []
        self._bytes_at_end = byte_size(self.sent[-_FEW_MESSAGES:])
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
        if self._last_count:
            self._calibrate(self._read(self.sent).transcript)
        self._first_count = self._last_count = None
        self._estimated = _Count(0, self._gauge.fixed)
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
        length = _start_of_last_response(messages)
        # With no response since the pass, the count is from before it.
        if used and is_first_request and length >= max(self._estimated.messages, 1):
            self._take_count(length, used)
        elif past:
            growth = self._size() - past.size
            self._estimated = self._estimated.plus(_MARGIN_OF_RESUMED * growth)

    def _take_up(self, past: PastPass, messages: list[Any]) -> None:
        """Go on from an earlier window's pass, as if this one had made it."""
        self._go_on_from(past)
        self._pace.floor = past.size
        self._pace.requests = _count_responses(messages[past.messages :])

    def _go_on_from(self, made: PastPass) -> None:
        self._replacement = made.replacement
        self._gauge = made.gauge
        self.thinking = made.thinking
        self.report = made.report
        self._first_count = self._last_count = None
        self._estimated = _Count(made.messages, made.size)
        self._pace.note_pass(made.size)

    def _is_new_count(self, used: int | None, messages: list[Any]) -> TypeGuard[int]:
        """Whether `used` is the API's count of the last request, which these messages continue."""
        # With the same request again, the count is that of the one before it.
        if not used or len(messages) == len(self.sent):
            return False
        return not self._is_of_an_earlier_request(used)

    def _take_count(self, length: int, used: int) -> None:
        self._last_used = used
        self._estimated = self._last_count = _Count(length, used)
        self._first_count = self._first_count or self._last_count

    def _is_of_an_earlier_request(self, used: int) -> bool:
        """Whether a count is the last one again, as after a failure, or is from before the pass."""
        if self._last_used is None:
            return False
        follows_a_pass = self.report is not None and self._pace.requests == 0
        is_too_large = used > MARGIN_OF_NEW * self._estimated.tokens
        return used == self._last_used or (follows_a_pass and is_too_large)

    def _share_added_at_end(self, messages: list[Any]) -> float:
        """The share of the last messages that were sent which the caller has added since."""
        size = byte_size(messages[max(len(self.sent) - _FEW_MESSAGES, 0) : len(self.sent)])
        growth = size - self._bytes_at_end
        return growth / size if growth > _BYTES_OF_CACHE_MARKS else 0

    def _note_growth_at_end(self, messages: list[Any]) -> None:
        """Count what the caller has added to the last messages that were sent, as in a retry."""
        start = max(len(self.sent) - _FEW_MESSAGES, 0)
        share = self._share_added_at_end(messages)
        if not share or self._estimated.messages <= start:
            return
        end = messages[start : len(self.sent)]
        tokens = MARGIN_OF_NEW * self._gauge.ratio * self._estimate(end) * share
        self._estimated = self._estimated.plus(tokens)
        if self._last_count and self._last_count.messages > start:
            self._last_count = self._last_count.plus(tokens)

    def _is_due(self, size: float, cache_warm: bool, turn_ended: bool) -> bool:
        fixed = self._gauge.fixed
        return self._pace.is_due(size, fixed, cache_warm=cache_warm, turn_ended=turn_ended)

    def _size(self) -> float:
        """The size of the request, erring on the high side."""
        done, tokens = self._estimated
        new_tokens = self._gauge.ratio * self._estimate(self.sent[done:])
        if self._last_count:
            new_tokens *= MARGIN_OF_NEW
        self._estimated = _Count(len(self.sent), tokens + new_tokens)
        return tokens + new_tokens

    def _read(self, messages: Sequence[Any]) -> Reading:
        return read(self._store.host, Source(data=as_json(messages)), "tool-calls")

    def _blocks_of(self, messages: Sequence[Any]) -> tuple[Block, ...]:
        """The blocks of some messages, and that of a prompt after them."""
        if not messages:
            return ()
        # A few messages on their own may have nothing by which a reader knows them.
        return self._read([*messages, {"role": "user", "content": "."}]).transcript.blocks

    def _estimate(self, messages: Sequence[Any]) -> int:
        return self._gauge.estimate(self._blocks_of(messages))

    def _calibrate(self, transcript: Transcript) -> None:
        """Make the gauge agree with the API's counts since the last pass."""
        first, last = self._first_count, self._last_count
        if not (first and last):
            return
        growth = self._estimate(self.sent[first.messages : last.messages])
        counted = self._gauge.estimate(transcript.blocks) - self._estimate(
            self.sent[last.messages :]
        )
        self._gauge = self._gauge.with_growth(growth, last.tokens - first.tokens)
        self._gauge = self._gauge.with_count(counted, last.tokens)

    def _make_pass(
        self, given: Sequence[Any], new: list[Any], size: float, cache_warm: bool
    ) -> None:
        reading = self._read(self.sent)
        if not reading.transcript.is_array:
            raise InputError("a window takes a list of messages")
        self._calibrate(reading.transcript)
        # No request has held the new messages, even if they have more than one response.
        new_parts = {block.part for block in self._blocks_of(new)}
        recent = max(reading.host.settings.preserve_recent, len(new_parts) - 1)
        reading = replace(reading, host=reading.host.with_options({"preserve_recent": recent}))
        live = LivePass(self._store, reading, self._policy, self._gauge)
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
            self._gauge,
            thinking[::-1] + self.thinking,
            report,
        )
        self._go_on_from(made)
        self._past_passes.save(given, made, list(changes.new_blobs))


def _upper_bound(messages: list[Any], known: _Count) -> float:
    """A size that the request cannot exceed. It is far quicker to find than the estimate."""
    new = messages[known.messages :]
    most = _MOST_TOKENS_FOR_A_BYTE * byte_size(new) + _LEAST_TOKENS_FOR_A_MESSAGE * len(new)
    return known.tokens + most


def _continues(messages: list[Any], sent: list[Any]) -> bool:
    """Whether `messages` are those that were sent and more.

    Callers move the marks of the prompt cache among their newest messages, and some write their
    system prompt anew. So it is enough that one of the last few is the same.
    """
    if not sent or len(messages) < len(sent):
        return False
    start = max(len(sent) - _FEW_MESSAGES, len(sent) // 2)
    for place in reversed(range(start, len(sent))):
        if messages[place] is sent[place] or messages[place] == sent[place]:
            return True
    return len(sent) <= 2


def _is_from_the_model(message: Any) -> bool:
    kind = field_of(message, "type")
    if isinstance(kind, str) and (kind == "reasoning" or kind.endswith("_call")):
        return True
    return bool(field_of(message, "role") == "assistant")


def _start_of_last_response(messages: Sequence[Any]) -> int:
    """How many of the messages the last request had."""
    place = len(messages)
    while place and not _is_from_the_model(messages[place - 1]):
        place -= 1
    while place and _is_from_the_model(messages[place - 1]):
        place -= 1
    return place


def _count_responses(messages: Sequence[Any]) -> int:
    return sum(is_response for is_response, _ in groupby(messages, _is_from_the_model))


def _ends_with_a_prompt(messages: Sequence[Any]) -> bool:
    if not messages or field_of(messages[-1], "role") != "user":
        return False
    content = field_of(messages[-1], "content")
    if not isinstance(content, list):
        return True
    return all(field_of(block, "type") != "tool_result" for block in content)
