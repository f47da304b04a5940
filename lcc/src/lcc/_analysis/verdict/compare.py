"""Compare each session's replay with its record, and add the sessions up."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from lcc._analysis.parallel import map_on_all_cores
from lcc._analysis.verdict.bill import Bill
from lcc._analysis.verdict.course import Course, recorded_course, replayed_course
from lcc._analysis.verdict.needs import Needs
from lcc._analysis.verdict.timeline import timeline_of
from lcc._core.reports.measurement import Comparison, Outcome, Timeline
from lcc._core.text import find_lines, find_values
from lcc._pass.rank import rank

if TYPE_CHECKING:
    from lcc._analysis.verdict.recording import Recording
    from lcc._plugins.host import Host

_OTHER_SHARES = (0.5, 2)
"""The cheaper and the richer setting, as multiples of the user's own."""
_LEAST_SAVING = 0.02
"""A bill that falls by less is within the error of its model."""
_FEWEST_NEEDS = 5
_DIGITS = 4
_TOKENS_WORTH_WORKERS = 500_000
"""A shorter session is replayed in about the time that worker processes take to start."""


class _Totals(NamedTuple):
    """What one course of one session came to."""

    summaries: int
    passes: int
    seconds: float
    cost: float
    values_kept: float
    lines_kept: float


@dataclass(frozen=True)
class SessionComparison:
    requests: int
    is_priced: bool
    is_window_assumed: bool
    recorded_bill: float
    modelled_bill: float
    """The model's figure for the same requests."""
    untimed_summaries: int
    unreadable_summaries: int
    values: int
    lines: int
    recorded: _Totals
    replayed: dict[float, _Totals]
    """By `keep_share`, with the user's own first."""
    timeline: Timeline

    @property
    def own(self) -> _Totals:
        return next(iter(self.replayed.values()))


def _keep_shares(own: float) -> list[float]:
    shares = [own]
    for factor in _OTHER_SHARES:
        share = min(round(own * factor, _DIGITS), 1)
        if share not in shares:
            shares.append(share)
    return shares


def _replay(
    recording: Recording, windows: Sequence[int], sealed: bool, host: Host, keep_share: float
) -> Course:
    with_share = host.with_options({"keep_share": keep_share})
    return replayed_course(recording, with_share, partial(rank, host), windows, sealed=sealed)


def _is_long(recording: Recording) -> bool:
    return sum(max(step.growth, 0) for step in recording.steps) >= _TOKENS_WORTH_WORKERS


def compare_session(
    host: Host, recording: Recording, window: int, *, sealed: bool, has_all_cores: bool
) -> SessionComparison:
    """Replay one session at each setting. `window`, unless 0, replaces the one in the log."""
    steps = recording.steps
    likely_window = recording.likely_window()
    windows = [window or step.window or likely_window for step in steps]
    recorded = recorded_course(recording)
    shares = _keep_shares(host.settings.keep_share)
    replay = partial(_replay, recording, windows, sealed)
    if has_all_cores and _is_long(recording):
        courses = list(map_on_all_cores(host, replay, shares, at_once=True))
    else:
        courses = [replay(host, share) for share in shares]
    replayed = dict(zip(shares, courses, strict=True))
    own = replayed[host.settings.keep_share]

    # A session in which nothing ever left says nothing about what is kept.
    steps_with_needs = steps if recorded.changes or own.changes else []
    values = Needs(steps_with_needs, find_values)
    lines = Needs(steps_with_needs, find_lines)
    bill = Bill(recording, host.settings)
    modelled = bill.of_requests(recorded)

    def totals(course: Course) -> _Totals:
        # The model gives only the difference from the record, so that its own error cancels.
        cost = bill.recorded + (bill.of_requests(course) - modelled) + bill.of_summaries(course)
        seconds = sum(summary.seconds for summary in course.summaries)
        kept = values.kept(course), lines.kept(course)
        return _Totals(len(course.summaries), len(course.passes), seconds, cost, *kept)

    untimed = 0
    unreadable = 0
    for restart in filter(None, (step.restart for step in steps)):
        untimed += sum(not summary.seconds for summary in restart.summaries)
        unreadable += not restart.is_readable
    return SessionComparison(
        requests=len(steps),
        is_priced=bill.is_priced,
        is_window_assumed=not (window or steps[0].window),
        recorded_bill=bill.recorded,
        modelled_bill=modelled,
        untimed_summaries=untimed,
        unreadable_summaries=unreadable,
        values=len(values),
        lines=len(lines),
        recorded=totals(recorded),
        replayed={share: totals(course) for share, course in replayed.items()},
        timeline=timeline_of(recording, recorded, own, max(windows)),
    )


def _sum(totals: Sequence[_Totals]) -> _Totals:
    return _Totals(*map(sum, zip(*totals, strict=True)))


def _share_kept(kept: float, needed: int) -> float | None:
    return round(kept / needed, _DIGITS) if needed >= _FEWEST_NEEDS else None


def _outcome(sessions: Sequence[SessionComparison], keep_share: float | None) -> Outcome:
    """Add up the replays with this setting, or with none, the records."""
    totals = []
    priced = []
    for session in sessions:
        totals.append(session.recorded if keep_share is None else session.replayed[keep_share])
        if session.is_priced:
            priced.append(totals[-1].cost)
    summed = _sum(totals)
    recorded_cost = sum(session.recorded.cost for session in sessions)
    return Outcome(
        keep_share=keep_share,
        summaries=summed.summaries,
        passes=summed.passes,
        waiting_seconds=round(summed.seconds),
        bill_ratio=round(summed.cost / recorded_cost, _DIGITS) if recorded_cost else 1.0,
        dollars=round(sum(priced), _DIGITS) if priced else None,
        values_kept=_share_kept(summed.values_kept, sum(each.values for each in sessions)),
        lines_kept=_share_kept(summed.lines_kept, sum(each.lines for each in sessions)),
    )


def _would_help(recorded: _Totals, replayed: _Totals) -> bool:
    if replayed.summaries != recorded.summaries:
        return replayed.summaries < recorded.summaries
    return replayed.cost < (1 - _LEAST_SAVING) * recorded.cost


def pool_comparisons(sessions: Sequence[SessionComparison]) -> Comparison:
    """Return the verdict on these sessions. Each weighs as much as it cost or needed."""
    own, *others = sessions[0].replayed
    recorded = _sum([session.recorded for session in sessions])
    recorded_bill = sum(session.recorded_bill for session in sessions)
    modelled_bill = sum(session.modelled_bill for session in sessions)
    longest = max(sessions, key=lambda session: (session.own.passes > 0, session.requests))
    return Comparison(
        would_help=_would_help(recorded, _sum([session.own for session in sessions])),
        sessions=len(sessions),
        sessions_helped=sum(_would_help(each.recorded, each.own) for each in sessions),
        sessions_with_a_pass=sum(session.own.passes > 0 for session in sessions),
        sessions_priced=sum(session.is_priced for session in sessions),
        sessions_with_window_assumed=sum(session.is_window_assumed for session in sessions),
        requests=sum(session.requests for session in sessions),
        values_needed=sum(session.values for session in sessions),
        lines_needed=sum(session.lines for session in sessions),
        untimed_summaries=sum(session.untimed_summaries for session in sessions),
        unreadable_summaries=sum(session.unreadable_summaries for session in sessions),
        model_error=round(modelled_bill / recorded_bill - 1, _DIGITS) if recorded_bill else 0.0,
        recorded=_outcome(sessions, None),
        replayed=_outcome(sessions, own),
        other_settings=tuple(_outcome(sessions, share) for share in others),
        timeline=longest.timeline,
    )
