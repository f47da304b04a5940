"""The Jinja environment of the HTML and SVG reporters, and the figures that they draw."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import jinja2

from lcc.plugin import Decision, Evaluation, PassReport, label_of, printable

_TILE_ROWS = 12


class Tile(NamedTuple):
    """A stretch of the context. Positions are in rows, of which the whole context fills all."""

    row: int
    start: float
    width: float
    style: str
    decision: Decision


def _stretches(decision: Decision, after: bool) -> Iterator[tuple[str, int]]:
    style = decision.kind if decision.kind in ("message", "input") else "output"
    if decision.action == "kept":
        yield style, decision.tokens_before
    elif after:
        yield "stub" if decision.action == "removed" else style, decision.tokens_after
    else:
        stays = decision.tokens_after * (decision.action == "trimmed")
        yield style, stays
        yield "gone", decision.tokens_before - stays


def tiles(report: PassReport, after: bool) -> Iterator[Tile]:
    """The context as rows that read like text, both maps at the same scale."""
    per_row = max(report.tokens_before, 1) / _TILE_ROWS
    position = 0.0
    for decision in report.decisions:
        for style, tokens in _stretches(decision, after):
            end = position + max(tokens, 0) / per_row
            while end - position > 1e-9:
                row = int(position + 1e-9)
                stop = min(end, row + 1)
                yield Tile(row, position - row, stop - position, style, decision)
                position = stop


def lowest_kept(evaluation: Evaluation) -> float:
    """Where the plot's axis starts: a multiple of 10% under every point."""
    points = (point for score in evaluation.providers for point in score.curve)
    kept = [share for p in points for share in (p.values, p.lines) if share is not None]
    return min(int(min(kept, default=0) * 10) / 10, 0.9)


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lcc.reporters"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(tiles=tiles, label_of=label_of, lowest_kept=lowest_kept)
    return printable(environment.get_template(template).render(values)) + "\n"
