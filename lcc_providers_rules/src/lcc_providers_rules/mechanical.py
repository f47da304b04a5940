"""The `mechanical` provider: what shares the fewest words with the goal goes first."""

from __future__ import annotations

from collections import Counter
from itertools import chain
from typing import NamedTuple

from lcc.plugin import (
    PluginInfo,
    Proposal,
    Ranking,
    Request,
    find_words,
    hookimpl,
    split_runs,
)
from lcc_providers_rules._repeats import repeated_passages

_RUN_CHARACTERS = 1000
_RELEVANT = 0.4
"""In a plain text, a passage with this share of the best score stays, unless a ceiling is set."""


class _Scored(NamedTuple):
    match: int
    novelty: int
    proposal: Proposal


def _scored(request: Request) -> list[_Scored]:
    """Each shared word counts by how rare it is here, so no language needs a stop list."""
    goal = set(find_words(request.goal))
    runs = [
        (block.id, lines, set(find_words(text)))
        for block in request.candidates
        for lines, text in split_runs(block, _RUN_CHARACTERS)
    ]
    holders = Counter(chain.from_iterable(words for *_, words in runs))
    rare = {word for word, count in holders.items() if count <= 2 and word.isalpha()}
    return [
        _Scored(
            sum(10**6 // holders[word] for word in words & goal),
            len(words & rare),
            Proposal(number, f"it shares {len(words & goal)} of the goal's words", lines),
        )
        for number, lines, words in runs
    ]


def _for_text(request: Request) -> Ranking:
    """Repeats, then what matches the goal least. Only under a ceiling may all the rest go."""
    repeats = [proposal for block in request.candidates for proposal in repeated_passages(block)]
    if not (request.goal.strip() or request.max_tokens):
        return Ranking(repeats, ("with no goal to rank against, only repeats are removed",))
    scored = _scored(request)
    best = max((each.match for each in scored), default=0)
    if not (best or request.max_tokens):
        return Ranking(
            repeats, ("no word of the goal is in the text, so only repeats are removed",)
        )
    # An error rarely uses the goal's words, but it is unlike the routine lines around it.
    oddest = max((each.novelty for each in scored), default=0) or 1
    if not request.max_tokens:
        scored = [each for each in scored if each.match < _RELEVANT * best]
    scored.sort(key=lambda each: each.match / (best or 1) + _RELEVANT * each.novelty / oddest)
    return Ranking(repeats + [each.proposal for each in scored])


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="Repeats, then the fewest words shared with the goal")


@hookimpl
def lcc_rank_blocks(request: Request) -> Ranking:
    if request.transcript.is_plain_text:
        return _for_text(request)
    scored = sorted(_scored(request), key=lambda each: each.match)
    return Ranking([each.proposal for each in scored])
