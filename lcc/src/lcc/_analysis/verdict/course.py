"""The course that a session's context took: as recorded, or under the window's policy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from lcc._analysis.replay import Ranker, Replay

if TYPE_CHECKING:
    from lcc._analysis.verdict.recording import Recording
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


def recorded_course(recording: Recording) -> Course:
    """Return what really happened."""
    course = Course()
    for number, step in enumerate(recording.steps):
        restart = step.restart
        if restart:
            course.changes.append(Change(number, restart.left, restart.is_readable))
            size = course.sizes[-1] + step.growth
            for compaction in restart.compactions:
                if compaction.is_summary:
                    seconds = compaction.seconds or _USUAL_SUMMARY_SECONDS
                    course.summaries.append(Summary(number, size, seconds, restart.cache_warm))
                else:
                    course.passes.append(number)
                size = step.usage.input
        course.sizes.append(step.usage.input)
    return course


def replayed_course(
    recording: Recording, host: Host, ranker: Ranker, windows: Sequence[int], *, sealed: bool
) -> Course:
    """Return what the policy would have done, given the window at each request."""
    gauge = recording.gauge
    replay = Replay(host, ranker, windows[0], gauge, recording.empty, sealed=sealed)
    course = Course()
    for number, (step, window) in enumerate(zip(recording.steps, windows, strict=True)):
        if window != replay.policy.tokens:
            replay.policy = replace(replay.policy, tokens=window)
        replay.add(step.blocks, step.growth)
        size = replay.size
        summaries = step.restart.summaries if step.restart else []
        has_passed = number > 0 and replay.fit(
            cache_warm=step.cache_warm,
            turn_ended=step.ends_with_a_prompt,
            is_requested=any(summary.is_requested for summary in summaries),
        )
        if number > 0 and size >= window and not replay.policy.leaves_room(replay.size):
            left = min(_LEFT_BY_A_SUMMARY, _MOST_LEFT_OF_A_WINDOW * window)
            with_summary = replace(gauge, fixed=gauge.fixed + left)
            replay = Replay(host, ranker, window, with_summary, recording.empty, sealed=sealed)
            replay.add(step.blocks, max(step.growth, 0))
            course.changes.append(Change(number, step.blocks, is_readable=False))
            course.summaries.append(Summary(number, size, _USUAL_SUMMARY_SECONDS, step.cache_warm))
        elif has_passed:
            course.changes.append(Change(number, tuple(replay.blocks)))
            course.passes.append(number)
        course.sizes.append(replay.size)
    return course
