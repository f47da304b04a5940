"""The page of an evaluation."""

from __future__ import annotations

from lcc._core.pages.page import Page, Section, Table, plural
from lcc._core.reports.evaluation import Evaluation, Interval


def _ranged(figure: Interval | None) -> str:
    return f"{figure.mean:.1%} [{100 * figure.low:.1f}, {100 * figure.high:.1f}]" if figure else "-"


def evaluation_page(found: Evaluation) -> Page:
    scores = found.providers
    method = (
        "A value or line is needed if the agent wrote it within its next 20 calls and could only "
        "have had it from tool traffic. Brackets are 95% intervals from resampling sessions. "
        f"Not replayed: {found.files_short} short, {found.files_broken} broken, "
        f"{found.files_skipped} other files."
    )
    degraded = f"{plural(found.degraded_cases, 'ranking')} fell back to a local provider."
    kept = [
        (s.provider, f"{s.saved:.1%}", _ranged(s.values_kept), _ranged(s.lines_kept))
        for s in scores
    ]
    areas = [(s.provider, _ranged(s.values_area), _ranged(s.lines_area)) for s in scores]
    looked_up = [
        (
            s.provider,
            f"{s.lookups:,}",
            f"{s.lookups_found / s.lookups:.0%}",
            f"{s.lookup_tokens_median:,}",
        )
        for s in scores
        if s.lookups
    ]
    sections = [
        Section(paragraphs=(method, *[degraded] * bool(found.degraded_cases))),
        Section(
            "At the target",
            table=Table(("Provider", "Saved", "Values kept", "Lines kept"), [*kept]),
        ),
        Section(
            "Area under the curve, 0 to 60% of candidate tokens dropped",
            table=Table(("Provider", "Values", "Lines"), [*areas]),
        ),
        Section(
            "Needed content that left: one search and one recall",
            ("The query is the first half of what is needed; the recall is around the best hit.",),
            Table(("Provider", "Tried", "Returned", "Median tokens"), [*looked_up]),
        ),
    ]
    if duel := found.summaries:
        bias = (
            f"At {plural(duel.points, 'point')} where the client summarised. This favours the "
            "summary: the agent's later actions followed it, so what it dropped was rarely used."
        )
        rows: list[tuple[str, ...]] = [
            ("built-in summary", f"{duel.summary_size:.1%}", f"{duel.summary_values_kept:.1%}"),
            ("lcc", f"{duel.pass_size:.1%}", f"{duel.pass_values_kept:.1%}"),
        ]
        sections.append(
            Section(
                "Against the built-in summary",
                (bias,),
                Table(("Method", "Size left", "Values kept"), rows),
            )
        )
    return Page(f"{plural(found.cases, 'cut')} in {plural(found.sessions, 'session')}", sections)
