"""Order pieces of a context by what would be lost with them that is said nowhere else."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from heapq import heapify, heappop, heappush
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from lcc._tokens.estimate import IMAGE_TOKENS, estimate_tokens

if TYPE_CHECKING:
    from lcc._model import Block, Lines

WHOLE_STUB_TOKENS, PARTIAL_STUB_TOKENS = 22, 29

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
        tokens = IMAGE_TOKENS if block.image else estimate_tokens(text)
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
    holders: dict[Item, list[int]] = {}
    for index, piece in enumerate(pieces):
        for item in piece.items:
            holders.setdefault(item, []).append(index)
    # Whole numbers, so that the order of a set cannot change a sum.
    value = {item: round(worth(item) * 1e6) for item in holders}
    loss = [round(piece.base * 1e6) for piece in pieces]
    alone: list[list[Item]] = [[] for _ in pieces]
    left = {}
    for item, indexes in holders.items():
        left[item] = len(indexes)
        if len(indexes) == 1:
            loss[indexes[0]] += value[item]
            alone[indexes[0]].append(item)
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
        for item in pieces[index].items:
            left[item] -= 1
            if left[item] == 1:
                last = next(n for n in reversed(holders[item]) if not gone[n])
                loss[last] += value[item]
                alone[last].append(item)
        for side in (index - 1, index + 1):
            if 0 <= side < len(pieces) and pieces[side].block == pieces[index].block:
                heappush(queue, (price(side), side))
