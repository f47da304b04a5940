"""The geometry of the chart of context size over time. It is 744 by 300 units."""

from __future__ import annotations

import math
from typing import NamedTuple

from lcc.plugin import Measurement

_LEFT = 44
_RIGHT = 730
_TOP = 72
_BOTTOM = 258
_MOST_SIZE_TICKS = 6
_MOST_TIME_TICKS = 8
_MINUTES_SHOWN_UP_TO = 180
_FARTHEST_WINDOW = 2
"""A window of over so many times the largest request is not drawn."""

Place = tuple[float, float]


class Tick(NamedTuple):
    place: float
    label: str


class Chart(NamedTuple):
    title: str
    recorded_name: str
    replayed_name: str
    recorded: list[Place]
    replayed: list[Place]
    summaries: list[Place]
    passes: list[Place]
    window: float | None
    size_ticks: list[Tick]
    time_ticks: list[Tick]
    time_name: str
    left: float = _LEFT
    right: float = _RIGHT
    bottom: float = _BOTTOM


def _round_numbers(end: float, most: int) -> list[int]:
    """Return whole numbers from 0 up to `end`, in steps of 1, 2 or 5 times a power of ten."""
    least_step = max(end / most, 1)
    power = 10 ** math.floor(math.log10(least_step))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least_step)
    return list(range(0, math.floor(end) + 1, step))


def _times(requests: list[int], seconds: list[int]) -> tuple[list[float], str]:
    """Return the place of each request on the time axis, and the name of that axis."""
    if seconds[-1] < 60:
        return list(map(float, requests)), "requests"
    if seconds[-1] <= 60 * _MINUTES_SHOWN_UP_TO:
        return [each / 60 for each in seconds], "minutes of work, without long pauses"
    return [each / 3600 for each in seconds], "hours of work, without long pauses"


def _size_label(tokens: int) -> str:
    return f"{tokens / 1000:,g}k" if tokens >= 1000 else str(tokens)


def _count(count: int, one: str, many: str) -> str:
    return f"1 {one}" if count == 1 else f"{count:,} {many}"


def _before(places: dict[int, Place], request: int) -> Place:
    """Return the point at a request's time, and at the size of the request before it."""
    return places[request][0], places[request - 1][1]


def _line(places: dict[int, Place], drops: tuple[int, ...]) -> list[Place]:
    """Return the corners of a line, which falls straight down at each of these requests."""
    corners = []
    for request, place in places.items():
        if request in drops:
            corners.append(_before(places, request))
        corners.append(place)
    return corners


def chart_of(measurement: Measurement) -> Chart:
    """Lay out the timeline of a measurement that has a verdict."""
    assert measurement.verdict
    timeline = measurement.verdict.timeline
    points = timeline.points
    times, time_name = _times([p.request for p in points], [p.seconds for p in points])
    last_time = times[-1] or 1
    largest = max(max(point.recorded, point.replayed, 1) for point in points)
    # A window that equals the largest request is only known to be at least that.
    is_known = timeline.window != max(point.recorded for point in points)
    shows_window = is_known and timeline.window <= _FARTHEST_WINDOW * largest
    if shows_window:
        largest = max(largest, timeline.window)

    def x_of(time: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * time / last_time, 1)

    def y_of(tokens: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * tokens / largest, 1)

    recorded = {}
    replayed = {}
    for point, time in zip(points, times, strict=True):
        recorded[point.request] = (x_of(time), y_of(point.recorded))
        replayed[point.request] = (x_of(time), y_of(point.replayed))
    title = "Tokens in the context"
    if measurement.verdict.sessions > 1:
        title += ", in one long session"
    summaries = _count(len(timeline.summaries), "summary", "summaries")
    sizes = _round_numbers(largest, _MOST_SIZE_TICKS)
    round_times = _round_numbers(last_time, _MOST_TIME_TICKS)
    return Chart(
        title,
        recorded_name=f"as it happened: {summaries}",
        replayed_name=f"with lcc, modelled: {_count(len(timeline.passes), 'pass', 'passes')}",
        recorded=_line(recorded, timeline.summaries),
        replayed=_line(replayed, timeline.passes),
        summaries=[_before(recorded, request) for request in timeline.summaries],
        passes=[_before(replayed, request) for request in timeline.passes],
        window=y_of(timeline.window) if shows_window else None,
        size_ticks=[Tick(y_of(tokens), _size_label(tokens)) for tokens in sizes],
        time_ticks=[Tick(x_of(time), f"{time:,}") for time in round_times],
        time_name=time_name,
    )
