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


@dataclass(frozen=True)
class InputMap:
    """Where billed input went. `recorded` is from the logs; `estimated` divides it up."""

    responses: int
    recorded: dict[str, int]
    price_shares: dict[str, float]
    estimated: dict[str, float]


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
