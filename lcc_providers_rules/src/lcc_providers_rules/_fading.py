"""Order all old outputs by fixed rules: what is stale, and said elsewhere too, goes first."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from math import sqrt

from lcc.plugin import (
    Block,
    Piece,
    Proposal,
    Request,
    find_lines,
    find_values,
    order_by_coverage,
    split_runs,
)

_RUN_CHARACTERS = 700
_HALF_LIFE_PARTS = 30
"""An output counts half as much this many parts after its file was last used."""
_LEFT_ALONE_PARTS = 40
_EDITED_FILE = 2.0
_LINE_OF_A_FILE, _OTHER_LINE = 1.5, 0.45
_SHORT_OUTPUT = 1000
"""A value in a short output was asked for; in a long one it merely came along."""
_BASE_PER_TOKEN = 0.002


def _reason(block: Block, idle: int, unique: int) -> str:
    if not (unique or block.image):
        return "it holds no identifier or long line that is not also elsewhere"
    if block.call and block.call.paths and idle >= _LEFT_ALONE_PARTS:
        return f"its file has been left alone for {idle} parts"
    return f"last used {idle} parts ago, with {unique} values and lines found nowhere else"


def fading_order(request: Request, taken: Collection[int]) -> Iterator[Proposal]:
    """`taken` are the candidates that other rules have proposed already."""
    blocks, leaving = request.transcript.blocks, {block.id for block in request.candidates}
    spoken = (b for b in blocks if b.id not in leaving and b.kind in ("message", "input", "output"))
    staying = "\n".join([block.text for block in spoken if block.is_sent])
    safe = find_values(staying) | find_lines(staying)
    calls = [(block.part, block.call) for block in blocks if block.call and block.kind == "input"]
    last_use = {path: part for part, call in calls for path in call.paths}
    edited = {path for _, call in calls if call.kind == "edit" for path in call.paths}
    pieces: list[Piece[str]] = []
    worth: dict[str, float] = {}
    idle_for: dict[int, int] = {}
    for block in request.candidates:
        if block.id in taken:
            continue
        paths = block.call.paths if block.call else ()
        idle = blocks[-1].part - max(block.part, *(last_use.get(path, 0) for path in paths), 0)
        weight = _HALF_LIFE_PARTS / (_HALF_LIFE_PARTS + idle)
        weight *= _EDITED_FILE if edited.intersection(paths) else 1
        line_weight = weight * (_LINE_OF_A_FILE if paths else _OTHER_LINE)
        value_weight = weight * sqrt(sqrt(3 * _SHORT_OUTPUT / (_SHORT_OUTPUT + len(block.text))))
        idle_for[block.id] = idle
        for lines, text in split_runs(block, _RUN_CHARACTERS):
            values, quotes = find_values(text) - safe, find_lines(text) - safe
            for value in values:
                worth[value] = worth.get(value, 0) + value_weight
            worth |= dict.fromkeys(quotes, line_weight)
            items = (*values, *quotes - values)
            pieces.append(Piece.of(block, lines, text, items, _BASE_PER_TOKEN * weight))
    for index, unique in order_by_coverage(pieces, worth.__getitem__):
        number, lines = pieces[index][:2]
        yield Proposal(number, _reason(blocks[number], idle_for[number], len(unique)), lines)
