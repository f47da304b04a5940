"""A pass over a running conversation, as deep as the policy goes. The window and hooks make it."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from lcc._core.model import Copy
from lcc._core.tokens.counter import TokenCounter
from lcc._pass.plan import Plan, make_plan, prepare_reading
from lcc._pass.preview import Preview, preview

if TYPE_CHECKING:
    from lcc._pass.gauge import Gauge
    from lcc._pass.policy import Depth, Policy
    from lcc._plugins.host import Host
    from lcc._plugins.readers import Reading
    from lcc._stash.store import Store

_NO_VOCABULARY = "a running session does not load the vocabulary"
_PARTS_KEPT_WHEN_FULL = 2


def for_live_pass(host: Host) -> Host:
    """Return the host under the settings of a pass over a running conversation."""
    return host.with_options({"deep": True, "fold": host.settings.fold or "messages"})


def for_last_resort(host: Host) -> Host:
    """Return the host under the settings of a second try, after one that left no room."""
    # A few huge results can fill a window, and a summary would not keep them either.
    recent = min(host.settings.preserve_recent, _PARTS_KEPT_WHEN_FULL)
    return host.with_options({"preserve_recent": recent})


class LivePass:
    """Each step is taken when it is first needed, and only once. Nothing is stored."""

    def __init__(
        self,
        store: Store,
        reading: Reading,
        policy: Policy,
        gauge: Gauge,
        goal: str = "",
        depth: Depth | None = None,
    ) -> None:
        """`depth` takes the place of the policy's own, where the user has asked for more."""
        self._store = store
        self._reading = replace(reading, host=for_live_pass(reading.host))
        self._policy = policy
        self._gauge = gauge
        self._goal = goal
        self._depth = depth or policy.depth(gauge)

    def _try(self, reading: Reading, depth: Depth) -> tuple[Plan, Preview]:
        prepared = prepare_reading(self._store, reading, self._goal, depth)
        plan = make_plan(reading.host, reading, prepared)
        counter = TokenCounter(approximate_because=_NO_VOCABULARY)
        return plan, preview(plan, Copy(session=reading.transcript.session), counter)

    def _size_of(self, result: Preview) -> float:
        return self._gauge.tokens(self._gauge.estimate(result.transcript.blocks))

    @cached_property
    def _outcome(self) -> tuple[Plan, Preview]:
        plan, result = self._try(self._reading, self._depth)
        if self._policy.leaves_room(self._size_of(result)):
            return plan, result
        reading = replace(self._reading, host=for_last_resort(self._reading.host))
        return self._try(reading, self._policy.as_last_resort(self._depth, self._gauge))

    @property
    def plan(self) -> Plan:
        return self._outcome[0]

    @property
    def preview(self) -> Preview:
        return self._outcome[1]

    @cached_property
    def size_before(self) -> float:
        """In the model's tokens, with the system prompt."""
        return self._gauge.tokens(self._gauge.estimate(self._reading.transcript.blocks))

    @cached_property
    def size_after(self) -> float:
        return self._size_of(self.preview)
