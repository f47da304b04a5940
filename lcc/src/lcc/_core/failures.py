"""Let the lines that say why a command failed outlast the rest of its long output."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import groupby
from math import fsum
from typing import TYPE_CHECKING

from lcc._core.coverage import Item, Piece
from lcc._core.logs import reports_a_failure
from lcc._core.text import split_lines

if TYPE_CHECKING:
    from lcc._core.model import Block, Transcript

_END_CHARACTERS = 400
_OF_THE_BEST_RUN = 1.5


def favour_failures(
    pieces: Sequence[Piece[Item]], worth: Callable[[Item], float], transcript: Transcript
) -> list[Piece[Item]]:
    """Return the pieces, with more worth for those of a shell output that report its failure.

    Each gains more than the best run of the same output has. So this decides which runs of an
    output stay, and hardly whether any does.
    """
    favoured = list(pieces)
    holders: Counter[Item] = Counter()
    for block_id, of_block in groupby(range(len(pieces)), key=lambda index: pieces[index].block):
        indexes = list(of_block)
        block = transcript.blocks[block_id]
        if len(indexes) < 2 or not _is_a_failed_command(block):
            continue
        if not holders:
            for piece in pieces:
                holders.update(piece.items)
        best = 0.0
        for index in indexes:
            shares = [worth(item) / holders[item] for item in pieces[index].items]
            best = max(best, pieces[index].base + fsum(shares))
        for index in _failing_runs(block, pieces, indexes):
            base = pieces[index].base + _OF_THE_BEST_RUN * best
            favoured[index] = pieces[index]._replace(base=base)
    return favoured


def _is_a_failed_command(block: Block) -> bool:
    if block.kind != "output" or not (block.call and block.call.kind == "shell"):
        return False
    # A pipe hides the command's status, but then its last lines still report the failure.
    return block.failed or reports_a_failure(block.bare_text[-_END_CHARACTERS:])


def _failing_runs(block: Block, pieces: Sequence[Piece[Item]], indexes: list[int]) -> set[int]:
    """The first and the last run that report a failure: as a rule a cause, and a summary."""
    lines = split_lines(block.text)
    found = set()
    for order in (indexes, indexes[::-1]):
        for index in order:
            first, last = pieces[index].lines or (1, len(lines))
            if reports_a_failure("".join(lines[first - 1 : last])):
                found.add(index)
                break
        if not found:
            break
    return found
