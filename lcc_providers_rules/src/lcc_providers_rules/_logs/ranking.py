"""Order the lines of a log, least needed first."""

from __future__ import annotations

from collections.abc import Iterator
from heapq import nlargest

from lcc.plugin import Block, Lines, Piece, Proposal, estimate_tokens, order_by_coverage
from lcc_providers_rules._logs.goal import Goal
from lcc_providers_rules._logs.screening import screen
from lcc_providers_rules._logs.worth import Worth, worths_of

_SINGLE_LINES = 500
"""So many of the best lines stay or go on their own. The others do in runs, for fewer stubs."""
_RUN_LINES = 8
_GAP_TOKENS = 10**6


def rank_log(block: Block, goal_text: str) -> Iterator[Proposal]:
    """Propose all of a log, the least worth for each token first. Stubs count as tokens."""
    goal = Goal(goal_text)
    judged, passed_over = screen(block, goal)
    for lines in passed_over:
        yield Proposal(block.id, "it has little that the rest of the log lacks", lines)

    numbers: list[int] = []
    for first, last in judged:
        numbers += range(first, last + 1)
    texts = [block.text_of((number, number)) for number in numbers]
    worths = dict(zip(numbers, worths_of(texts, goal), strict=True))

    pieces: list[Piece[str]] = []
    next_line = 1
    for first, last in _runs(worths):
        if first > next_line:  # so that the runs on its two sides are no neighbours
            pieces.append(Piece(block.id, (next_line, first - 1), _GAP_TOKENS, ()))
        worth = sum(worths[number].amount for number in range(first, last + 1))
        tokens = estimate_tokens(block.text_of((first, last)))
        pieces.append(Piece(block.id, (first, last), tokens, (), worth))
        next_line = last + 1
    for index, _ in order_by_coverage(pieces, len):
        run = pieces[index].lines
        if run and run[0] in worths:
            yield Proposal(block.id, worths[run[0]].reason, run)


def _runs(worths: dict[int, Worth]) -> list[Lines]:
    """Join lines, given by their numbers, into the runs that stay or go together."""
    single = set(nlargest(_SINGLE_LINES, worths, key=lambda number: worths[number].amount))
    runs: list[Lines] = []
    for number, worth in worths.items():
        first, last = runs[-1] if runs else (0, -1)
        has_room = number - first < _RUN_LINES and single.isdisjoint((first, number))
        is_blank = not worth.amount and number - first < _RUN_LINES
        if number == last + 1 and (has_room or is_blank):
            runs[-1] = (first, number)
        else:
            runs.append((number, number))
    return runs
