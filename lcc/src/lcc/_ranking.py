"""What a provider is asked, and what it answers."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from lcc._connection import Connection
    from lcc._contracts import PluginSettings
    from lcc._model import Block, Lines, Transcript


@dataclass(frozen=True, slots=True)
class Request:
    transcript: Transcript
    candidates: tuple[Block, ...]
    """The blocks that may go, oldest first. All others are protected."""
    goal: str = ""
    """What the user gave as the goal; otherwise the latest prompts."""
    settings: PluginSettings = field(default_factory=dict)
    connection: Connection | None = None
    """The way to its endpoint, for a provider that declared one."""
    max_tokens: int = 0
    """The ceiling, if the user set one. What is not proposed stays even above it."""
    sealed: bool = False
    """A model supplied the input, so nothing that it says may make the provider open a file."""


class Proposal(NamedTuple):
    block: int
    reason: str
    """Why it may go, in words that `lcc explain` shows."""
    lines: Lines | None = None
    """`None` proposes the whole block. Inputs and images only go whole."""


@dataclass(frozen=True, slots=True)
class Ranking:
    proposals: Iterable[Proposal]
    """Least needed first. The host stops at the target; what is not proposed stays."""
    notices: tuple[str, ...] = ()
    degraded: str = ""
    """Why some candidates could not be judged. The host ranks those locally."""
    spare_last: bool = False
    """Its last proposals are likely to be needed, so some stay if the target is out of reach."""
