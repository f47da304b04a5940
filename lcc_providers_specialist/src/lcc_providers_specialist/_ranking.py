"""Turn the model's predictions into an order of runs, each with its reason."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from lcc.plugin import (
    Piece,
    Proposal,
    Ranking,
    Request,
    favour_failures,
    order_by_coverage,
    side_by_side,
)
from lcc_providers_specialist._features import Features, compute_features
from lcc_providers_specialist._features.common import NEVER
from lcc_providers_specialist._items import Floats, ItemIndex, Run, index_items
from lcc_providers_specialist._model import Model

_LINE_WORTH = 1.0
"""How many values a line is worth."""
_EDITING_CALLS = 5
_EDITED_FILE_FACTOR = 2.0
"""An agent needs to see the file that it is editing, beyond the lines that it goes on to copy."""
_GOAL_RUNS = 3
"""How many runs get a bonus for matching the goal."""
_GOAL_WORTH = 0.3
"""The bonus of a run with all of the goal's words, as a share of the worth of all items."""
_NEWEST_TOKEN_WORTH = 2e-6
"""What a token at the transcript's end is worth in itself, so that older runs lose a tie."""

# These two only choose the wording of a reason.
_LEFT_ALONE_CALLS = 20
_FAR_FROM_GOAL = 0.2


def rank(request: Request, model: Model) -> Ranking:
    """Propose every run, in the order of least expected loss for each token saved."""
    if not request.candidates:
        return Ranking([])
    index = index_items(request)
    features = compute_features(request, index)
    pieces_by_run, chances = side_by_side(  # onnxruntime lets go of the interpreter's lock
        lambda: _make_pieces(request, index), lambda: model.predict_reuse(features)
    )
    item_worths = _item_worths(chances, index, features)
    _favour_the_goal(pieces_by_run, features.of_runs["share_of_goal"], math.fsum(item_worths))
    run_numbers = list(pieces_by_run)
    worth_of = item_worths.__getitem__
    pieces = favour_failures(list(pieces_by_run.values()), worth_of, request.transcript)
    facts = _facts_of_runs(features)

    proposals = []
    losses = []
    for place, lost_items in order_by_coverage(pieces, worth_of, request.units):
        number = run_numbers[place]
        run = index.runs[number]
        lost_worth = math.fsum(map(worth_of, lost_items))
        reason = _explain(run, facts[number], len(lost_items), lost_worth)
        proposals.append(Proposal(run.block.id, reason, run.lines))
        losses.append(lost_worth + pieces[place].base)
    return Ranking(proposals, spare_last=True, losses=losses)


def _item_worths(chances: Floats, index: ItemIndex, features: Features) -> list[float]:
    """Return what the loss of each item would cost, given its chance of reuse."""
    worths = chances.copy()
    worths[index.value_count :] *= _LINE_WORTH
    if index.items:
        was_read = features.column("read_age") < NEVER
        is_being_edited = features.column("least_file_edit_age") < _EDITING_CALLS
        worths[was_read & is_being_edited] *= _EDITED_FILE_FACTOR
    as_list: list[float] = worths.tolist()
    return as_list


def _make_pieces(request: Request, index: ItemIndex) -> dict[int, Piece[int]]:
    """Return, by run number, each candidate's run with its items and its worth apart from them."""
    block_count = len(request.transcript.blocks)
    pieces = {}
    for number, (run, items) in enumerate(zip(index.runs, index.items_by_run(), strict=True)):
        if run.is_candidate:
            token_worth = _NEWEST_TOKEN_WORTH * run.block.id / block_count
            pieces[number] = Piece.of(run.block, run.lines, run.text, items, token_worth)
    return pieces


def _favour_the_goal(
    pieces: dict[int, Piece[int]], goal_shares: Floats, total_worth: float
) -> None:
    """Add to the worth of the runs that have most of the goal's words.

    A fact in prose is rarely copied, so the model cannot learn that it is needed. The share is
    cubed, so that a long or vague goal, of which no run has much, favours none.
    """
    full_bonus = _GOAL_WORTH * max(total_worth, 1)
    for number in np.argsort(goal_shares, kind="stable")[-_GOAL_RUNS:].tolist():
        if number in pieces:
            share = float(goal_shares[number])
            bonus = full_bonus * share * share * share  # `**` differs between machines
            pieces[number] = pieces[number]._replace(base=pieces[number].base + bonus)


class _Facts(NamedTuple):
    """The features of a run that a reason may mention."""

    age: float
    file_idle: float
    file_read_later: float
    words_of_goal: float


def _facts_of_runs(features: Features) -> list[_Facts]:
    columns = [features.of_runs[name].tolist() for name in _Facts._fields]
    return list(map(_Facts, *columns))


def _explain(run: Run, facts: _Facts, lost_count: int, lost_worth: float) -> str:
    """Return why a run may go: what is lost with it, how stale it is, and if it is off topic."""
    if run.block.image:
        return f"an image from {facts.age:.0f} calls ago"

    if lost_count:
        loss = f"{lost_count} values and lines found nowhere else, expected reuse {lost_worth:.2f}"
    else:
        loss = "it holds no identifier or long line that is not also elsewhere"

    if facts.file_read_later:
        staleness = "the file was read again later"
    elif _LEFT_ALONE_CALLS <= facts.file_idle < NEVER:
        staleness = f"its file has been left alone for {facts.file_idle:.0f} calls"
    else:
        staleness = f"{facts.age:.0f} calls old"

    if facts.words_of_goal < _FAR_FROM_GOAL:
        return f"{loss}; {staleness}; far from the goal's words"
    return f"{loss}; {staleness}"
