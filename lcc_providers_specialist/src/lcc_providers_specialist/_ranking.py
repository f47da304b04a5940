"""Turn the model's predictions into an order of runs, each with its reason."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from lcc.plugin import Piece, Proposal, Request, order_by_coverage
from lcc_providers_specialist._features import Features, compute_features
from lcc_providers_specialist._features.blocks import BlockFeatures
from lcc_providers_specialist._items import Floats, ItemIndex, Run, index_items
from lcc_providers_specialist._model import Model

_CHANCE_EXPONENT = 1.2
"""Lowers small chances most, since many of them add up to less reuse than the trees expect."""
_LINE_WORTH = 1.3
"""How many values a line is worth. An edit needs the exact line, but a value can be rebuilt."""
_GOAL_RUNS = 3
"""How many runs get a bonus for matching the goal."""
_GOAL_WORTH = 0.3
"""The bonus of a run with all of the goal's words, as a share of the worth of all items."""
_NEWEST_TOKEN_WORTH = 2e-6
"""What a token at the transcript's end is worth in itself, so that older runs lose a tie."""

# These two only choose the wording of a reason.
_LEFT_ALONE_PARTS = 40
_FAR_FROM_GOAL = 0.2


def rank(request: Request, model: Model) -> Iterator[Proposal]:
    """Propose every run, in the order of least expected loss for each token saved."""
    index = index_items(request)
    if not index.runs:
        return
    features = compute_features(request, index)
    item_worths = _item_worths(model.predict_reuse(features), index)
    pieces = _make_pieces(index, features, math.fsum(item_worths))
    goal_matches = features.of_runs["words_of_goal"].tolist()

    worth_of = item_worths.__getitem__
    for number, lost_items in order_by_coverage(pieces, worth_of):
        run = index.runs[number]
        reason = _explain(
            run,
            features.of_blocks[run.block.id],
            lost_count=len(lost_items),
            lost_worth=math.fsum(map(worth_of, lost_items)),
            goal_match=goal_matches[number],
        )
        yield Proposal(run.block.id, reason, run.lines)


def _item_worths(chances: Floats, index: ItemIndex) -> list[float]:
    """Return what the loss of each item would cost, given its chance of reuse."""
    worths = np.round(chances**_CHANCE_EXPONENT, 6)
    worths[index.value_count :] *= _LINE_WORTH
    as_list: list[float] = worths.tolist()
    return as_list


def _make_pieces(index: ItemIndex, features: Features, total_worth: float) -> list[Piece[int]]:
    """Return each run with its items, and with what it is worth apart from them."""
    bonuses = _goal_bonuses(features.of_runs["share_of_goal"], total_worth)
    pieces = []
    for number, run in enumerate(index.runs):
        token_worth = _NEWEST_TOKEN_WORTH * features.of_blocks[run.block.id].place
        piece = Piece.of(run.block, run.lines, run.text, index.items_by_run[number], token_worth)
        if number in bonuses:
            piece = piece._replace(base=piece.base + bonuses[number])
        pieces.append(piece)
    return pieces


def _goal_bonuses(goal_shares: Floats, total_worth: float) -> dict[int, float]:
    """Return extra worth, by run number, for the runs that have most of the goal's words.

    A fact in prose is rarely copied, so the model cannot learn that it is needed. The share is
    cubed, so that a long or vague goal, of which no run has much, favours none.
    """
    full_bonus = _GOAL_WORTH * max(total_worth, 1)
    bonuses = {}
    for number in np.argsort(goal_shares, kind="stable")[-_GOAL_RUNS:].tolist():
        share = float(goal_shares[number])
        bonuses[number] = full_bonus * share * share * share  # `**` differs between machines
    return bonuses


def _explain(
    run: Run, block: BlockFeatures, *, lost_count: int, lost_worth: float, goal_match: float
) -> str:
    """Return why a run may go: what is lost with it, how stale it is, and if it is off topic."""
    if run.block.image:
        return f"an image from {block.age} parts ago"

    if lost_count:
        loss = f"{lost_count} values and lines found nowhere else, expected reuse {lost_worth:.2f}"
    else:
        loss = "it holds no identifier or long line that is not also elsewhere"

    if block.file_read_later:
        staleness = "the file was read again later"
    elif block.paths and block.file_idle >= _LEFT_ALONE_PARTS:
        staleness = f"its file has been left alone for {block.file_idle} parts"
    else:
        staleness = f"{block.age} parts old"

    if goal_match < _FAR_FROM_GOAL:
        return f"{loss}; {staleness}; far from the goal's words"
    return f"{loss}; {staleness}"
