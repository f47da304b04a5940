"""Pool the scores of many sessions into one evaluation. Each session weighs the same."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from statistics import fmean, median

from lcc._analysis.call_searches import pool_call_searches
from lcc._analysis.cases import MIN_PARTS
from lcc._analysis.inputs import InputState
from lcc._analysis.intervals import interval_of, rounded_mean
from lcc._analysis.score import DROPPED, Score, SessionScores, SummaryScore
from lcc._core.errors import InputError
from lcc._core.reports.evaluation import (
    SCHEMA,
    CurvePoint,
    Evaluation,
    Interval,
    ProviderScore,
    SummaryComparison,
)

Figure = Callable[[Score], float | None]
"""Picks one figure from a score. It gives `None` where too little was needed to tell."""


def pool(results: Sequence[SessionScores]) -> Evaluation:
    """Return the evaluation of these sessions, with the best provider first."""
    states = Counter(result.state for result in results)
    scored = []
    summaries = []
    degraded = 0
    call_searches = []
    for result in results:
        if result.scores:
            scored.append(result.scores)
        summaries.extend(result.summaries)
        degraded += result.degraded
        call_searches.append(result.call_searches)
    if not scored:
        raise InputError(
            f"found no session of {MIN_PARTS} or more texts, calls and results to replay "
            f"({states[InputState.SHORT]} too short, {states[InputState.BROKEN]} broken, "
            f"{states[InputState.SKIPPED]} others)"
        )

    providers = []
    cases = 0
    for name in scored[0]:
        sessions = [scores[name] for scores in scored]
        providers.append(_provider_score(name, sessions))
        cases = sum(map(len, sessions))  # the same for every provider
    providers.sort(key=_mean_values_area, reverse=True)
    return Evaluation(
        schema=SCHEMA,
        sessions=len(scored),
        cases=cases,
        files_short=states[InputState.SHORT],
        files_skipped=states[InputState.SKIPPED],
        files_broken=states[InputState.BROKEN],
        degraded_cases=degraded,
        providers=tuple(providers),
        summaries=_compare_with_summaries(summaries),
        call_searches=pool_call_searches(call_searches),
    )


def _mean_values_area(score: ProviderScore) -> float:
    return score.values_area.mean if score.values_area else 0


def _provider_score(name: str, sessions: list[list[Score]]) -> ProviderScore:
    lookup_tokens = []
    lookups_found = 0
    for scores in sessions:
        for score in scores:
            for lookup in score.lookups:
                lookup_tokens.append(lookup.tokens)
                if lookup.found:
                    lookups_found += 1
    curve = [_curve_point(sessions, step) for step in range(len(DROPPED))]
    return ProviderScore(
        provider=name,
        saved=_mean(sessions, lambda score: score.at_target.saved) or 0.0,
        values_kept=_interval(sessions, lambda score: score.at_target.values),
        lines_kept=_interval(sessions, lambda score: score.at_target.lines),
        values_area=_interval(sessions, _values_area),
        lines_area=_interval(sessions, _lines_area),
        curve=tuple(curve),
        lookups=len(lookup_tokens),
        lookups_found=lookups_found,
        lookup_tokens_median=round(median(lookup_tokens)) if lookup_tokens else 0,
    )


def _curve_point(sessions: list[list[Score]], step: int) -> CurvePoint:
    return CurvePoint(
        dropped=DROPPED[step],
        saved=_mean(sessions, lambda score: score.curve[step].saved) or 0.0,
        values=_mean(sessions, lambda score: score.curve[step].values),
        lines=_mean(sessions, lambda score: score.curve[step].lines),
    )


def _values_area(score: Score) -> float | None:
    return _area(point.values for point in score.curve)


def _lines_area(score: Score) -> float | None:
    return _area(point.lines for point in score.curve)


def _area(curve: Iterable[float | None]) -> float | None:
    """Return the area under a curve of width 1, by the trapezoid rule."""
    heights = _known(curve)
    if not heights:
        return None
    return fmean((left + right) / 2 for left, right in pairwise(heights))


def _known(figures: Iterable[float | None]) -> list[float]:
    return [figure for figure in figures if figure is not None]


def _session_means(sessions: Iterable[list[Score]], figure: Figure) -> list[float]:
    """Return the mean of a figure in each session that has it."""
    means = []
    for scores in sessions:
        figures = _known(map(figure, scores))
        if figures:
            means.append(fmean(figures))
    return means


def _mean(sessions: Iterable[list[Score]], figure: Figure) -> float | None:
    means = _session_means(sessions, figure)
    return rounded_mean(means) if means else None


def _interval(sessions: Iterable[list[Score]], figure: Figure) -> Interval | None:
    """Return a figure's mean over sessions, with a 95% interval from resampling them."""
    means = _session_means(sessions, figure)
    return interval_of(means) if means else None


def _compare_with_summaries(scores: list[SummaryScore]) -> SummaryComparison | None:
    if not scores:
        return None
    summary_sizes = []
    summary_values = []
    pass_sizes = []
    pass_values = []
    for score in scores:
        summary_sizes.append(score.summary_tokens / score.tokens_before)
        summary_values.append(score.summary_values)
        pass_sizes.append(score.pass_tokens / score.tokens_before)
        pass_values.append(score.pass_values)
    return SummaryComparison(
        points=len(scores),
        summary_size=rounded_mean(summary_sizes),
        summary_values_kept=rounded_mean(summary_values),
        pass_size=rounded_mean(pass_sizes),
        pass_values_kept=rounded_mean(pass_values),
    )
