"""The `mechanical` provider: what shares the fewest words with the goal goes first."""

from __future__ import annotations

from collections import Counter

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
"""In a plain text, a passage with this share of the best score stays, whatever the target."""


def _scored(request: Request) -> list[tuple[float, Proposal]]:
    """Each shared word counts by how rare it is here, so no language needs a stop list."""
    goal = set(find_words(request.goal))
    runs = [
        (block.id, lines, goal.intersection(find_words(text)))
        for block in request.candidates
        for lines, text in split_runs(block, _RUN_CHARACTERS)
    ]
    holders = Counter(word for *_, shared in runs for word in shared)
    return [
        (
            sum(10**6 // holders[word] for word in shared),
            Proposal(number, f"it shares {len(shared) or 'no'} word(s) with the goal", lines),
        )
        for number, lines, shared in runs
    ]


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="Repeats, then the fewest words shared with the goal")


@hookimpl
def lcc_rank_blocks(request: Request) -> Ranking:
    scored = sorted(_scored(request), key=lambda pair: pair[0])
    if not request.transcript.is_plain_text:
        return Ranking([proposal for _, proposal in scored])
    repeats = [proposal for block in request.candidates for proposal in repeated_passages(block)]
    if not request.goal.strip():
        return Ranking(repeats, ("with no goal (-q), only repeats are removed",))
    if not scored or not (best := scored[-1][0]):
        return Ranking(
            repeats, ("no word of the goal is in the text, so only repeats are removed",)
        )
    return Ranking(repeats + [proposal for score, proposal in scored if score < _RELEVANT * best])
