"""Order pieces of a context by what would be lost with them that is said nowhere else."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from heapq import heapify, heappop, heappush
from itertools import chain
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from lcc._core.tokens.estimate import estimate_tokens

if TYPE_CHECKING:
    from lcc._core.model import Block, Lines

WHOLE_STUB_TOKENS, PARTIAL_STUB_TOKENS = 22, 29
_UNITS = 10**6

Item = TypeVar("Item", bound=Hashable)


class Piece(NamedTuple, Generic[Item]):
    """A whole block or a run of its lines. The runs of one block stand together, in order."""

    block: int
    lines: Lines | None
    tokens: int
    items: Collection[Item]
    """What it says, each thing once. Leave out what protected blocks say too."""
    base: float = 0.0
    """What it is worth apart from its items."""

    @staticmethod
    def of(
        block: Block, lines: Lines | None, text: str, items: Collection[Item], per_token: float = 0
    ) -> Piece[Item]:
        """For one of `split_runs`, with a base worth for each of its tokens."""
        tokens = block.image.tokens if block.image else estimate_tokens(text)
        return Piece(block.id, lines, tokens, items, per_token * tokens)


def _stub_cost(pieces: Sequence[Piece[Item]], gone: bytearray, index: int) -> int:
    """A run next to a gap needs no stub of its own, and one between two gaps saves one."""
    piece = pieces[index]
    if piece.lines is None:
        return WHOLE_STUB_TOKENS
    sides = (n for n in (index - 1, index + 1) if 0 <= n < len(pieces))
    return PARTIAL_STUB_TOKENS * (1 - sum(gone[n] for n in sides if pieces[n].block == piece.block))


def order_by_coverage(
    pieces: Sequence[Piece[Item]], worth: Callable[[Item], float]
) -> Iterator[tuple[int, list[Item]]]:
    """Indexes of the pieces, least loss per saved token first, each with the items it takes along.

    An item is lost only with the last piece that holds it. Ties go to the older piece.
    """
    left = Counter(chain.from_iterable(piece.items for piece in pieces))
    alone: list[list[Item]] = []
    shared: list[list[Item]] = []
    index_sum: dict[Item, int] = {}  # of an item's holders: with one left, it is that one's index
    for index, piece in enumerate(pieces):
        alone.append([item for item in piece.items if left[item] == 1])
        shared.append([item for item in piece.items if left[item] > 1])
        for item in shared[index]:
            index_sum[item] = index_sum.get(item, 0) + index
    # Exact sums and whole numbers, so that the order of a set cannot change a result.
    loss = [
        round((piece.base + math.fsum(map(worth, own))) * _UNITS)
        for piece, own in zip(pieces, alone, strict=True)
    ]
    gone = bytearray(len(pieces))

    def price(index: int) -> float:
        return loss[index] / max(pieces[index].tokens - _stub_cost(pieces, gone, index), 1)

    queue = [(price(index), index) for index in range(len(pieces))]
    heapify(queue)
    while queue:
        listed, index = heappop(queue)
        if gone[index]:
            continue
        if (now := price(index)) > listed:
            heappush(queue, (now, index))
            continue
        gone[index] = 1
        yield index, alone[index]
        for item in shared[index]:
            left[item] -= 1
            index_sum[item] -= index
            if left[item] == 1:
                loss[index_sum[item]] += round(worth(item) * _UNITS)
                alone[index_sum[item]].append(item)
        for side in (index - 1, index + 1):
            if 0 <= side < len(pieces) and pieces[side].block == pieces[index].block:
                heappush(queue, (price(side), side))
