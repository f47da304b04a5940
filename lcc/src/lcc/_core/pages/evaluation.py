"""The page of an evaluation."""

from __future__ import annotations

from lcc._core.pages.page import Page, Section, Table, plural
from lcc._core.reports.evaluation import (
    CallSearches,
    Evaluation,
    Interval,
    ProviderScore,
    SummaryComparison,
)


def evaluation_page(evaluation: Evaluation) -> Page:
    sections = [
        _method_section(evaluation),
        _target_section(evaluation.providers),
        _area_section(evaluation.providers),
        _lookup_section(evaluation.providers),
    ]
    if evaluation.call_searches:
        sections.append(_call_section(evaluation.call_searches))
    if evaluation.summaries:
        sections.append(_summary_section(evaluation.summaries))
    title = f"{plural(evaluation.cases, 'cut')} in {plural(evaluation.sessions, 'session')}"
    return Page(title, sections)


def _format_interval(interval: Interval | None) -> str:
    if interval is None:
        return "-"
    return f"{interval.mean:.1%} [{100 * interval.low:.1f}, {100 * interval.high:.1f}]"


def _method_section(evaluation: Evaluation) -> Section:
    paragraphs = [
        "A value or line is needed if the agent wrote it within its next 20 calls and could only "
        "have had it from tool traffic. Brackets are 95% intervals from resampling sessions. "
        f"Not replayed: {evaluation.files_short} short, {evaluation.files_broken} broken, "
        f"{evaluation.files_skipped} other files."
    ]
    if evaluation.degraded_cases:
        rankings = plural(evaluation.degraded_cases, "ranking")
        paragraphs.append(f"{rankings} fell back to a local provider.")
    return Section(paragraphs=tuple(paragraphs))


def _target_section(scores: tuple[ProviderScore, ...]) -> Section:
    table = Table(("Provider", "Saved", "Values kept", "Lines kept"), [])
    for score in scores:
        values = _format_interval(score.values_kept)
        lines = _format_interval(score.lines_kept)
        table.rows.append((score.provider, f"{score.saved:.1%}", values, lines))
    return Section("At the target", table=table)


def _area_section(scores: tuple[ProviderScore, ...]) -> Section:
    table = Table(("Provider", "Values", "Lines"), [])
    for score in scores:
        values = _format_interval(score.values_area)
        lines = _format_interval(score.lines_area)
        table.rows.append((score.provider, values, lines))
    return Section("Area under the curve, 0 to 60% of candidate tokens dropped", table=table)


def _lookup_section(scores: tuple[ProviderScore, ...]) -> Section:
    table = Table(("Provider", "Tried", "Returned", "Median tokens"), [])
    for score in scores:
        if not score.lookups:
            continue
        tried = f"{score.lookups:,}"
        returned = f"{score.lookups_found / score.lookups:.0%}"
        table.rows.append((score.provider, tried, returned, f"{score.lookup_tokens_median:,}"))
    method = "The query is the first half of what is needed; the recall is around the best hit."
    return Section("Needed content that left: one search and one recall", (method,), table)


def _call_section(searches: CallSearches) -> Section:
    sentence = (
        f"Of {searches.tried:,} searches for a call's command, pattern or file name, "
        f"{searches.found_itself / searches.tried:.0%} had its output among the first three, and "
        f"{searches.found / searches.tried:.0%} had that or the output of the same call made again."
    )
    return Section("Finding a call again", (sentence,))


def _summary_section(comparison: SummaryComparison) -> Section:
    bias = (
        f"At {plural(comparison.points, 'point')} where the client summarised. This favours the "
        "summary: the agent's later actions followed it, so what it dropped was rarely used."
    )
    summary_row = (
        "built-in summary",
        f"{comparison.summary_size:.1%}",
        f"{comparison.summary_values_kept:.1%}",
    )
    pass_row = ("lcc", f"{comparison.pass_size:.1%}", f"{comparison.pass_values_kept:.1%}")
    table = Table(("Method", "Size left", "Values kept"), [summary_row, pass_row])
    return Section("Against the built-in summary", (bias,), table)
