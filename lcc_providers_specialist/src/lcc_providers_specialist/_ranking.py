"""From predicted reuse to an order of runs, each with its reasons."""

from __future__ import annotations

from collections.abc import Iterator

from lcc.plugin import Piece, Proposal, Request, order_by_coverage
from lcc_providers_specialist._features import features_of
from lcc_providers_specialist._layout import Layout, Run
from lcc_providers_specialist._model import Model

_LINE_WORTH = 1.2
"""An edit needs the whole line, where a value can sometimes be rebuilt."""
_GOAL_WORTH = 0.3
"""Of the run that best matches the goal: facts in prose leave no trace in the labels."""
_FRESHNESS_PER_TOKEN = 2e-5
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


def rank(request: Request, model: Model) -> Iterator[Proposal]:
    layout = Layout(request)
    if not layout.runs:
        return
    features = features_of(layout)
    reuse = model.reuse(features)
    reuse[layout.value_count :] *= _LINE_WORTH
    worth = reuse.tolist().__getitem__
    names = ("age", "place", "paths", "file_idle", "file_read_later", "words_of_goal")
    columns = zip(*(features.runs[name].tolist() for name in names), strict=True)
    facts = [dict(zip(names, row, strict=True)) for row in columns]
    pieces = []
    for run, held, known in zip(layout.runs, layout.held, facts, strict=True):
        piece = Piece.of(
            run.block, run.lines, run.text, held, _FRESHNESS_PER_TOKEN * known["place"]
        )
        match = known["words_of_goal"]
        pieces.append(piece._replace(base=piece.base + _GOAL_WORTH * match * match * match))
    for index, unique in order_by_coverage(pieces, worth):
        run, lost = layout.runs[index], sum(sorted(map(worth, unique)))
        yield Proposal(run.block.id, _reason(run, len(unique), lost, facts[index]), run.lines)
