"""The sizes of one session's requests over time, with few enough points for a chart."""

from __future__ import annotations

import math
from itertools import accumulate
from typing import TYPE_CHECKING

from lcc._core.reports.measurement import Point, Timeline

if TYPE_CHECKING:
    from lcc._analysis.verdict.course import Course
    from lcc._analysis.verdict.recording import Recording

_EVEN_POINTS = 150
_LONGEST_PAUSE_SECONDS = 300
"""A longer pause is drawn as this long, or a night's would leave no room for the work."""


def timeline_of(recording: Recording, recorded: Course, replayed: Course, window: int) -> Timeline:
    """Return evenly spread requests, the largest, and those around each summary and pass."""
    count = len(recording.steps)
    chosen = {*range(0, count, math.ceil(count / _EVEN_POINTS)), count - 1}
    chosen.add(recorded.sizes.index(max(recorded.sizes)))
    for change in (*recorded.changes, *replayed.changes):
        chosen.update((change.request - 1, change.request))
    pauses = [min(step.pause, _LONGEST_PAUSE_SECONDS) for step in recording.steps]
    seconds = list(accumulate(pauses))
    points = []
    for number in sorted(chosen):
        sizes = round(recorded.sizes[number]), round(replayed.sizes[number])
        points.append(Point(number, round(seconds[number]), *sizes))
    return Timeline(
        window=window,
        points=tuple(points),
        summaries=tuple(summary.request for summary in recorded.summaries),
        passes=tuple(replayed.passes),
    )
