"""Order all old tool traffic by fixed rules: what is stale, and said elsewhere too, goes first.

An item is a value or a long line that no protected block contains, so a pass could lose it.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from math import sqrt
from typing import NamedTuple

from lcc.plugin import (
    Block,
    Piece,
    Proposal,
    Request,
    Transcript,
    favour_failures,
    find_lines,
    find_values,
    order_by_coverage,
    split_candidates,
)

_RUN_CHARACTERS = 700
_QUOTE_CHARACTERS = 200
_HALF_LIFE_PARTS = 30
"""An output counts half as much this many parts after its file was last used."""
_EDITED_FILE_FACTOR = 2.0
_FILE_LINE_FACTOR = 1.5
_OTHER_LINE_FACTOR = 0.45
_WRITTEN_FACTOR = 2.0
"""The agent is likelier to write again what it has written than what it has only read."""
_SHORT_OUTPUT_CHARACTERS = 1000
_TOKEN_FACTOR = 0.002
_LEFT_ALONE_PARTS = 40
"""This only chooses the wording of a reason."""


class _FileHistory:
    """When a transcript's calls last used each file, and which files they edited."""

    def __init__(self, transcript: Transcript) -> None:
        self._blocks = transcript.blocks
        self._last_use: dict[str, int] = {}
        self._edited: set[str] = set()
        for block in transcript.blocks:
            if block.call is None or block.kind != "input":
                continue
            for path in block.call.paths:
                self._last_use[path] = block.part
                if block.call.kind == "edit":
                    self._edited.add(path)

    def idle_parts(self, block: Block) -> int:
        """Return how many parts have passed since the block, or the last use of its files."""
        last_use = block.part
        for path in _paths_of(block):
            last_use = max(last_use, self._last_use.get(path, 0))
        return self._blocks[-1].part - last_use

    def any_edited(self, paths: Iterable[str]) -> bool:
        return not self._edited.isdisjoint(paths)


class _Worths(NamedTuple):
    """What each value, long line and token of one block is worth."""

    value: float
    line: float
    token: float


def stalest_first(request: Request, already_proposed: Collection[int]) -> Iterator[Proposal]:
    """Propose every run of the other candidates, the least loss for each token saved first."""
    history = _FileHistory(request.transcript)
    protected = _protected_values_and_lines(request)

    pieces: list[Piece[str]] = []
    item_worths: dict[str, float] = {}
    worths_of_block = {block.id: _worths_in(block, history) for block in request.candidates}
    for block, lines, text in split_candidates(request, _RUN_CHARACTERS, _QUOTE_CHARACTERS):
        if block.id in already_proposed:
            continue
        worths = worths_of_block[block.id]
        values = find_values(text) - protected
        long_lines = find_lines(text) - protected
        # A value gains from each run that has it. A line has the worth of its newest run.
        for value in values:
            item_worths[value] = item_worths.get(value, 0) + worths.value
        for line in long_lines:
            item_worths[line] = worths.line
        pieces.append(Piece.of(block, lines, text, tuple(values | long_lines), worths.token))

    pieces = favour_failures(pieces, item_worths.__getitem__, request.transcript)
    idle_parts = {block.id: history.idle_parts(block) for block in request.candidates}
    for number, lost_items in order_by_coverage(pieces, item_worths.__getitem__, request.units):
        piece = pieces[number]
        block = request.transcript.blocks[piece.block]
        yield Proposal(
            block.id, _explain(block, idle_parts[block.id], len(lost_items)), piece.lines
        )


def _paths_of(block: Block) -> tuple[str, ...]:
    return block.call.paths if block.call else ()


def _protected_values_and_lines(request: Request) -> set[str]:
    """Return the values and long lines that the model is sent whatever the pass removes."""
    candidate_ids = {block.id for block in request.candidates}
    texts = []
    for block in request.transcript.blocks:
        if block.id in candidate_ids or not block.is_sent:
            continue
        if block.kind in ("message", "input", "output"):
            texts.append(block.text)
    text = "\n".join(texts)
    return find_values(text) | find_lines(text)


def _worths_in(block: Block, history: _FileHistory) -> _Worths:
    """Return what a block's contents are worth. All lose worth while it is idle."""
    paths = _paths_of(block)
    weight = _HALF_LIFE_PARTS / (_HALF_LIFE_PARTS + history.idle_parts(block))
    if history.any_edited(paths):
        weight *= _EDITED_FILE_FACTOR
    if block.kind == "input":
        weight *= _WRITTEN_FACTOR

    # A value in a short output was probably asked for, unlike most of those in a long one.
    shortness = 3 * _SHORT_OUTPUT_CHARACTERS / (_SHORT_OUTPUT_CHARACTERS + len(block.text))
    value_factor = sqrt(sqrt(shortness))
    # An edit may have to quote a file's line.
    line_factor = _FILE_LINE_FACTOR if paths else _OTHER_LINE_FACTOR
    return _Worths(
        value=weight * value_factor, line=weight * line_factor, token=weight * _TOKEN_FACTOR
    )


def _explain(block: Block, idle_parts: int, lost_count: int) -> str:
    if lost_count == 0 and not block.image:
        return "it holds no identifier or long line that is not also elsewhere"
    if _paths_of(block) and idle_parts >= _LEFT_ALONE_PARTS:
        return f"its file has been left alone for {idle_parts} parts"
    return (
        f"last used {idle_parts} parts ago, with {lost_count} values and lines found nowhere else"
    )
