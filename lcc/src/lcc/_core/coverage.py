"""Order blocks and runs by what would be lost with them that is said nowhere else.

The order is found backwards. From an empty context, it keeps whatever adds the most worth for each
token, again and again. What is kept last leaves first. That way the first run of an output pays
for its call, which must then stay whole.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import chain
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from lcc._core.proposals import ENTRY_TOKENS, NOTE_TOKENS, QUOTE_TOKENS, Unit
from lcc._core.tokens.estimate import estimate_tokens

if TYPE_CHECKING:
    from lcc._core.model import Block, Lines

WHOLE_STUB_TOKENS = 22
PARTIAL_STUB_TOKENS = 29

_TYPICAL_TARGET_TOKENS = 15
_PRECISION = 10**9
"""Worths are whole billionths, so that the order in which they are added cannot change a sum."""
_STALE_SHARE = 0.95
"""An offer that has fallen below this share of its place in the queue is queued again."""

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
    """Which pieces are kept, and what each of the others would add."""

    def __init__(self, pieces: Sequence[Piece[Item]], worth: Callable[[Item], float]) -> None:
        self.pieces = pieces
        self.kept = [False] * len(pieces)
        counts = Counter(chain.from_iterable([piece.items for piece in pieces]))
        self._missing = {item: round(worth(item) * _PRECISION) for item in counts}
        """The worth of each item. One that several pieces hold leaves when the first is kept."""
        self._holders: dict[Item, list[int]] = {}
        """Only for the items that several pieces hold. Most have one."""
        for item, count in counts.items():
            if count > 1:
                self._holders[item] = []
        self._shared = []
        """Of each piece, the items that others hold too."""
        self.gains = []
        for index, piece in enumerate(pieces):
            shared = tuple(filter(self._holders.__contains__, piece.items))
            self._shared.append(shared)
            for item in shared:
                self._holders[item].append(index)
            of_items = sum(map(self._missing.__getitem__, piece.items))
            self.gains.append(round(piece.base * _PRECISION) + of_items)

    def gain_beside(self, index: int, counted: set[Item]) -> int:
        """Return what a piece would add beside the items in `counted`, and add its own to them."""
        gain = self.gains[index]
        shared = self._shared[index]
        if shared:
            for item in counted.intersection(shared):
                gain -= self._missing.get(item, 0)
            counted.update(shared)
        return gain

    def keep(self, index: int) -> list[Item]:
        """Mark a piece as kept, and return the items that no other kept piece holds."""
        self.kept[index] = True
        missing = self._missing
        added = list(filter(missing.__contains__, self.pieces[index].items))
        gains = self.gains
        for item in filter(missing.__contains__, self._shared[index]):
            worth = missing.pop(item)
            for holder in self._holders[item]:
                gains[holder] -= worth
        return added


class _Costs:
    """The tokens that keeping each piece would add, with those of stubs or of a quote's fence.

    A run in the middle of a gap makes two stubs of one, and one that fills a gap ends its stub.
    """

    def __init__(self, pieces: Sequence[Piece[Item]], quoted: Collection[int]) -> None:
        self.neighbours: list[list[int]] = [[] for _ in pieces]
        """Of each piece, the runs just before and after it in its block."""
        for index in range(1, len(pieces)):
            if pieces[index - 1].block == pieces[index].block:
                self.neighbours[index - 1].append(index)
                self.neighbours[index].append(index - 1)
        self.tokens = []
        self._spared = []
        """Of each piece, what it costs less for each neighbour that is kept."""
        for index, piece in enumerate(pieces):
            if index in quoted:
                self.tokens.append(piece.tokens + QUOTE_TOKENS)
                self._spared.append(QUOTE_TOKENS)
            elif piece.lines is None:
                self.tokens.append(piece.tokens - WHOLE_STUB_TOKENS)
                self._spared.append(0)
            else:
                new_stubs = len(self.neighbours[index]) - 1
                self.tokens.append(piece.tokens + PARTIAL_STUB_TOKENS * new_stubs)
                self._spared.append(PARTIAL_STUB_TOKENS)

    def tokens_beside(self, index: int, also_kept: Collection[int]) -> int:
        tokens = self.tokens[index]
        for other in self.neighbours[index]:
            if other in also_kept:
                tokens -= self._spared[index]
        return tokens

    def keep(self, index: int) -> None:
        for other in self.neighbours[index]:
            self.tokens[other] -= self._spared[other]


@dataclass
class _Group:
    """Pieces that have a cost in common, which the first of them to be kept must pay.

    A unit has two groups: its outputs, which need their call, and its inputs, which need a line in
    a note.
    """

    pieces: list[int]
    common_cost: int
    is_quoted: bool = False
    needs: list[int] = field(default_factory=list)
    """The pieces that must stay if any of these does: the inputs of their call."""
    is_paid_for: bool = False


_Offer = tuple[float, list[int]]
"""A worth for each token, and the pieces that have it if they are kept together."""


def _make_groups(pieces: Sequence[Piece[Item]], units: Iterable[Unit]) -> list[_Group]:
    """Return groups that hold each piece once."""
    pieces_of_block: dict[int, list[int]] = {}
    for index, piece in enumerate(pieces):
        pieces_of_block.setdefault(piece.block, []).append(index)

    def take_pieces(blocks: Iterable[int]) -> list[int]:
        taken: list[int] = []
        for block in blocks:
            taken += pieces_of_block.pop(block, ())
        return taken

    groups = []
    for unit in units:
        inputs = take_pieces(unit.inputs)
        # A call that stays may part one note into two.
        of_call = unit.framing + NOTE_TOKENS // 2 + WHOLE_STUB_TOKENS * len(unit.outputs)
        groups.append(_Group(take_pieces(unit.outputs), of_call, needs=inputs))
        groups.append(_Group(inputs, ENTRY_TOKENS + _TYPICAL_TARGET_TOKENS, is_quoted=True))
    for of_block in pieces_of_block.values():
        groups.append(_Group(of_block, 0))
    return [group for group in groups if group.pieces]


class _Chooser(Generic[Item]):
    """Keeps the best offer, again and again.

    A piece in the queue stands for itself once its group is paid for, and until then for the group.
    """

    def __init__(self, coverage: _Coverage[Item], groups: Sequence[_Group]) -> None:
        self._coverage = coverage
        self._queue: list[tuple[float, int]] = []
        self._group_of: dict[int, _Group] = {}
        self._needed_by: dict[int, _Group] = {}
        quoted: set[int] = set()
        for group in groups:
            self._group_of.update(dict.fromkeys(group.pieces, group))
            self._needed_by.update(dict.fromkeys(group.needs, group))
            if group.is_quoted:
                quoted.update(group.pieces)
        self._costs = _Costs(coverage.pieces, quoted)
        self._quotes_kept: dict[int, int] = {}
        """By the first piece of a call's outputs, how many runs of its inputs are kept."""
        for group in groups:
            self._enqueue(group.pieces[0])

    def _enqueue(self, index: int) -> None:
        if not self._coverage.kept[index]:
            worth_per_token, _ = self._offer(index)
            heappush(self._queue, (-worth_per_token, -index))  # of equals the newer is kept first

    def _density(self, index: int) -> float:
        tokens = self._costs.tokens[index]
        return self._coverage.gains[index] / (tokens if tokens > 0 else 1)

    def _offer(self, index: int) -> _Offer:
        group = self._group_of[index]
        if group.is_paid_for:
            return self._density(index), [index]
        return self._first_offer(group)

    def _first_offer(self, group: _Group) -> _Offer:
        """Return the group's densest pieces, as many as best spread its common cost."""
        coverage = self._coverage
        counted: set[Item] = set()
        needed = []
        gain = 0
        cost = group.common_cost
        for index in group.needs:
            if not coverage.kept[index]:
                needed.append(index)
                gain += coverage.gain_beside(index, counted)
                cost += coverage.pieces[index].tokens

        best = -1.0
        chosen: set[int] = set()
        for index in sorted(group.pieces, key=self._density, reverse=True):
            gain += coverage.gain_beside(index, counted)
            cost += self._costs.tokens_beside(index, chosen)
            density = gain / (cost if cost > 0 else 1)
            if density <= best:
                break
            best = density
            chosen.add(index)
        return best, sorted(chosen) + needed

    def _enqueue_what_got_cheaper(self, index: int) -> None:
        """Queue again what costs less now that this piece is kept."""
        group = self._group_of[index]
        cheaper = self._costs.neighbours[index] if group.is_paid_for else group.pieces
        group.is_paid_for = True
        for other in cheaper:
            self._enqueue(other)
        outputs = self._needed_by.get(index)
        if outputs and not outputs.is_paid_for:
            first = outputs.pieces[0]
            count = self._quotes_kept[first] = self._quotes_kept.get(first, 0) + 1
            # Only now and then, since a long input would otherwise make the work quadratic.
            if count.bit_count() == 1 or count == len(outputs.needs):
                self._enqueue(first)

    def keep_all(self) -> list[tuple[int, list[Item]]]:
        """Return the pieces in the order in which they are kept, with the items that each adds."""
        order = []
        while self._queue:
            negated_worth, negated_index = heappop(self._queue)
            if self._coverage.kept[-negated_index]:
                continue
            # An offer falls when other pieces bring its items. It is enough to notice that here.
            worth_per_token, offered = self._offer(-negated_index)
            if worth_per_token < _STALE_SHARE * -negated_worth:
                heappush(self._queue, (-worth_per_token, negated_index))
                continue
            for index in offered:
                order.append((index, self._coverage.keep(index)))
                self._costs.keep(index)
            for index in offered:
                self._enqueue_what_got_cheaper(index)
        return order


def order_by_coverage(
    pieces: Sequence[Piece[Item]], worth: Callable[[Item], float], units: Iterable[Unit] = ()
) -> Iterator[tuple[int, list[Item]]]:
    """Yield each piece's index and the items lost with it, least loss per saved token first.

    An item is lost only with the last piece that holds it. Ties go to the older piece. With a
    request's `units`, the order counts what folding frees and what a quote costs.
    """
    chooser = _Chooser(_Coverage(pieces, worth), _make_groups(pieces, units))
    return reversed(chooser.keep_all())
