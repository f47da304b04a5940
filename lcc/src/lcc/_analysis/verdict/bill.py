"""What a session cost by its log, and what any course of it would cost."""

from __future__ import annotations

from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

from lcc._analysis.verdict.prices import ListPrice, list_price
from lcc._core.llms import model_named

if TYPE_CHECKING:
    from lcc._analysis.verdict.course import Course
    from lcc._analysis.verdict.recording import Recording
    from lcc._core.model import Usage
    from lcc._plugins.settings import Settings

_MILLION = 1_000_000
_NOMINAL_PRICE = ListPrice(3, 15)
"""It weighs a model of unknown price against the others in a ratio, and is never shown."""
_TOKENS_OF_A_SUMMARY = 4500


class _Rates(NamedTuple):
    """Dollars for a token."""

    uncached: float
    write: float
    read: float
    output: float
    is_known: bool


def _cached_after_a_change(recording: Recording) -> float:
    """Return how many tokens the cache still holds after a pass: those of the system prompt."""
    for step in recording.steps:
        if step.restart and step.cache_warm and step.usage.cache_read:
            return step.usage.cache_read
    instructions = takewhile(lambda block: block.role == "system", recording.steps[0].blocks)
    return recording.gauge.tokens(recording.gauge.estimate(instructions))


class Bill:
    """The costs of one session, in dollars."""

    def __init__(self, recording: Recording, settings: Settings) -> None:
        self._steps = recording.steps
        self._settings = settings
        self._known_rates: dict[tuple[str, int], _Rates] = {}
        usages = [step.usage for step in recording.steps] + recording.asides
        self.is_priced = all(self._rates(usage).is_known for usage in usages)
        self.recorded = sum(map(self._recorded_cost, usages))
        """Of all the usage in the log, which lacks the requests that wrote summaries."""
        self._asides = sum(map(self._recorded_cost, recording.asides))
        self._writes_cache = any(step.usage.cache_write for step in self._steps)
        self._opening = self._steps[0].usage.input
        self._cached_after_a_change = min(_cached_after_a_change(recording), self._opening)

    def _rates(self, usage: Usage) -> _Rates:
        key = (usage.model, usage.cache_seconds)
        if key not in self._known_rates:
            name = usage.model if model_named(usage.model).family else self._settings.model
            listed = list_price(name)
            price = listed or _NOMINAL_PRICE
            cache = self._settings.prices(usage.model, usage.cache_seconds)
            uncached = price.input / _MILLION
            self._known_rates[key] = _Rates(
                uncached,
                write=uncached * cache.write,
                read=uncached * cache.read,
                output=price.output / _MILLION,
                is_known=listed is not None,
            )
        return self._known_rates[key]

    def _recorded_cost(self, usage: Usage) -> float:
        rates = self._rates(usage)
        cached = usage.cache_write * rates.write + usage.cache_read * rates.read
        return usage.uncached * rates.uncached + cached + usage.output * rates.output

    def of_requests(self, course: Course) -> float:
        """Return what the log's requests would cost at the sizes of this course.

        The cache holds the same earlier request as it really did, unless the context has changed
        since. Then it holds only the system prompt. All the rest is written to it.
        """
        changed = {change.request for change in course.changes}
        last_change = 0
        cost = self._asides
        for number, (step, size) in enumerate(zip(self._steps, course.sizes, strict=True)):
            if number in changed:
                last_change = number
            cached: float
            if step.reused is None:
                cached = min(step.usage.cache_read, self._opening)
            elif step.reused >= last_change:
                cached = course.sizes[step.reused]
                earlier = self._steps[step.reused].usage
                if step.usage.cache_read > earlier.input + earlier.output / 2:
                    cached += earlier.output  # some APIs cache a response as they write it
            else:
                cached = self._cached_after_a_change
            cached = min(cached, size)
            rates = self._rates(step.usage)
            rate_of_new = rates.write if self._writes_cache else rates.uncached
            cost += cached * rates.read + (size - cached) * rate_of_new
            cost += step.usage.output * rates.output
        return cost

    def of_summaries(self, course: Course) -> float:
        """Return what it costs to read each context once more, and to write its summary."""
        cost = 0.0
        for summary in course.summaries:
            rates = self._rates(self._steps[summary.request - 1].usage)
            cost += summary.size * (rates.read if summary.cache_warm else rates.uncached)
            cost += _TOKENS_OF_A_SUMMARY * rates.output
        return cost
