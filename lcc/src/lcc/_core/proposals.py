"""What a provider is asked, and what it answers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from lcc._core.connection import Connection
    from lcc._core.contracts import PluginSettings
    from lcc._core.model import Block, Lines, Transcript


NOTE_TOKENS = 20
"""What a note costs. Neighbouring units share one."""
ENTRY_TOKENS = 16
"""What a call's line in a note costs, beside its target."""
QUOTE_TOKENS = 8
"""What it costs to quote a run in a note, beside the run."""


class Unit(NamedTuple):
    """Candidates that fold together: a call, calls that the API ties together, or bulk.

    It folds once all of its `outputs` have left. Until then its inputs stay whole. After that,
    the note quotes those of their lines that have not left.
    """

    outputs: tuple[int, ...]
    inputs: tuple[int, ...] = ()
    framing: int = 0
    """The tokens that folding frees beside those of the blocks."""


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
    units: tuple[Unit, ...] = ()
    """What can fold, if the provider declares `folds`. One that folded earlier has no outputs."""


class Proposal(NamedTuple):
    block: int
    reason: str
    """Why it may go, in words that `lcc explain` shows."""
    lines: Lines | None = None
    """`None` proposes the whole block. Images, and inputs that are in no unit, only go whole."""


@dataclass(frozen=True, slots=True)
class Ranking:
    proposals: Iterable[Proposal]
    """Least needed first. The host stops at the target; what is not proposed stays."""
    notices: tuple[str, ...] = ()
    degraded: str = ""
    """Why some candidates could not be judged. The host ranks those locally."""
    spare_last: bool = False
    """Its last proposals are likely to be needed, so some stay if the target is out of reach."""
    losses: Sequence[float] = ()
    """For each proposal, how many values and lines that the agent will need are lost with it.

    With these, a deep pass keeps more when much is needed, and less when little is.
    """


@dataclass(frozen=True)
class Case:
    """A context at a cut, and what the agent then wrote that only tool traffic had told it.

    Each value and line comes with the call at which it was written, up to the 120th.
    """

    request: Request
    values: Mapping[str, int]
    lines: Mapping[str, int]

    def needed(self, calls: int = 20) -> tuple[frozenset[str], frozenset[str]]:
        """The values, and the lines, that were written within so many calls."""
        values, lines = (
            frozenset(item for item, call in uses.items() if call <= calls)
            for uses in (self.values, self.lines)
        )
        return values, lines
