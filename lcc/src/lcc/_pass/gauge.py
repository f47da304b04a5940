"""Turn lcc's estimate of a transcript into the model's own tokens."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from lcc._core.llms import model_named
from lcc._pass.sizes import estimate_size

if TYPE_CHECKING:
    from lcc._core.model import Block

_SHORTEST_SPAN = 2000
"""Two counts that are closer than so many estimated tokens say too little about the ratio."""
_LOWEST_RATIO = 0.5
_HIGHEST_RATIO = 3.0


@dataclass(frozen=True)
class Gauge:
    ratio: float
    """The model's tokens for each estimated one."""
    framing: int
    """What a call with its result costs beside its blocks, in estimated tokens."""
    fixed: float = 0
    """The model's tokens in what a transcript does not show, such as the system prompt."""

    @staticmethod
    def of_model(*names: str) -> Gauge:
        """Return the gauge for the first of these models that lcc knows."""
        models = [model_named(name) for name in names]
        known = [model for model in models if model.family]
        model = known[0] if known else model_named("")
        return Gauge(model.token_ratio, round(model.call_tokens / model.token_ratio))

    def estimate(self, blocks: Iterable[Block]) -> int:
        """Return the estimated tokens of these blocks, with the framing of their calls."""
        tokens = 0
        calls = set()
        for block in blocks:
            tokens += estimate_size(block)
            if block.kind == "input" and block.is_sent:
                calls.add(block.part)
        return tokens + self.framing * len(calls)

    def tokens(self, estimate: float) -> float:
        """Return the size of a request with a transcript of this estimate."""
        return self.fixed + self.ratio * estimate

    def with_growth(self, estimated: float, counted: float) -> Gauge:
        """Return the gauge with the ratio that the growth between two requests shows."""
        if estimated < _SHORTEST_SPAN:
            return self
        return replace(self, ratio=min(max(counted / estimated, _LOWEST_RATIO), _HIGHEST_RATIO))

    def with_count(self, estimated: float, counted: float) -> Gauge:
        """Return the gauge that agrees with the API's count of one request."""
        fixed = counted - self.ratio * estimated
        if fixed >= 0:
            return replace(self, fixed=fixed)
        return replace(self, fixed=0, ratio=max(counted / estimated, _LOWEST_RATIO))
