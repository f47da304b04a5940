"""The typed result of `lcc eval`. It holds counts only."""

from __future__ import annotations

from dataclasses import dataclass

SCHEMA = "lcc-evaluation/1"


@dataclass(frozen=True)
class Interval:
    """A mean over sessions, and the middle 95% of that mean when sessions are resampled."""

    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class CurvePoint:
    dropped: float
    """The share of candidate tokens asked for."""
    saved: float
    values: float | None
    lines: float | None


@dataclass(frozen=True)
class ProviderScore:
    provider: str
    saved: float
    values_kept: Interval | None
    lines_kept: Interval | None
    values_area: Interval | None
    lines_area: Interval | None
    curve: tuple[CurvePoint, ...]
    lookups: int
    lookups_found: int
    lookup_tokens_median: int


@dataclass(frozen=True)
class SummaryComparison:
    """Means over the points where a log holds the client's own summary."""

    points: int
    summary_size: float
    summary_values_kept: float
    pass_size: float
    pass_values_kept: float


@dataclass(frozen=True)
class CallSearches:
    """Searches for a call by its command, its pattern or its file's name."""

    tried: int = 0
    found: int = 0
    """How often the first three results had its output, or that of the same call made again."""
    found_itself: int = 0


@dataclass(frozen=True)
class Evaluation:
    schema: str
    sessions: int
    cases: int
    files_short: int
    files_skipped: int
    files_broken: int
    degraded_cases: int
    providers: tuple[ProviderScore, ...]
    summaries: SummaryComparison | None
    call_searches: CallSearches | None = None
