"""When a window makes its passes. The replay of a logged session keeps the same pace."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lcc._pass.policy import Policy

MARGIN_OF_NEW = 1.25
"""What the API has not counted yet may be this much larger than its estimate."""
_MARGIN_OF_WINDOW = 0.005


def usable_tokens(window: int) -> float:
    """Return the size at which a window of so many tokens counts as full."""
    return window * (1 - _MARGIN_OF_WINDOW)


@dataclass
class Pace:
    """A policy, with what it needs to know of one conversation's earlier tries."""

    policy: Policy
    floor: float | None = None
    """What the last pass left, or would have left."""
    size_at_last_try: float = 0
    requests: int = 0
    """How many were made since the last pass."""

    def is_due(self, size: float, fixed: float, *, cache_warm: bool, turn_ended: bool) -> bool:
        """Whether to try a pass before the next request. `fixed` is the system prompt's size."""
        return self.policy.is_due(
            size,
            self.floor or self.policy.first_floor(fixed),
            cache_warm=cache_warm,
            turn_ended=turn_ended,
            requests=self.requests + 1,
            size_at_last_try=self.size_at_last_try,
        )

    def note_try(self, size: float, after: float) -> None:
        self.floor = after
        self.size_at_last_try = size

    def note_pass(self, after: float) -> None:
        self.size_at_last_try = after
        self.requests = 0
