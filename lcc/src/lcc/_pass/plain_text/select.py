"""Choose the runs of a plain text that leave.

It works backwards: from a text without all that was proposed, it puts back the most needed runs
while they fit. So only what stays is measured, and the room is used to the last line.
"""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from lcc._core.coverage import PARTIAL_STUB_TOKENS
from lcc._core.stubs import TYPICAL_ID
from lcc._core.text_kinds import is_log
from lcc._core.tokens.counter import TokenCounter
from lcc._core.tokens.estimate import estimate_tokens
from lcc._pass.plain_text.cutting import cut_text
from lcc._pass.plain_text.referrals import referred_runs
from lcc._pass.removal import Removal, RemovedRun
from lcc._pass.tally import Selection

if TYPE_CHECKING:
    from lcc._core.model import Block, Lines
    from lcc._core.proposals import Proposal
    from lcc._pass.protect import Prepared
    from lcc._pass.rank import Ranked
    from lcc._plugins.settings import Settings

_ESTIMATE_MARGIN = 1.12
_MARGIN_FOR_A_LETTER = 0.16
"""The estimate knows no words. If a word is rare, each letter after its fourth adds this much."""
_LATER_LETTERS = r"[a-z]{4}([a-z]+)"
_FULL_ENOUGH = 0.98
_MOST_TRIES = 5
_MOST_MISSES = 30
"""Under a ceiling, so many runs that do not fit are passed over for smaller ones."""
_BEFORE_REFERRED = 0.6
"""This share of the room goes to the most needed runs, before those that they refer to."""
_SHORT_CHARACTERS = 400
"""A longer run always has more tokens than its stub."""

# What becomes of a line. There is a byte for each.
_STAYS = b"s"
_GONE = b"g"
_FREE = b"f"


class _Piece(NamedTuple):
    """Lines that one proposal is the first to offer."""

    block: Block
    first: int
    last: int
    reason: str

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.block.text_of((self.first, self.last)))


def _mark(fates: bytearray, lines: Lines, fate: bytes) -> None:
    first, last = lines
    fates[first - 1 : last] = fate * (last - first + 1)


def _runs_with(fates: bytearray, fate: bytes, within: Lines | None = None) -> list[Lines]:
    first, last = within or (1, len(fates))
    runs = []
    for found in re.compile(fate + b"+").finditer(fates, first - 1, last):
        runs.append((found.start() + 1, found.end()))
    return runs


def _is_worth_a_stub(block: Block, lines: Lines) -> bool:
    first, last = lines
    length = block.line_starts[last] - block.line_starts[first - 1]
    if length == len(block.text) or length > _SHORT_CHARACTERS:
        return True
    return min(length, estimate_tokens(block.text_of(lines))) > PARTIAL_STUB_TOKENS


class _Offers:
    """The proposals as pieces that do not overlap, and the text without all of them."""

    def __init__(self, prepared: Prepared, proposals: Iterable[Proposal]) -> None:
        self.prepared = prepared
        self.fates: dict[int, bytearray] = {}
        for block in prepared.candidates.values():
            self.fates[block.id] = bytearray(_STAYS * (len(block.line_starts) - 1))
            for lines in block.segments:
                _mark(self.fates[block.id], lines, _FREE)
        self.pieces: list[_Piece] = []
        """The most needed first."""
        for block_id, reason, proposed in proposals:
            block = prepared.candidates[block_id]
            for lines in [proposed] if proposed else block.segments:
                for first, last in _runs_with(self.fates[block_id], _FREE, lines):
                    _mark(self.fates[block_id], (first, last), _GONE)
                    self.pieces.append(_Piece(block, first, last, reason))
        self.pieces.reverse()
        self.tokens_left = sum(prepared.sizes)
        for block_id, fates in self.fates.items():
            self.fates[block_id] = fates.replace(_FREE, _STAYS)
            self.tokens_left += self._tokens_left_of(block_id) - prepared.sizes[block_id]

    def _tokens_left_of(self, block_id: int) -> int:
        fates = self.fates[block_id]
        tokens = PARTIAL_STUB_TOKENS * len(_runs_with(fates, _GONE))
        for lines in _runs_with(fates, _STAYS):
            tokens += estimate_tokens(self.prepared.candidates[block_id].text_of(lines))
        return tokens


class _Filling:
    """One try at filling the room."""

    def __init__(self, offers: _Offers) -> None:
        self._offers = offers
        self._fates = {block_id: fates.copy() for block_id, fates in offers.fates.items()}
        self.tokens = offers.tokens_left
        """Estimated, with those of the stubs."""
        self.referred: Collection[Lines] = ()

    def _is_gone(self, piece: _Piece) -> bool:
        return self._fates[piece.block.id].startswith(_GONE, piece.first - 1)

    def _cost(self, piece: _Piece) -> int:
        """A piece in the middle of a gap makes two stubs of one, and one that fills it, none."""
        fates = self._fates[piece.block.id]
        beside = fates[max(piece.first - 2, 0) : piece.first - 1]
        beside += fates[piece.last : piece.last + 1]
        return piece.tokens + PARTIAL_STUB_TOKENS * (beside.count(_GONE) - 1)

    def keep(self, piece: _Piece, room: float) -> bool:
        """Put a piece back if all then fits in the room. Returns whether it stays."""
        if not self._is_gone(piece):
            return True
        cost = self._cost(piece)
        if cost > 0 and self.tokens + cost > room:
            return False
        _mark(self._fates[piece.block.id], (piece.first, piece.last), _STAYS)
        self.tokens += cost
        return True

    def fill(self, room: float, misses: int = 0) -> None:
        """Put back the most needed pieces, until one more than `misses` have not fitted."""
        for piece in self._offers.pieces:
            if self.keep(piece, room):
                continue
            if misses and piece.tokens > room:
                self._keep_start_of(piece, room)
            if not misses:
                break
            misses -= 1

    def _keep_start_of(self, piece: _Piece, room: float) -> None:
        for line in range(piece.first, piece.last + 1):
            if not self.keep(piece._replace(first=line, last=line), room):
                break

    def gaps(self) -> Iterator[tuple[Block, list[Lines]]]:
        """Yield each block with those of its removed runs that are longer than their stubs."""
        for block_id, fates in self._fates.items():
            block = self._offers.prepared.candidates[block_id]
            runs = []
            for first, last in _runs_with(fates, _GONE):
                if _is_worth_a_stub(block, (first, last)):
                    runs.append((first, last))
            yield block, runs

    def selection(self, reached: bool) -> Selection:
        reasons = {}
        for piece in self._offers.pieces:
            reasons[piece.block.id, piece.first] = piece.reason
        removals = {}
        for block, runs in self.gaps():
            removed = []
            for first, last in runs:
                reason = reasons.get((block.id, first), "it is larger than the room")
                removed.append(RemovedRun(first, last, 0, reason))
            if removed:
                removals[block.id] = Removal.of_runs(block, removed)
        saving = sum(self._offers.prepared.sizes) - self.tokens
        return Selection(removals, reached, saving, self.referred)


def select_text(
    prepared: Prepared, ranked: Ranked, settings: Settings, at_least: float
) -> Selection:
    """Choose the runs that meet the target, or that save `at_least` so many tokens if more."""
    total = sum(prepared.sizes)
    if not (settings.max_tokens or settings.reduce or at_least):
        return Selection({}, reached=True)
    offers = _Offers(prepared, ranked.proposals)
    if not offers.pieces:
        return Selection({}, reached=total <= settings.max_tokens)
    if settings.max_tokens and not at_least:
        return _select_under_ceiling(offers, settings.max_tokens)
    room = total - max(at_least, 0 if settings.max_tokens else total * settings.reduce)
    filling = _fill(offers, room, is_ceiling=bool(settings.max_tokens))
    return filling.selection(reached=filling.tokens <= room)


def _fill(offers: _Offers, room: float, *, is_ceiling: bool) -> _Filling:
    """Fill the room with the most needed pieces, and those that they refer to."""
    misses = _MOST_MISSES if is_ceiling else 0
    filling = _Filling(offers)
    filling.fill(room, misses)
    referred = _referred_runs(filling)
    if not referred:
        return filling
    filling = _Filling(offers)
    filling.referred = referred
    filling.keep(offers.pieces[0], room)
    filling.fill(room * _BEFORE_REFERRED)
    for piece in offers.pieces:
        if (piece.first, piece.last) in referred:
            filling.keep(piece, room if is_ceiling else math.inf)
    filling.fill(room, misses)
    return filling


def _referred_runs(filling: _Filling) -> set[Lines]:
    gaps = list(filling.gaps())
    if len(gaps) != 1:
        return set()
    block, runs = gaps[0]
    # The lines of a log share names without referring to each other.
    return set() if is_log(block.text) else referred_runs(block, runs)


def most_tokens_in(texts: list[str], counter: TokenCounter) -> float:
    """Return the count of some texts, or with no vocabulary, their estimate with a margin."""
    tokens = sum(counter.count(texts))
    if not counter.approximate_because:
        return tokens
    letters = 0
    for text in texts:
        letters += sum(map(len, re.findall(_LATER_LETTERS, text)))
    return _ESTIMATE_MARGIN * tokens + _MARGIN_FOR_A_LETTER * letters


def _select_under_ceiling(offers: _Offers, ceiling: int) -> Selection:
    """Fill the room by estimates, count the result, and correct the room until it is just full."""
    prepared = offers.prepared
    counter = prepared.counter or TokenCounter(approximate_because="none was given")
    # The id's digits count too. As a rule they are those of the text's own digest.
    blob_id = prepared.transcript.session or TYPICAL_ID

    def count(filling: _Filling) -> float:
        texts = [block.text for block in prepared.transcript.blocks]
        for block, runs in filling.gaps():
            texts[block.id], _ = cut_text(prepared, block.id, runs, blob_id)
        return most_tokens_in(texts, counter)

    best = _Filling(offers)
    best_count = 0.0
    room = float(ceiling)
    for _ in range(_MOST_TRIES):
        filling = _fill(offers, room, is_ceiling=True)
        tokens = count(filling)
        if best_count < tokens <= ceiling:
            best = filling
            best_count = tokens
        if best_count >= _FULL_ENOUGH * ceiling:
            break
        if tokens > ceiling:
            room = min(room, filling.tokens)
        room *= ceiling / tokens * (1 + _FULL_ENOUGH) / 2
    return best.selection(reached=best_count > 0 or count(best) <= ceiling)
