"""A session as its log records it: request after request, across its compactions."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import pairwise
from typing import TYPE_CHECKING

from lcc._core.llms import ONE_HOUR, model_named
from lcc._core.model import renumbered
from lcc._core.stubs import digest_of
from lcc._pass.gauge import Gauge
from lcc._pass.policy import USUAL_WINDOW

if TYPE_CHECKING:
    from lcc._core.model import Block, Compaction, Stretch, Transcript, Usage
    from lcc._plugins.settings import Settings

RequestKey = tuple[str, str, int, int]

_LARGE_WINDOW = 365_000
"""Where a client compacts a window of a million tokens."""
_LARGE_WINDOWS_FROM = (4, 7)
_MOST_IN_USUAL_WINDOW = 175_000
_NEAR = 0.05
"""A read that is within this share of an earlier request's size is taken for that request."""


@dataclass(frozen=True)
class Restart:
    """What stood between two requests, where the second does not continue the first."""

    compactions: tuple[Compaction, ...]
    left: Sequence[Block]
    """All that the second request held."""
    is_readable: bool
    """Whether the log has the text of all that was left. A summary may be encrypted."""
    cache_warm: bool
    """Whether the prompt cache still lived when the compaction began."""

    @property
    def summaries(self) -> list[Compaction]:
        return [compaction for compaction in self.compactions if compaction.is_summary]


@dataclass(frozen=True)
class Step:
    """One request."""

    blocks: tuple[Block, ...]
    """What was said since the request before, apart from what a compaction wrote."""
    usage: Usage
    growth: float
    """The tokens that the request adds, which after a compaction are an estimate."""
    pause: float
    """The seconds since the request before, apart from those of a compaction."""
    cache_warm: bool
    """Whether the prompt cache should still have lived, by the clock."""
    reused: int | None
    """Which earlier request the prompt cache held, if it held more than the session's opening."""
    window: int
    """The size at which the client compacts, or 0 if the log does not show it."""
    restart: Restart | None = None

    @property
    def begins_a_turn(self) -> bool:
        """Whether it ends with a prompt, and not one that the user typed while a call ran."""
        has_prompt = False
        for block in reversed(self.blocks):
            if block.kind == "output":
                return False
            if block.role == "assistant":
                break
            has_prompt = has_prompt or (block.kind == "message" and block.role == "user")
        return has_prompt


@dataclass
class Recording:
    empty: Transcript
    """The session's model, folder and the like, with no blocks."""
    gauge: Gauge
    steps: list[Step] = field(default_factory=list)
    asides: list[Usage] = field(default_factory=list)
    """Requests that were billed, and that held another context."""

    def likely_window(self) -> int:
        """Return the window to assume where the log does not show one."""
        largest = max(step.usage.input for step in self.steps)
        for earlier, step in pairwise(self.steps):
            summaries = step.restart.summaries if step.restart else []
            if any(not summary.is_requested for summary in summaries):
                return max(largest, round(earlier.usage.input + step.growth))
        model = model_named(self.empty.model)
        is_large = model.is_claude and model.version >= _LARGE_WINDOWS_FROM
        if largest <= _MOST_IN_USUAL_WINDOW and not is_large:
            return USUAL_WINDOW
        return max(_LARGE_WINDOW, largest)


def _seconds_between(start: str, end: str) -> float:
    """Return the seconds from one time to the other, or 0 if either is unknown."""
    try:
        return max((datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds(), 0)
    except (ValueError, TypeError):
        return 0


def _outlives(usage: Usage, pause: float) -> bool:
    """Whether what a request cached is still there after a pause.

    An unknown lifetime is taken to be long, since a pass that wrongly counts on its end is costly.
    """
    return pause < (usage.cache_seconds or ONE_HOUR)


class _Prefixes:
    """The earlier requests with which a request may begin, from the shortest to the longest."""

    def __init__(self, opening: int) -> None:
        self._opening = opening
        self._sizes: list[int] = []
        self._numbers: list[int] = []

    def find_and_add(self, usage: Usage, number: int) -> int | None:
        """Return the request whose size is nearest to what this one read from the cache.

        It is `None` if that was rather a part of the opening: the system prompt, say.
        """
        fitting = bisect_right(self._sizes, usage.input)
        del self._sizes[fitting:], self._numbers[fitting:]
        nearest = None
        distance = max(usage.cache_read - self._opening, 0) + _NEAR * usage.cache_read
        place = bisect_left(self._sizes, usage.cache_read)
        for index in range(max(place - 1, 0), min(place + 1, len(self._sizes))):
            if abs(self._sizes[index] - usage.cache_read) <= distance:
                distance = abs(self._sizes[index] - usage.cache_read)
                nearest = self._numbers[index]
        self._sizes.append(usage.input)
        self._numbers.append(number)
        return nearest


class _Recorder:
    """Turns the stretches of one session into steps."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._new_blocks: list[Block] = []
        self._prompts: set[str] = set()
        self._compactions: list[Compaction] = []
        self._parts_before = 1  # notes take the part 0
        self._prefixes = _Prefixes(0)

    def add(self, stretch: Stretch, window: int) -> None:
        blocks = stretch.transcript.blocks
        requests = [usage for usage in stretch.usage if usage.input and not usage.aside]
        self._recording.asides += [usage for usage in stretch.usage if usage.aside]
        if not (requests or self._recording.steps):
            return  # history that another session paid for

        position = 0
        if self._recording.steps:
            self._compactions.append(stretch.compaction)
            position = requests[0].position if requests else len(blocks)
            self._take(filter(self._is_new_prompt, blocks[stretch.summarised : position]))
        for usage in requests:
            self._take(blocks[position : usage.position])
            position = max(position, usage.position)
            self._add_step(usage, stretch, window)
        self._take(blocks[position:])
        self._parts_before += max([block.part for block in blocks], default=0) + 1

    def _is_new_prompt(self, block: Block) -> bool:
        return block.kind == "message" and block.role == "user" and block.text not in self._prompts

    def _take(self, blocks: Iterable[Block]) -> None:
        for block in blocks:
            self._new_blocks.append(renumbered(block, block.id, self._parts_before + block.part))
            if block.kind == "message" and block.role == "user":
                self._prompts.add(block.text)

    def _add_step(self, usage: Usage, stretch: Stretch, window: int) -> None:
        steps = self._recording.steps
        blocks = tuple(self._new_blocks)
        self._new_blocks = []
        if not steps or self._compactions:
            opening = steps[0].usage.input if steps else usage.input
            self._prefixes = _Prefixes(min(opening, usage.input))
        reused = self._prefixes.find_and_add(usage, len(steps))
        gauge = self._recording.gauge
        if not steps:
            steps.append(Step(blocks, usage, usage.input, 0, True, reused, window))
            return

        last = steps[-1].usage
        pause = _seconds_between(last.time, usage.time)
        if not self._compactions:
            growth: float = usage.input - last.input
            steps.append(Step(blocks, usage, growth, pause, _outlives(last, pause), reused, window))
            return

        pause = max(pause - sum(compaction.seconds for compaction in self._compactions), 0)
        first = self._compactions[0]
        pause_before = pause
        if first.time:
            pause_before = _seconds_between(last.time, first.time) - first.seconds
        restart = Restart(
            tuple(self._compactions),
            left=stretch.transcript.blocks[: usage.position],
            is_readable=stretch.summarised > 0 or not stretch.compaction.is_summary,
            cache_warm=_outlives(last, pause_before),
        )
        self._compactions = []
        # The log cannot say whether the cache would have held the old context, so the clock does.
        cache_warm = _outlives(last, pause)
        reused = len(steps) - 1 if cache_warm else None
        growth = gauge.ratio * gauge.estimate(blocks)
        steps.append(Step(blocks, usage, growth, pause, cache_warm, reused, window, restart))


def _windows(stretches: Sequence[Stretch]) -> list[int]:
    """Return each stretch's window. A log may show it only by the summary that ends the stretch."""
    windows = []
    later = 0
    for stretch in reversed(stretches):
        later = stretch.transcript.window or later
        windows.append(later)
    return windows[::-1]


def _fixed_tokens(recording: Recording) -> float:
    """Return the size of the system prompt and the tools, which most logs do not show.

    The first request may also hold history that the log lacks, so each summary gives a bound too.
    """
    gauge = recording.gauge
    first = recording.steps[0]
    fixed = first.usage.input - gauge.ratio * gauge.estimate(first.blocks)
    for step in recording.steps:
        if step.restart:
            fixed = min(fixed, step.usage.input)
    return max(fixed, 0)


def without_pictures(stretch: Stretch) -> Stretch:
    """Return a stretch with a digest for each picture's bytes, so that many fit in memory."""
    blocks = list(stretch.transcript.blocks)
    for block in stretch.transcript.blocks:
        if block.image:
            image = replace(block.image, data=digest_of(block.image.data).encode())
            blocks[block.id] = replace(block, image=image)
    return replace(stretch, transcript=replace(stretch.transcript, blocks=tuple(blocks)))


def billed_requests(stretches: Iterable[Stretch]) -> frozenset[RequestKey]:
    """Return the keys of the requests that have a time, by which one knows them in a fork."""
    keys: set[RequestKey] = set()
    for stretch in stretches:
        keys.update(_key_of(usage) for usage in stretch.usage if usage.time)
    return frozenset(keys)


def without_requests(stretch: Stretch, keys: Collection[RequestKey]) -> Stretch:
    """Return a stretch without the usage of these requests. Its history stays."""
    own = [usage for usage in stretch.usage if _key_of(usage) not in keys]
    return replace(stretch, usage=tuple(own))


def _key_of(usage: Usage) -> RequestKey:
    return usage.time, usage.model, usage.input, usage.output


def record(stretches: Sequence[Stretch], settings: Settings) -> Recording:
    """Return the requests of a session's history. There are none if the log has no usage."""
    last = stretches[-1].transcript
    models = [stretch.transcript.model for stretch in reversed(stretches)]
    model = next(filter(None, models), "")
    recording = Recording(
        replace(last, blocks=(), model=model), Gauge.of_model(model, settings.model)
    )
    recorder = _Recorder(recording)
    for stretch, window in zip(stretches, _windows(stretches), strict=True):
        recorder.add(stretch, window)
    if recording.steps:
        fixed = _fixed_tokens(recording)
        recording.gauge = replace(recording.gauge, fixed=fixed)
        first = recording.steps[0]
        recording.steps[0] = replace(first, growth=first.usage.input - fixed)
    return recording
