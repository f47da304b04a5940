"""A pass that a client plugin has drafted, judged and committed through `Services`."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from lcc._core.clients import LiveContext, Occasion, Verdict
from lcc._core.errors import LccError
from lcc._core.events import Event, Outcome
from lcc._pass.calibration import calibrated_gauge
from lcc._pass.commit import commit, keep_report
from lcc._pass.live import LivePass
from lcc._pass.policy import USUAL_WINDOW, Depth, Policy
from lcc._pass.reversal import add_reversal
from lcc._pass.timing import live_event, policy_of, record_try
from lcc._plugins.clients import find_session

if TYPE_CHECKING:
    from lcc._core.model import Usage
    from lcc._core.source import Session
    from lcc._pass.gauge import Gauge
    from lcc._plugins.readers import Reading
    from lcc._plugins.settings import Settings
    from lcc._stash.store import Store


def _reference_of(store: Store, session: Session) -> str:
    """Where gc can look for a session's stubs, or an empty string.

    A session that its client does not list now would later be taken for a deleted one.
    """
    if session.path:
        return str(session.path.resolve())
    listed = find_session(store.host, session)
    return session.reference if listed and not listed.path else ""


def event_in(store: Store, session: Session, event: Event, project: str = "") -> Event:
    """Add to an event that it happened inside a running session."""
    reference = _reference_of(store, session)
    return event._replace(
        session=session.id,
        output_session=session.id,
        source=reference,
        output=reference,
        project=project,
    )


def policy_for_room(context: LiveContext, settings: Settings, size: float) -> Policy:
    """Return the policy that says whether a context, which is now of this size, has room."""
    limit = context.limit or USUAL_WINDOW
    if context.occasion is Occasion.FULL:
        # The API has refused this size, or the client will compact at it again.
        limit = min(limit, size)
    return Policy(limit, settings.keep_share)


class LiveDraft:
    """The `Draft` protocol."""

    def __init__(
        self,
        store: Store,
        reading: Reading,
        context: LiveContext,
        goal: str,
        usage: Sequence[Usage],
    ) -> None:
        self._store = store
        self._context = context
        self._settings = reading.host.settings
        self._project = reading.transcript.cwd
        gauge = calibrated_gauge(self._settings, reading.transcript, context, usage)
        estimate = gauge.estimate(reading.transcript.blocks)
        self.size_before = max(gauge.tokens(estimate), context.tokens)
        self._policy = policy_for_room(context, self._settings, self.size_before)
        depth = self._depth(gauge, estimate)
        self._live = LivePass(store, reading, self._policy, gauge, goal, depth)
        self.output, self.report, _ = self._live.preview
        self.size_after = self._live.size_after
        self.verdict = self._judge()

    def _depth(self, gauge: Gauge, estimate: int) -> Depth:
        """The policy's depth, or more where the user's own settings ask for it."""
        depth = self._policy.depth(gauge)
        if 0 < self._context.chosen_threshold < self._policy.tokens:
            smaller = replace(self._policy, tokens=self._context.chosen_threshold)
            depth = depth._replace(traffic=smaller.depth(gauge).traffic)
        if self._settings.max_tokens:
            return depth._replace(least_saving=estimate - self._settings.max_tokens)
        if self._context.occasion is Occasion.REQUEST:
            return depth._replace(least_saving=self._settings.reduce * estimate)
        return depth

    def _judge(self) -> Verdict:
        occasion = self._context.occasion
        has_edits = bool(self._live.plan.changes.edits)
        is_forced = occasion in (Occasion.REQUEST, Occasion.FULL)
        if is_forced and not self._policy.leaves_room(self.size_before):
            makes_room = has_edits and self._policy.leaves_room(self.size_after)
            return Verdict.PASS if makes_room else Verdict.SUMMARISE
        # Who asks for a pass has given up the prompt cache.
        cache_warm = occasion not in (Occasion.REQUEST, Occasion.COLD_CACHE)
        is_worth_it = policy_of(self._context, self._settings).is_worth_it(
            self.size_before, self.size_after, cache_warm=cache_warm
        )
        if occasion is Occasion.REQUEST and self.report.worth_it:
            is_worth_it = True
        return Verdict.PASS if has_edits and is_worth_it else Verdict.LEAVE

    def commit(self) -> None:
        context = self._context
        self.report.session = context.session.id
        event = live_event(
            context, Outcome.COMPACTED, context.occasion.value, self.size_before, self.size_after
        )
        event = event._replace(provider=self.report.provider)
        event = event_in(self._store, context.session, event, self._project)
        if not context.is_subagent:
            with suppress(LccError):  # a pass that cannot be undone still beats a summary
                add_reversal(self._live.plan, self._live.preview.transcript)
        commit(self._store, event, self._live.plan.changes, report=self.report)

    def decline(self) -> None:
        keep_report(self._store, self.report)
        if self.verdict is Verdict.LEAVE:
            why = "a pass would free little"
            sizes = self.size_before, self.size_after
            record_try(self._store, self._context, Outcome.SKIPPED, why, *sizes)
