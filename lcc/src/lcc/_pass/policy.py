"""When a pass is due, and how deep it goes. Every live client and `--deep` use this one policy.

Each pass costs the prompt cache and the model's reasoning, so passes are rare and deep. Sizes are
in the model's own tokens, unless they are called estimated.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from lcc._pass.gauge import Gauge

USUAL_WINDOW = 167_000
"""Where Claude Code compacts a window of 200,000."""

_SMALL_WINDOW = 200_000
"""Up to this size, a window may be used to the full."""
_SHARE_OF_LARGE_WINDOW = 0.7
_LARGEST_WINDOW = 365_000
"""A larger window is run like one of this size, since every request pays for all that it holds."""
_USUAL_STEP_TOKENS = 1000
"""What a response and its results add, in a typical session."""
_USUAL_GROWTH = 0.42
"""The share of the window by which such a session grows between two passes."""
_TURN_END_SHARE = 0.85
_COLD_GAIN = 0.05
_WARM_GAIN = 0.25
_GROWTH_BEFORE_RETRY = 0.05
_LEAST_ROOM = 0.05
_NEARLY_FULL = 0.65
_FULLEST_AFTER_A_PASS = 0.75
_USUAL_FREE_SHARE = 0.55
"""The share of the room beside the system prompt that a typical pass leaves free."""
_MESSAGES_SHARE = 1 / 3
_ANSWERS_LEFT = 0.15
_MESSAGES_LEFT = 0.6
# These three are multiples of `Depth.traffic`.
_TRAFFIC_FOR_A_NEED = 0.2
_LEAST_TRAFFIC = 0.3
_MOST_TRAFFIC = 3.5


class Depth(NamedTuple):
    """How deep a pass goes, in estimated tokens."""

    traffic: float
    """What typically stays of all that could leave, messages apart."""
    ceiling: float
    """The most that should stay of the whole transcript."""
    message_limit: float
    """Messages begin to fold only when they take more than this."""
    messages_left: float
    """The most that such a pass leaves of them. Prompts fold only to get under this."""
    answers_left: float
    """What that pass, and each one after it, leaves of the assistant's messages."""
    framing: int
    """What a call costs beside its blocks."""
    least_saving: float = 0
    """What to free in any case, if there is so much traffic, since the user asked for the pass."""
    last_resort: float = math.inf
    """A size that only folding messages can reach, and above which the client would summarise."""

    @property
    def is_last_resort(self) -> bool:
        return self.last_resort < math.inf

    @property
    def tokens_for_a_need(self) -> float:
        """How many tokens are worth keeping for one value or line that the agent will need.

        At this rate, about `traffic` stays of a typical session.
        """
        return _TRAFFIC_FOR_A_NEED * self.traffic

    def cost_of(self, size: float) -> float:
        """What it costs to leave a context of this size, in tokens of a typical one.

        About half of the cost is that of reading it. The rest is that of the next pass, which comes
        sooner the less room is left. Past the ceiling, the price of a token stops rising.
        """
        room = max(self.ceiling / _FULLEST_AFTER_A_PASS, 1)
        usual_free = _USUAL_FREE_SHARE * room
        free = room - min(size, self.ceiling)
        price_of_passes = usual_free * usual_free / (free * free)
        of_passes = price_of_passes * (free + max(size - self.ceiling, 0))
        return (size + of_passes) / 2

    def traffic_to_keep(self, worth_keeping: float, beside: float) -> float:
        """Return how much traffic stays, given how much is worth it and how much else stays.

        The most needed stays even past the ceiling, unless the client would then summarise.
        """
        most = min(_MOST_TRAFFIC * self.traffic, self.ceiling - beside)
        least = 0 if self.is_last_resort else _LEAST_TRAFFIC * self.traffic
        return max(min(worth_keeping, most), least)


@dataclass(frozen=True)
class Policy:
    tokens: float
    """The most that a request may hold."""
    keep_share: float

    @property
    def _span(self) -> float:
        return min(self.tokens, _LARGEST_WINDOW)

    @property
    def threshold(self) -> float:
        """The size from which a pass is due, however few requests were made."""
        return min(self.tokens, max(_SMALL_WINDOW, _SHARE_OF_LARGE_WINDOW * self._span))

    def is_due(
        self,
        size: float,
        floor: float,
        *,
        cache_warm: bool,
        turn_ended: bool,
        requests: int = 0,
        size_at_last_try: float = 0,
    ) -> bool:
        """Whether to try a pass at this size. `floor` is about what a pass would leave.

        `requests` is how many were made since the last pass, or 0 if that is unknown.
        """
        if size >= self.tokens:
            return True
        if size < self.next_try(size_at_last_try):
            return False
        if not self.is_worth_it(size, floor, cache_warm=cache_warm):
            return False
        if not cache_warm:
            return True
        # A pass between two turns spares one in the middle of a task.
        share = _TURN_END_SHARE if turn_ended else 1
        return size >= share * self.threshold or self._has_paid(size - floor, requests, share)

    def _has_paid(self, growth: float, requests: int, share: float) -> bool:
        """Whether reading what a pass would free has cost enough to make one.

        Every request reads all of the growth so far. So many small steps bring a pass forward, and
        a few large ones put it off.
        """
        usual_growth = share * _USUAL_GROWTH * max(self._span, USUAL_WINDOW)
        if not requests:
            return growth >= usual_growth
        return growth * requests >= usual_growth * usual_growth / _USUAL_STEP_TOKENS

    def is_worth_it(self, size: float, after: float, *, cache_warm: bool) -> bool:
        """Whether a pass that nothing forces frees enough."""
        return size - after >= self.threshold * (_WARM_GAIN if cache_warm else _COLD_GAIN)

    def next_try(self, size: float) -> float:
        """The size to which a context must grow after a try at this size, before the next."""
        return size + _GROWTH_BEFORE_RETRY * self.threshold

    def leaves_room(self, size: float) -> bool:
        """Whether the session can go on from this size without a summary."""
        return size <= self.tokens * (1 - _LEAST_ROOM)

    def as_last_resort(self, depth: Depth, gauge: Gauge) -> Depth:
        """Return the depth for a second try, after one that left no room."""
        most = self.tokens * (1 - 2 * _LEAST_ROOM)
        return depth._replace(last_resort=(most - gauge.fixed) / gauge.ratio)

    def is_nearly_full(self, size: float) -> bool:
        """Whether a session file of this size is near a pass. Most files lack the system prompt."""
        return size >= _NEARLY_FULL * self.threshold

    def first_floor(self, fixed: float) -> float:
        """About what the first pass of a session would leave."""
        return fixed + self.keep_share * self._span

    def depth(self, gauge: Gauge) -> Depth:
        room = max(self.tokens - gauge.fixed, 0)
        # Beside a large system prompt, a third of the window would leave no room to work in.
        message_limit = min(_MESSAGES_SHARE * self.tokens, room / 2)
        return Depth(
            traffic=self.keep_share * self._span / gauge.ratio,
            ceiling=_FULLEST_AFTER_A_PASS * room / gauge.ratio,
            message_limit=message_limit / gauge.ratio,
            messages_left=_MESSAGES_LEFT * message_limit / gauge.ratio,
            answers_left=_ANSWERS_LEFT * message_limit / gauge.ratio,
            framing=gauge.framing,
        )
