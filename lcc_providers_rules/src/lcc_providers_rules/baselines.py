"""`recency`, `bm25` and `random`: what any ranker has to beat."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from random import Random

from lcc.plugin import (
    Lines,
    PluginInfo,
    Proposal,
    Ranking,
    Request,
    bm25_scores,
    hookimpl,
    split_runs,
)

_WHOLE = 10**12
"""As a run size: outputs go whole, and a plain text by its segments."""

Unit = tuple[int, Lines | None, str]


class _Baseline:
    def __init__(
        self,
        summary: str,
        reason: str,
        score: Callable[[Request, list[Unit]], Iterable[float]],
        **settings: int,
    ) -> None:
        self._info = PluginInfo(api=1, summary=summary, settings=settings)
        self._reason, self._score = reason, score

    @hookimpl
    def lcc_describe_plugin(self) -> PluginInfo:
        return self._info

    @hookimpl
    def lcc_rank_blocks(self, request: Request) -> Ranking:
        units = [(b.id, *run) for b in request.candidates for run in split_runs(b, _WHOLE)]
        scored = sorted(zip(self._score(request, units), range(len(units)), strict=True))
        return Ranking(
            [Proposal(units[n][0], self._reason.format(score), units[n][1]) for score, n in scored]
        )


def _drawn(request: Request, units: list[Unit]) -> list[float]:
    generator = Random(request.settings.get("seed", 0))
    return [generator.random() for _ in units]


recency = _Baseline("The oldest first", "among the oldest", lambda _, units: range(len(units)))
bm25 = _Baseline(
    "The worst BM25 match with the goal first",
    "its BM25 score against the goal is {:.2f}",
    lambda request, units: bm25_scores(request.goal, (text for *_, text in units)),
)
random = _Baseline("A seeded random order", "drawn at random", _drawn, seed=0)
