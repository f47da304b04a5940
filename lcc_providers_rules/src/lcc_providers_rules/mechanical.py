"""The `mechanical` provider: what shares the fewest words with the goal goes first.

A log has a ranking of its own.
"""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from lcc.plugin import (
    Lines,
    PluginInfo,
    Proposal,
    Ranking,
    Request,
    find_words,
    hookimpl,
    is_log,
    split_runs,
)
from lcc_providers_rules._logs.ranking import rank_log
from lcc_providers_rules._repeats import repeated_runs

_RUN_CHARACTERS = 1000
_RARE_WORD_RUNS = 2
"""A word is rare if no more than this many runs have it."""
_RELEVANT_SHARE = 0.4
"""In a plain text, a run with this share of the best match stays, unless a ceiling is set."""
_RARE_WORDS_WEIGHT = 0.4
"""In a plain text, having the most rare words counts as this share of the best match."""


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="Repeats and routine lines, then what is far from the goal")


@hookimpl
def lcc_rank_blocks(request: Request) -> Ranking:
    if request.transcript.is_plain_text:
        if len(request.candidates) == 1 and is_log(request.candidates[0].text):
            return Ranking(rank_log(request.candidates[0], request.goal))
        return _rank_plain_text(request)
    runs = sorted(_score_runs(request), key=lambda run: run.match)
    return Ranking([run.proposal for run in runs])


class _Run(NamedTuple):
    block_id: int
    lines: Lines | None
    words: set[str]


class _ScoredRun(NamedTuple):
    proposal: Proposal
    match: int
    """How well it matches the goal; 0 if they share no word."""
    rare_words: int


def _score_runs(request: Request) -> list[_ScoredRun]:
    """Return every run with its scores, oldest first.

    A word that it shares with the goal counts by how few runs have that word, so no language
    needs a list of stop words.
    """
    runs = []
    run_counts: Counter[str] = Counter()
    for block in request.candidates:
        for lines, text in split_runs(block, _RUN_CHARACTERS):
            words = set(find_words(text))
            runs.append(_Run(block.id, lines, words))
            run_counts.update(words)

    rare_words = set()
    for word, count in run_counts.items():
        if count <= _RARE_WORD_RUNS and word.isalpha():
            rare_words.add(word)

    goal_words = set(find_words(request.goal))
    scored = []
    for run in runs:
        shared_words = run.words & goal_words
        match = 0  # a whole number, so that the order of a set cannot change the sum
        for word in shared_words:
            match += 10**6 // run_counts[word]
        reason = f"it shares {len(shared_words)} of the goal's words"
        proposal = Proposal(run.block_id, reason, run.lines)
        scored.append(_ScoredRun(proposal, match, len(run.words & rare_words)))
    return scored


def _rank_plain_text(request: Request) -> Ranking:
    """Propose repeats, then what matches the goal least. Only under a ceiling may all of it go."""
    proposals: list[Proposal] = []
    for block in request.candidates:
        proposals.extend(repeated_runs(block))

    has_ceiling = request.max_tokens != 0
    if not request.goal.strip() and not has_ceiling:
        notice = "with no goal to rank against, only repeats are removed; give one with -q"
        return Ranking(proposals, notices=(notice,))

    runs = _score_runs(request)
    best_match = 0
    most_rare_words = 0
    for run in runs:
        best_match = max(best_match, run.match)
        most_rare_words = max(most_rare_words, run.rare_words)
    if best_match == 0 and not has_ceiling:
        notice = "no word of the goal is in the text, so only repeats are removed; give one with -q"
        return Ranking(proposals, notices=(notice,))

    def worth(run: _ScoredRun) -> float:
        for_goal = run.match / max(best_match, 1)
        # An error rarely uses the goal's words, but it is unlike the routine lines around it.
        for_rare_words = _RARE_WORDS_WEIGHT * run.rare_words / max(most_rare_words, 1)
        return for_goal + for_rare_words

    for run in sorted(runs, key=worth):
        if has_ceiling or run.match < _RELEVANT_SHARE * best_match:
            proposals.append(run.proposal)
    return Ranking(proposals)
