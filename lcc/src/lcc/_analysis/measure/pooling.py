"""Add up what was measured of each input."""

from __future__ import annotations

from collections import Counter
from statistics import median, quantiles
from typing import TYPE_CHECKING

from lcc._analysis.input_map import Tally, input_map
from lcc._analysis.inputs import InputState
from lcc._analysis.measure.modes import TimedPass
from lcc._analysis.measure.session import Measured
from lcc._analysis.verdict.compare import pool_comparisons
from lcc._core.errors import InputError
from lcc._core.reports.measurement import SCHEMA, Measurement, ModeResult

if TYPE_CHECKING:
    from lcc._plugins.host import Host

_HISTOGRAM_BINS = 20


def _percentiles(reductions: list[float]) -> dict[int, float]:
    """Return every fifth percentile, from the 5th to the 95th."""
    if len(reductions) < 2:  # `quantiles` needs two
        reductions = (reductions or [0.0]) * 2
    twentieths = quantiles(reductions, n=20, method="inclusive")
    return {5 * number: round(value, 4) for number, value in enumerate(twentieths, 1)}


def _histogram(reductions: list[float]) -> tuple[int, ...]:
    counts = [0] * _HISTOGRAM_BINS
    for reduction in reductions:
        index = int(max(reduction, 0) * _HISTOGRAM_BINS)
        counts[min(index, _HISTOGRAM_BINS - 1)] += 1
    return tuple(counts)


def _mode_result(name: str, passes: list[TimedPass | None]) -> ModeResult:
    """Pool the passes that one provider made in one mode."""
    figures = []
    reductions = []
    paybacks = []
    most = []
    seconds = 0.0
    is_default = False
    for timed in filter(None, passes):
        most.append(timed.most)
        is_default = is_default or timed.is_default
        figures.append(timed.figures)
        reductions.append(timed.figures.reduction)
        if timed.figures.payback_requests is not None:
            paybacks.append(timed.figures.payback_requests)
        seconds += timed.seconds
    percentiles = _percentiles(reductions)
    worth_it = sum(each.worth_it for each in figures)
    return ModeResult(
        mode=name,
        sessions=len(figures),
        failures=len(passes) - len(figures),
        tokens_before=sum(each.tokens_before for each in figures),
        tokens_after=sum(each.tokens_after for each in figures),
        reduction_q1=percentiles[25],
        reduction_median=percentiles[50],
        reduction_q3=percentiles[75],
        reduction_p90=percentiles[90],
        share_worth_it=round(worth_it / len(figures), 4) if figures else 0.0,
        messages_kept=sum(each.messages_kept for each in figures),
        messages_lost=sum(each.messages - each.messages_kept for each in figures),
        payback_requests_median=round(median(paybacks)) if paybacks else None,
        milliseconds=round(1000 * seconds),
        histogram=_histogram(reductions),
        is_default=is_default,
        most_median=round(median(most), 4) if most else None,
    )


def pool(host: Host, results: list[Measured], with_map: bool) -> Measurement:
    """Pool the inputs on which at least one provider worked."""
    states = Counter(result.state for result in results)
    measured = []
    first_passes = []
    passes_by_mode: dict[str, list[TimedPass | None]] = {}
    billed = Tally()
    comparisons = []
    for result in results:
        first_pass = result.any_pass()
        if first_pass is None:
            continue
        measured.append(result)
        first_passes.append(first_pass)
        billed.add(result.billed)
        if result.comparison:
            comparisons.append(result.comparison)
        for name, timed in result.passes.items():
            passes_by_mode.setdefault(name, []).append(timed)
    if not measured:
        raise InputError(
            f"measured nothing: {states[InputState.SKIPPED]} files are not sessions, "
            f"{states[InputState.BROKEN]} are broken, and for {states[InputState.DONE]} "
            "no local provider worked (see `lcc plugins`)"
        )

    modes = [_mode_result(name, passes) for name, passes in passes_by_mode.items()]
    records_left_out = [result.records_left_out for result in measured if result.records_left_out]
    return Measurement(
        schema=SCHEMA,
        sessions=len(measured),
        formats=dict(Counter(result.format for result in measured)),
        files_skipped=states[InputState.SKIPPED],
        files_broken=len(results) - len(measured) - states[InputState.SKIPPED],
        messages=sum(timed.figures.messages for timed in first_passes),
        tool_calls=sum(result.tool_calls for result in measured),
        tokens_before=sum(timed.figures.tokens_before for timed in first_passes),
        token_count_method="approximate" if measured[0].is_approximate else "exact",
        sessions_with_history_left_out=len(records_left_out),
        records_left_out=sum(records_left_out),
        target=first_passes[0].target,
        min_reduction=host.settings.min_reduction,
        modes=tuple(modes),
        input_map=input_map(billed) if with_map else None,
        verdict=pool_comparisons(comparisons) if comparisons else None,
        sessions_without_usage=sum(result.lacks_usage for result in results),
        sessions_compacted_by_hand=sum(result.is_compacted_by_hand for result in results),
        replays_failed=sum(result.replay_failed for result in results),
    )
