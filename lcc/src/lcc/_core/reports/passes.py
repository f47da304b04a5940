"""The typed report of a pass. Its JSON form is these fields, by these names."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

SCHEMA = "lcc-pass-report/1"


@dataclass(slots=True)
class Run:
    """Lines of a trimmed block, numbered as `recall --lines` takes them."""

    first: int
    last: int
    removed: bool
    reason: str


@dataclass(slots=True)
class Decision:
    block: int
    kind: str
    role: str
    tool: str
    target: str
    action: Literal["kept", "trimmed", "removed", "folded"]
    reason: str
    protected: bool
    bytes: int
    tokens_before: int
    tokens_after: int
    id: str = ""
    runs: tuple[Run, ...] = ()
    note: str = ""
    """For a folded block, the id of its note. The note's tokens count for its first block."""


@dataclass(slots=True)
class Traffic:
    """What a provider sent, and where."""

    destination: str
    requests: int
    bytes: int
    withheld: tuple[str, ...] = ()
    """In a dry run, the bodies that would have been sent."""


@dataclass(slots=True)
class PassReport:
    schema: str
    format: str
    session: str
    """The id of the session that holds the stubs."""
    source: str
    output: str
    resume: str
    stash: str
    dry_run: bool
    applied: bool
    """Whether the blobs were stored and the result given out."""
    provider_requested: str
    provider: str
    mode: str
    verdict: str
    semantic_guarantee: str
    degraded: bool
    degradation_reason: str
    target: str
    target_met: bool
    tokens_before: int
    tokens_after: int
    token_count_method: Literal["exact", "approximate"]
    approximate_because: str
    reduction: float
    min_reduction: float
    worth_it: bool
    payback_requests: int | None
    """Requests after which the smaller context has paid for the lost prompt cache."""
    messages: int
    messages_kept: int
    tool_calls: int
    thinking_removed: int
    thinking_policy: str
    records_left_out: int
    structural_check: Literal["PASS"]
    network: Traffic | None
    notices: tuple[str, ...]
    decisions: tuple[Decision, ...]
    checkpoint: bool = False
    """Whether the result is appended to the session's own file."""
    model: str = ""
    cache_read_price: float = 0.1
    cache_write_price: float = 1.25
    remarks_kept: int = 0
    """Thinking blocks that were remarks to the user, and are now assistant text."""
    reasoning_dropped: int = 0
    """Reasoning items that stay in the request, and that the API will ignore."""
    remaining: dict[str, int] = field(default_factory=dict)
    """`tokens_after`, by the reason for which they stay, largest first."""
    uncounted: dict[str, int] = field(default_factory=dict)
    """How many blocks there are of each kind whose true size lcc cannot know."""
    calls_folded: int = 0
