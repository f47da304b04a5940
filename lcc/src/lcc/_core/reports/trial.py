"""The typed result of `lcc trial`. It holds counts only."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from lcc._core.reports.evaluation import Interval

SCHEMA = "lcc-trial/1"

Arm = Literal["full", "lcc", "lcc_no_tools", "summary"]
ARMS: tuple[Arm, ...] = ("full", "lcc", "lcc_no_tools", "summary")

Kind = Literal["value", "line", "stashed", "instruction"]
KINDS: tuple[Kind, ...] = ("value", "line", "stashed", "instruction")

FEWEST_SESSIONS = 5
"""With fewer, resampling gives intervals that are far too narrow, so there are none."""


@dataclass(frozen=True)
class Accuracy:
    kind: Kind | Literal["all"]
    asked: int
    right: int
    in_context: int
    """How many of the answers stood somewhere in the arm's context."""


@dataclass(frozen=True)
class Tokens:
    """As the API counted them, over all requests, so with what was recalled."""

    responses: int
    input: int
    cached: int
    """The part of `input` that came from the prompt cache."""
    output: int


@dataclass(frozen=True)
class Steps:
    """How many times the model carried on, and in how many of those it did each thing."""

    taken: int
    made_a_call: int
    copied_stub: int
    call_as_text: int
    wrong_names: int


@dataclass(frozen=True)
class ArmResult:
    arm: Arm
    accuracy: tuple[Accuracy, ...]
    context_share: float
    """The estimated size of its contexts against the full ones."""
    tokens: Tokens
    """For the questions."""
    tried_other_tools: int
    """In how many questions the model called one of the session's own tools, which do not run."""
    cut_off: int
    """How many answers ended at a limit."""
    steps: Steps


@dataclass(frozen=True)
class Difference:
    """The accuracy of the arm `lcc` less that of another, on the same questions."""

    against: Arm
    kind: Kind | Literal["all"]
    sessions: int
    mean: float
    interval: Interval | None


@dataclass(frozen=True)
class Recalls:
    """Counts of questions in the arm `lcc`. To look is to call recall or search."""

    had_to: int
    """The answer was not in the context."""
    looked: int
    found: int
    """A look returned the answer."""
    right: int
    had_no_need: int
    looked_needlessly: int


@dataclass(frozen=True)
class Trial:
    schema: str
    route: str
    """The API's name, or the client's."""
    model: str
    """Its family and version, if lcc knows them. A model's own name may be private."""
    provider: str
    window: int
    keep_share: float
    sessions: int
    sessions_refused: int
    questions: int
    questions_digest: str
    """Two trials with the same one asked the same questions."""
    context_tokens: int
    """The estimated size of the full contexts, all together."""
    arms: tuple[ArmResult, ...]
    differences: tuple[Difference, ...]
    recalls: Recalls
    summary_tokens: Tokens
    """For writing the summaries."""
    summaries_cut_off: int
    total_tokens: Tokens
