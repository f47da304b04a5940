"""Order blocks and runs by what would be lost with them that is said nowhere else.

The order is found backwards. From an empty context, it keeps whatever adds the most worth for each
token, again and again. What is kept last leaves first. That way the first run of an output pays
for its call, which must then stay whole.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from heapq import heappop, heappush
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
    """Which pieces are kept, and what each of the others would add and cost."""

    def __init__(self, pieces: Sequence[Piece[Item]], worth: Callable[[Item], float]) -> None:
        self.pieces = pieces
        self.kept = [False] * len(pieces)
        self._holders: dict[Item, list[int]] = {}
        for index, piece in enumerate(pieces):
            for item in piece.items:
                self._holders.setdefault(item, []).append(index)
        self._missing = {item: round(worth(item) * _PRECISION) for item in self._holders}
        """The worth of each item that no kept piece holds."""
        self.gains = []
        for piece in pieces:
            of_items = sum(map(self._missing.__getitem__, piece.items))
            self.gains.append(round(piece.base * _PRECISION) + of_items)

    def gain_beside(self, index: int, counted: set[Item]) -> int:
        """Return what a piece would add beside the items in `counted`, and add its own to them."""
        items = self.pieces[index].items
        gain = self.gains[index]
        for item in counted.intersection(items):
            gain -= self._missing.get(item, 0)
        counted.update(items)
        return gain

    def neighbours(self, index: int) -> list[int]:
        """Return the runs just before and after this one in its block."""
        block = self.pieces[index].block
        found = []
        for other in (index - 1, index + 1):
            if 0 <= other < len(self.pieces) and self.pieces[other].block == block:
                found.append(other)
        return found

    def cost(self, index: int, is_quote: bool, also_kept: Collection[int] = ()) -> int:
        """Return the tokens that keeping a piece adds, with those of stubs or of a quote's fence.

        A run in the middle of a gap makes two stubs of one, and one that fills a gap ends its stub.
        """
        kept_neighbours = 0
        gone_neighbours = 0
        for other in self.neighbours(index):
            if self.kept[other] or other in also_kept:
                kept_neighbours += 1
            else:
                gone_neighbours += 1
        tokens = self.pieces[index].tokens
        if is_quote:
            return tokens + QUOTE_TOKENS * (1 - kept_neighbours)
        if self.pieces[index].lines is None:
            return tokens - WHOLE_STUB_TOKENS
        return tokens + PARTIAL_STUB_TOKENS * (gone_neighbours - 1)

    def keep(self, index: int) -> list[Item]:
        """Mark a piece as kept, and return the items that no other kept piece holds."""
        self.kept[index] = True
        added = []
        for item in self.pieces[index].items:
            if item in self._missing:
                added.append(item)
                worth = self._missing.pop(item)
                for holder in self._holders[item]:
                    self.gains[holder] -= worth
        return added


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


class _Offer(NamedTuple):
    """Pieces to keep together."""

    worth_per_token: float
    pieces: list[int]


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
        for group in groups:
            self._group_of.update(dict.fromkeys(group.pieces, group))
            self._needed_by.update(dict.fromkeys(group.needs, group))
        self._quotes_kept: dict[int, int] = {}
        """By the first piece of a call's outputs, how many runs of its inputs are kept."""
        for group in groups:
            self._enqueue(group.pieces[0])

    def _enqueue(self, index: int) -> None:
        if not self._coverage.kept[index]:
            # Of equal offers the newer is kept first.
            heappush(self._queue, (-self._offer(index).worth_per_token, -index))

    def _offer(self, index: int) -> _Offer:
        group = self._group_of[index]
        if not group.is_paid_for:
            return self._first_offer(group)
        cost = self._coverage.cost(index, group.is_quoted)
        return _Offer(self._coverage.gains[index] / max(cost, 1), [index])

    def _first_offer(self, group: _Group) -> _Offer:
        """Return the group's densest pieces, as many as best spread its common cost."""
        coverage = self._coverage
        counted: set[Item] = set()
        needed = [index for index in group.needs if not coverage.kept[index]]
        gain = 0
        cost = group.common_cost
        for index in needed:
            gain += coverage.gain_beside(index, counted)
            cost += coverage.pieces[index].tokens

        def density(index: int) -> float:
            return coverage.gains[index] / max(coverage.cost(index, group.is_quoted), 1)

        best = -1.0
        chosen: set[int] = set()
        for index in sorted(group.pieces, key=density, reverse=True):
            gain += coverage.gain_beside(index, counted)
            cost += coverage.cost(index, group.is_quoted, chosen)
            if gain / max(cost, 1) <= best:
                break
            best = gain / max(cost, 1)
            chosen.add(index)
        return _Offer(best, sorted(chosen) + needed)

    def _enqueue_what_got_cheaper(self, index: int) -> None:
        """Queue again what costs less now that this piece is kept."""
        group = self._group_of[index]
        cheaper = self._coverage.neighbours(index) if group.is_paid_for else group.pieces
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

    def keep_all(self) -> Iterator[tuple[int, list[Item]]]:
        """Yield each piece as it is kept, with the items that it adds."""
        while self._queue:
            negated_worth, negated_index = heappop(self._queue)
            if self._coverage.kept[-negated_index]:
                continue
            # An offer falls when other pieces bring its items. It is enough to notice that here.
            offer = self._offer(-negated_index)
            if offer.worth_per_token < _STALE_SHARE * -negated_worth:
                heappush(self._queue, (-offer.worth_per_token, negated_index))
                continue
            for index in offer.pieces:
                yield index, self._coverage.keep(index)
            for index in offer.pieces:
                self._enqueue_what_got_cheaper(index)


def order_by_coverage(
    pieces: Sequence[Piece[Item]], worth: Callable[[Item], float], units: Iterable[Unit] = ()
) -> Iterator[tuple[int, list[Item]]]:
    """Yield each piece's index and the items lost with it, least loss per saved token first.

    An item is lost only with the last piece that holds it. Ties go to the older piece. With a
    request's `units`, the order counts what folding frees and what a quote costs.
    """
    chooser = _Chooser(_Coverage(pieces, worth), _make_groups(pieces, units))
    return reversed(list(chooser.keep_all()))
