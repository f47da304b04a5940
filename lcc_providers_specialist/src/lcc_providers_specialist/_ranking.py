"""From predicted reuse to an order of runs, each with its reasons."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from lcc.plugin import Piece, Proposal, Request, order_by_coverage
from lcc_providers_specialist._features import features_of
from lcc_providers_specialist._layout import Floats, Layout, Run
from lcc_providers_specialist._model import Model

_LINE_WORTH = 1.3
"""An edit needs the whole line, where a value can sometimes be rebuilt."""
_CONFIDENCE = 1.2
"""As a power of the chances: many faint ones add up to less than the trees expect."""
_GOAL_RUNS, _GOAL_WORTH = 3, 0.3
_FRESHNESS_PER_TOKEN = 2e-6
_LEFT_ALONE_PARTS = 40


def _reason(run: Run, unique: int, reuse: float, facts: dict[str, float]) -> str:
    if run.block.image:
        return f"an image from {facts['age']:.0f} parts ago"
    reasons = [f"{unique} values and lines found nowhere else, expected reuse {reuse:.2f}"]
    if not unique:
        reasons = ["it holds no identifier or long line that is not also elsewhere"]
    if facts["file_read_later"]:
        reasons.append("the file was read again later")
    elif facts["paths"] and facts["file_idle"] >= _LEFT_ALONE_PARTS:
        reasons.append(f"its file has been left alone for {facts['file_idle']:.0f} parts")
    else:
        reasons.append(f"{facts['age']:.0f} parts old")
    return "; ".join(reasons + ["far from the goal's words"] * (facts["words_of_goal"] < 0.2))


def _goal_worth(shares: Floats, all_reuse: float) -> Floats:
    """A fact in prose leaves no trace in the labels, so a run that answers the goal gets worth.

    `shares` is how much of the goal's words each run holds. A long or vague goal favours none.
    """
    worth = np.zeros(len(shares))
    best = np.argsort(shares, kind="stable")[-_GOAL_RUNS:]
    worth[best] = _GOAL_WORTH * max(all_reuse, 1) * shares[best] * shares[best] * shares[best]
    return worth


def rank(request: Request, model: Model) -> Iterator[Proposal]:
    layout = Layout(request)
    if not layout.runs:
        return
    features = features_of(layout)
    reuse = np.round(model.reuse(features) ** _CONFIDENCE, 6)
    reuse[layout.value_count :] *= _LINE_WORTH
    worth = reuse.tolist()
    for_goal = _goal_worth(features.runs["share_of_goal"], math.fsum(worth)).tolist()
    names = ("age", "place", "paths", "file_idle", "file_read_later", "words_of_goal")
    columns = zip(*(features.runs[name].tolist() for name in names), strict=True)
    facts = [dict(zip(names, row, strict=True)) for row in columns]
    pieces = []
    for run, held, known, extra in zip(layout.runs, layout.held, facts, for_goal, strict=True):
        piece = Piece.of(
            run.block, run.lines, run.text, held, _FRESHNESS_PER_TOKEN * known["place"]
        )
        pieces.append(piece._replace(base=piece.base + extra) if extra else piece)
    for index, unique in order_by_coverage(pieces, worth.__getitem__):
        run, lost = layout.runs[index], math.fsum(map(worth.__getitem__, unique))
        yield Proposal(run.block.id, _reason(run, len(unique), lost, facts[index]), run.lines)
