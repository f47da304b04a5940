"""Order blocks and runs by what would be lost with them that is said nowhere else."""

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

WHOLE_STUB_TOKENS = 22
PARTIAL_STUB_TOKENS = 29

_UNITS = 10**6
"""Losses are whole millionths, so that the order in which they are added cannot change them."""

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
        """Make the piece for a run from `split_runs`. Each of its tokens is worth `per_token`."""
        tokens = block.image.tokens if block.image else estimate_tokens(text)
        return Piece(block.id, lines, tokens, items, per_token * tokens)


class _Coverage(Generic[Item]):
    """Which pieces are gone, and what would be lost with each of the others."""

    def __init__(self, pieces: Sequence[Piece[Item]], worth: Callable[[Item], float]) -> None:
        self._pieces = pieces
        self._worth = worth
        self.gone = [False] * len(pieces)
        self._holder_count = Counter(chain.from_iterable(piece.items for piece in pieces))
        # The sum of the indexes of an item's holders. With one holder left, it is that one's index.
        self._holder_sum: dict[Item, int] = {}
        self._own_items: list[list[Item]] = []
        self._shared_items: list[list[Item]] = []
        self._losses: list[int] = []
        for index, piece in enumerate(pieces):
            self._add(index, piece)

    def _add(self, index: int, piece: Piece[Item]) -> None:
        own = []
        shared = []
        for item in piece.items:
            if self._holder_count[item] == 1:
                own.append(item)
            else:
                shared.append(item)
                self._holder_sum[item] = self._holder_sum.get(item, 0) + index
        self._own_items.append(own)
        self._shared_items.append(shared)
        # `fsum` is exact, so the order of a set of items does not matter.
        loss = piece.base + math.fsum(map(self._worth, own))
        self._losses.append(round(loss * _UNITS))

    def neighbours(self, index: int) -> list[int]:
        """Return the runs just before and after this one in its block."""
        block = self._pieces[index].block
        found = []
        for other in (index - 1, index + 1):
            if 0 <= other < len(self._pieces) and self._pieces[other].block == block:
                found.append(other)
        return found

    def _stub_tokens(self, index: int) -> int:
        """Return how many tokens of stubs are added when this piece leaves.

        A run next to one that is gone shares its stub. One between two such makes one stub of two.
        """
        if self._pieces[index].lines is None:
            return WHOLE_STUB_TOKENS
        tokens = PARTIAL_STUB_TOKENS
        for neighbour in self.neighbours(index):
            if self.gone[neighbour]:
                tokens -= PARTIAL_STUB_TOKENS
        return tokens

    def price(self, index: int) -> float:
        """Return the loss for each token saved, if this piece left now."""
        saving = self._pieces[index].tokens - self._stub_tokens(index)
        return self._losses[index] / max(saving, 1)

    def remove(self, index: int) -> list[Item]:
        """Mark a piece as gone, and return the items that are lost with it."""
        self.gone[index] = True
        for item in self._shared_items[index]:
            self._holder_count[item] -= 1
            self._holder_sum[item] -= index
            if self._holder_count[item] == 1:
                last_holder = self._holder_sum[item]
                self._losses[last_holder] += round(self._worth(item) * _UNITS)
                self._own_items[last_holder].append(item)
        return self._own_items[index]


def order_by_coverage(
    pieces: Sequence[Piece[Item]], worth: Callable[[Item], float]
) -> Iterator[tuple[int, list[Item]]]:
    """Yield each piece's index and the items lost with it, least loss per saved token first.

    An item is lost only with the last piece that holds it. Ties go to the older piece.
    """
    coverage = _Coverage(pieces, worth)
    queue = [(coverage.price(index), index) for index in range(len(pieces))]
    heapify(queue)
    while queue:
        queued_price, index = heappop(queue)
        if coverage.gone[index]:
            continue
        # A price rises when the other holders of an item leave. It is enough to notice that here.
        price = coverage.price(index)
        if price > queued_price:
            heappush(queue, (price, index))
            continue
        yield index, coverage.remove(index)
        # A price falls when a run can share its neighbour's stub, so that run is queued again.
        for neighbour in coverage.neighbours(index):
            if not coverage.gone[neighbour]:
                heappush(queue, (coverage.price(neighbour), neighbour))
