"""Take a provider's proposals, in order, until the target is met."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from lcc._core.coverage import PARTIAL_STUB_TOKENS, WHOLE_STUB_TOKENS
from lcc._core.text import split_lines
from lcc._core.tokens.estimate import estimate_tokens

if TYPE_CHECKING:
    from lcc._core.model import Block, Lines
    from lcc._core.proposals import Proposal
    from lcc._pass.protect import Context
    from lcc._pass.rank import Ranked
    from lcc._plugins.settings import Settings

_SIZE_MARGIN = 0.95
"""A size is a ceiling, so aim under it by more than the estimate's usual error."""


_WORTH_MARGIN = 0.03
_SPARED_SHARE, _SPARED_SHARE_OF_SAVING, _URGENT_TARGET = 0.06, 0.2, 0.5


class Gap(NamedTuple):
    first: int
    last: int
    tokens: int
    reason: str

    @property
    def saving(self) -> int:
        return max(self.tokens - PARTIAL_STUB_TOKENS, 0)


class Cut:
    """What leaves one block: all of it, or gaps that grow together as runs are added."""

    def __init__(self, block: Block, size: int) -> None:
        self.block, self._size = block, size
        self.reason, self.whole, self.saving = "", False, 0
        self._gaps: list[Gap] = []
        self._lines: list[str] = []
        if block.token_limit is not None:
            # The client already cuts this much when it sends the block, so that saves nothing.
            self._unsent = estimate_tokens(block.text) - size
        else:
            self._unsent = 0
        self._gap_saving = 0

    @property
    def gaps(self) -> list[Gap]:
        """Those that are longer than their stubs."""
        return [gap for gap in self._gaps if gap.saving]

    def add(self, lines: Lines | None, reason: str) -> None:
        if self.whole:
            return
        self.reason = reason
        if lines:
            self._lines = self._lines or split_lines(self.block.text)
            self._add_gap(*lines, reason)
        if not lines or self._gaps[0][:2] == (1, len(self._lines)):
            self.whole, self.saving = True, max(self._size - WHOLE_STUB_TOKENS, 1)
            self._lines = []

    def _add_gap(self, first: int, last: int, reason: str) -> None:
        start = bisect_left(self._gaps, first - 1, key=lambda gap: gap.last)
        stop = bisect_right(self._gaps, last + 1, key=lambda gap: gap.first)
        touched = self._gaps[start:stop]
        tokens, position = 0, first
        for gap in touched:
            tokens += gap.tokens + self._tokens(position, gap.first - 1)
            position = gap.last + 1
        tokens += self._tokens(position, last)
        if touched:
            first, last = min(first, touched[0].first), max(last, touched[-1].last)
        self._gaps[start:stop] = [merged := Gap(first, last, tokens, reason)]
        self._gap_saving += merged.saving - sum(gap.saving for gap in touched)
        self.saving = max(self._gap_saving - self._unsent, 0)

    def _tokens(self, first: int, last: int) -> int:
        return estimate_tokens("".join(self._lines[first - 1 : last])) if first <= last else 0


@dataclass(frozen=True)
class Selection:
    cuts: dict[int, Cut]
    reached: bool
    spared: Collection[Lines] = ()
    """Segments of a plain text that stay because kept ones refer to them."""

    @property
    def saving(self) -> int:
        return sum(cut.saving for cut in self.cuts.values())


def _tokens_to_save(context: Context, settings: Settings) -> float:
    """How many tokens the cuts must free, beside the thinking that goes with any of them."""
    total = sum(context.sizes)
    if not settings.max_tokens:
        wanted = total * settings.reduce
    elif total <= settings.max_tokens:
        wanted = 0
    elif context.transcript.is_plain_text:
        wanted = total - settings.max_tokens * _SIZE_MARGIN
    else:
        # A conversation that is cut to just under its ceiling is over it again a turn later.
        worth_it = total * min(settings.min_reduction + _WORTH_MARGIN, 1)
        wanted = max(total - settings.max_tokens * _SIZE_MARGIN, worth_it)
    if not wanted:
        return 0
    return max(wanted - _thinking_that_goes(context), 1)


def _thinking_that_goes(context: Context) -> int:
    tokens = 0
    for number, replacement in context.thinking_edits.items():
        if replacement is None:
            tokens += context.sizes[number]
    return tokens


def _runs(block: Block, lines: Lines | None, spared: Collection[Lines]) -> Iterator[Lines | None]:
    """In a plain text, only the whole segments within a proposal can go."""
    if not block.segments:
        yield lines
        return
    first, last = lines or (1, block.segments[-1][1])
    start = bisect_left(block.segments, first, key=lambda segment: segment[0])
    stop = bisect_right(block.segments, last, key=lambda segment: segment[1])
    yield from (segment for segment in block.segments[start:stop] if segment not in spared)


def take(
    context: Context, proposals: Iterable[Proposal], wanted: float, spared: Collection[Lines] = ()
) -> Selection:
    cuts: dict[int, Cut] = {}
    saved = 0
    for number, reason, lines in proposals:
        block = context.candidates[number]
        for run in _runs(block, lines, spared):
            if saved >= wanted:
                break
            cut = cuts.get(number) or cuts.setdefault(number, Cut(block, context.sizes[number]))
            saved -= cut.saving
            cut.add(run, reason)
            saved += cut.saving
        if saved >= wanted:
            break
    return Selection({n: cut for n, cut in cuts.items() if cut.saving}, saved >= wanted, spared)


def _tokens_to_spare(saving: int, total: int, settings: Settings) -> float:
    """Short of the target either way, the last few points cost the most that is needed.

    Nothing is spared for a user who asks for more than half, or if it makes the pass not worth it.
    """
    if settings.max_tokens or settings.reduce > _URGENT_TARGET:
        return 0
    above_worth = saving - (settings.min_reduction + _WORTH_MARGIN) * total
    return min(_SPARED_SHARE * total, _SPARED_SHARE_OF_SAVING * saving, above_worth)


def select(context: Context, ranked: Ranked, settings: Settings, at_least: float = 0) -> Selection:
    """Choose the cuts that meet the target, or that save `at_least` so many tokens if more."""
    wanted = max(_tokens_to_save(context, settings), at_least)
    selection = take(context, ranked.proposals, wanted)
    if context.transcript.is_plain_text and len(selection.cuts) == 1:
        from lcc._pass.referrals import referred_segments

        (cut,) = selection.cuts.values()
        text = context.transcript.blocks[cut.block.id]
        if not cut.whole and (spared := referred_segments(text, cut.gaps)):
            sparing = take(context, ranked.proposals, wanted, spared)
            if sparing.reached or not settings.max_tokens:
                return sparing
    elif ranked.spare_last and not selection.reached:
        spare = _tokens_to_spare(selection.saving, sum(context.sizes), settings)
        if spare > 0:
            return replace(take(context, ranked.proposals, selection.saving - spare), reached=False)
    return selection
