"""The Jinja environment of the HTML and SVG reporters, and the figures that they draw."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import jinja2

from lcc.plugin import Decision, Evaluation, PassReport, label_of, printable
from lcc.reporters._chart import chart_of

_TILE_ROWS = 12
_ROUNDING_ERROR = 1e-9


class Tile(NamedTuple):
    """A rectangle in the map of a context. `start` and `width` are shares of a row."""

    row: int
    start: float
    width: float
    style: str
    decision: Decision


def _styled_sizes(decision: Decision, after: bool) -> list[tuple[str, int]]:
    """Return the style and the tokens of what stands for a block, before or after the pass."""
    style = decision.kind if decision.kind in ("message", "input") else "output"
    if decision.action == "kept":
        return [(style, decision.tokens_before)]
    if decision.action in ("removed", "folded"):
        if after:
            return [("stub", decision.tokens_after)]
        return [("gone", decision.tokens_before)]
    sizes = [(style, decision.tokens_after)]
    if not after:
        sizes.append(("gone", decision.tokens_before - decision.tokens_after))
    return sizes


def tiles(report: PassReport, after: bool) -> Iterator[Tile]:
    """Lay out the context in rows that read like text. Before and after share one scale."""
    per_row = max(report.tokens_before, 1) / _TILE_ROWS
    position = 0.0
    for decision in report.decisions:
        for style, tokens in _styled_sizes(decision, after):
            end = position + max(tokens, 0) / per_row
            while end - position > _ROUNDING_ERROR:
                row = int(position + _ROUNDING_ERROR)
                stop = min(end, row + 1)
                yield Tile(row, position - row, stop - position, style, decision)
                position = stop


def lowest_kept(evaluation: Evaluation) -> float:
    """Return where the plot's axis starts: a multiple of 10% under every point."""
    shares = []
    for score in evaluation.providers:
        for point in score.curve:
            if point.values is not None:
                shares.append(point.values)
            if point.lines is not None:
                shares.append(point.lines)
    tenths = int(min(shares, default=0) * 10)
    return min(tenths, 9) / 10


def render(template: str, **values: Any) -> str:
    """Fill in a file of `templates/`, with every value escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lcc.reporters"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(tiles=tiles, label_of=label_of, lowest_kept=lowest_kept)
    environment.globals.update(chart_of=chart_of)
    return printable(environment.get_template(template).render(values)) + "\n"
