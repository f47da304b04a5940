"""The `recency`, `bm25` and `random` providers: what any other has to beat."""

from __future__ import annotations

from collections.abc import Iterable
from random import Random
from typing import NamedTuple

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

_UNLIMITED_RUN_CHARACTERS = 10**12


class _Recency:
    @hookimpl
    def lcc_describe_plugin(self) -> PluginInfo:
        return PluginInfo(api=1, summary="The oldest first")

    @hookimpl
    def lcc_rank_blocks(self, request: Request) -> Ranking:
        proposals = []
        for run in _runs_of(request):
            proposals.append(Proposal(run.block_id, "among the oldest", run.lines))
        return Ranking(proposals)


class _Bm25:
    @hookimpl
    def lcc_describe_plugin(self) -> PluginInfo:
        return PluginInfo(api=1, summary="The worst BM25 match with the goal first")

    @hookimpl
    def lcc_rank_blocks(self, request: Request) -> Ranking:
        runs = _runs_of(request)
        scores = bm25_scores(request.goal, [run.text for run in runs])
        proposals = []
        for score, run in _lowest_score_first(scores, runs):
            reason = f"its BM25 score against the goal is {score:.2f}"
            proposals.append(Proposal(run.block_id, reason, run.lines))
        return Ranking(proposals)


class _Random:
    @hookimpl
    def lcc_describe_plugin(self) -> PluginInfo:
        return PluginInfo(api=1, summary="A seeded random order", settings={"seed": 0})

    @hookimpl
    def lcc_rank_blocks(self, request: Request) -> Ranking:
        runs = _runs_of(request)
        generator = Random(request.settings.get("seed", 0))
        scores = [generator.random() for _ in runs]
        proposals = []
        for _, run in _lowest_score_first(scores, runs):
            proposals.append(Proposal(run.block_id, "drawn at random", run.lines))
        return Ranking(proposals)


recency = _Recency()
bm25 = _Bm25()
random = _Random()


class _Run(NamedTuple):
    block_id: int
    lines: Lines | None
    text: str


def _runs_of(request: Request) -> list[_Run]:
    """Return each output as one run, and a plain text as its reader divided it. Oldest first."""
    runs = []
    for block in request.candidates:
        for lines, text in split_runs(block, _UNLIMITED_RUN_CHARACTERS):
            runs.append(_Run(block.id, lines, text))
    return runs


def _lowest_score_first(scores: Iterable[float], runs: list[_Run]) -> list[tuple[float, _Run]]:
    """Return each score with its run, sorted. Of two with one score, the older comes first."""
    # Runs compare by their block and then their lines, which is their order in the transcript.
    return sorted(zip(scores, runs, strict=True))
