"""The typed result of `lcc measure-session`. No field may hold text taken from an input."""

from __future__ import annotations

from dataclasses import dataclass

SCHEMA = "lcc-measurement/1"


@dataclass(frozen=True)
class ModeResult:
    """One provider, in one mode. For a single session, the quantiles all equal its reduction."""

    mode: str
    sessions: int
    failures: int
    tokens_before: int
    tokens_after: int
    reduction_q1: float
    reduction_median: float
    reduction_q3: float
    reduction_p90: float
    share_worth_it: float
    messages_kept: int
    messages_lost: int
    payback_requests_median: int | None
    milliseconds: int
    histogram: tuple[int, ...]
    """How many sessions saved 0-5%, 5-10% and so on."""
    is_default: bool = False
    """A pass uses it under the user's settings, unless these choose a remote provider."""
    most_median: float | None = None
    """About the reduction if it took all that it offers, whatever the target."""


@dataclass(frozen=True)
class InputMap:
    """Where billed input went. `recorded` is from the logs; `estimated` divides it up."""

    responses: int
    recorded: dict[str, int]
    price_shares: dict[str, float]
    estimated: dict[str, float]


@dataclass(frozen=True)
class Outcome:
    """What whole sessions came to: as they happened, or in a replay."""

    keep_share: float | None
    """The replay's setting, or `None` for what happened."""
    summaries: int
    passes: int
    waiting_seconds: int
    """For the summaries."""
    bill_ratio: float
    """To the bill of what happened."""
    dollars: float | None
    """At list prices, for the sessions whose models all have one."""
    values_kept: float | None
    """The share of the needed values that the context held. `None` if too few were needed."""
    lines_kept: float | None


@dataclass(frozen=True)
class Point:
    """One request, with its size in the model's tokens."""

    request: int
    """Its number, from 0."""
    seconds: int
    """Of work since the first request. Long pauses are cut short."""
    recorded: int
    replayed: int


@dataclass(frozen=True)
class Timeline:
    """The size of one session's context over time."""

    window: int
    points: tuple[Point, ...]
    summaries: tuple[int, ...]
    """The requests before which the client really summarised."""
    passes: tuple[int, ...]
    """The requests before which the replay made a pass."""


@dataclass(frozen=True)
class Comparison:
    """Whole sessions under the window's policy, beside what really happened."""

    would_help: bool
    """The replay has fewer summaries, or as many and a clearly lower bill."""
    sessions: int
    """Those that record their usage, and so could be replayed."""
    sessions_helped: int
    sessions_with_a_pass: int
    sessions_priced: int
    sessions_with_window_assumed: int
    requests: int
    values_needed: int
    lines_needed: int
    untimed_summaries: int
    unreadable_summaries: int
    model_error: float
    """By what share the bill's model, with no pass, exceeds the recorded bill."""
    recorded: Outcome
    replayed: Outcome
    other_settings: tuple[Outcome, ...]
    timeline: Timeline
    """That of the longest session with a pass, or else of the longest."""


@dataclass(frozen=True)
class Measurement:
    schema: str
    sessions: int
    formats: dict[str, int]
    files_skipped: int
    files_broken: int
    messages: int
    tool_calls: int
    tokens_before: int
    token_count_method: str
    sessions_with_history_left_out: int
    records_left_out: int
    target: str
    min_reduction: float
    modes: tuple[ModeResult, ...]
    input_map: InputMap | None
    verdict: Comparison | None = None
    sessions_without_usage: int = 0
    replays_failed: int = 0
    sessions_compacted_by_hand: int = 0
    """Those with a pass in the replay, whose client lets lcc make one only between runs."""
