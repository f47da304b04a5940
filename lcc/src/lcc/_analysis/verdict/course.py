"""The course that a session's context took: as recorded, or under the window's policy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from lcc._analysis.replay import Ranker, Replay
from lcc._pass.pace import MARGIN_OF_NEW, usable_tokens

if TYPE_CHECKING:
    from lcc._analysis.verdict.recording import Recording, Restart, Step
    from lcc._core.model import Block
    from lcc._plugins.host import Host

_USUAL_SUMMARY_SECONDS = 92
_LEFT_BY_A_SUMMARY = 15_000
"""The tokens of a typical summary, with what its client attaches to it."""
_MOST_LEFT_OF_A_WINDOW = 0.15


class Change(NamedTuple):
    """A context that was replaced before a request."""

    request: int
    left: Sequence[Block]
    """What the request then held."""
    is_readable: bool = True
    """False if it also held a summary of which there is no text."""


class Summary(NamedTuple):
    request: int
    size: float
    """Of the context that it summarised."""
    seconds: float
    cache_warm: bool


@dataclass
class Course:
    sizes: list[float] = field(default_factory=list)
    """Of each request."""
    changes: list[Change] = field(default_factory=list)
    summaries: list[Summary] = field(default_factory=list)
    passes: list[int] = field(default_factory=list)
    """The requests before which lcc made one."""


def _add_restart(course: Course, step: Step, restart: Restart) -> None:
    """Add to a course the compactions that really came before its next request."""
    number = len(course.sizes)
    course.changes.append(Change(number, restart.left, restart.is_readable))
    size = course.sizes[-1] + step.growth
    for compaction in restart.compactions:
        if compaction.is_summary:
            seconds = compaction.seconds or _USUAL_SUMMARY_SECONDS
            course.summaries.append(Summary(number, size, seconds, restart.cache_warm))
        else:
            course.passes.append(number)
        size = step.usage.input


def recorded_course(recording: Recording) -> Course:
    """Return what really happened."""
    course = Course()
    for step in recording.steps:
        if step.restart:
            _add_restart(course, step, step.restart)
        course.sizes.append(step.usage.input)
    return course


def _size_after_a_summary(recording: Recording, window: int) -> float:
    """Return what a summary leaves: as much as the session's own did, or else a typical amount."""
    for step in recording.steps:
        if step.restart and step.restart.summaries:
            return max(step.usage.input - step.growth, recording.gauge.fixed)
    return recording.gauge.fixed + min(_LEFT_BY_A_SUMMARY, _MOST_LEFT_OF_A_WINDOW * window)


def replayed_course(
    recording: Recording, host: Host, ranker: Ranker, windows: Sequence[int], *, sealed: bool
) -> Course:
    """Return what the policy would have done, given the window at each request."""

    def start(fixed: float, window: int) -> Replay:
        gauge = replace(recording.gauge, fixed=fixed)
        return Replay(host, ranker, usable_tokens(window), gauge, recording.empty, sealed=sealed)

    replay = start(recording.gauge.fixed, windows[0])
    after_summary = _size_after_a_summary(recording, windows[0])
    course = Course()
    has_restarted = False
    for number, (step, window) in enumerate(zip(recording.steps, windows, strict=True)):
        replay.set_window(usable_tokens(window))
        if step.restart and replay.is_mostly_unlogged():
            # There is no telling what a pass would have left, so lcc gets no credit.
            _add_restart(course, step, step.restart)
            replay = start(step.usage.input - step.growth, window)
            replay.add(step.blocks, step.growth)
            course.sizes.append(replay.size)
            continue
        replay.add(step.blocks, step.growth)
        has_restarted = has_restarted or step.restart is not None
        if not has_restarted:
            # The user may have rewound to a point before the last pass.
            replay.shrink_to(step.usage.input)
        size = replay.size
        summaries = step.restart.summaries if step.restart else []
        growth = max(step.growth, 0)
        has_passed = number > 0 and replay.fit(
            cache_warm=step.cache_warm,
            turn_ended=step.begins_a_turn,
            is_requested=any(summary.is_requested for summary in summaries),
            margin=(MARGIN_OF_NEW - 1) * growth,
        )
        lacks_room = size > window and not replay.policy.leaves_room(replay.size)
        if lacks_room and replay.policy.leaves_room(after_summary + growth):
            replay = start(after_summary, window)
            replay.add(step.blocks, growth)
            course.changes.append(Change(number, step.blocks, is_readable=False))
            course.summaries.append(Summary(number, size, _USUAL_SUMMARY_SECONDS, step.cache_warm))
        elif has_passed:
            course.changes.append(Change(number, tuple(replay.blocks)))
            course.passes.append(number)
        course.sizes.append(replay.size)
    return course
