"""Take a provider's proposals, in order, until the target is met."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import TYPE_CHECKING

from lcc._core.edits import RemoveThinking
from lcc._pass.removal import Removal

if TYPE_CHECKING:
    from lcc._core.model import Block, Lines
    from lcc._core.proposals import Proposal
    from lcc._pass.protect import Prepared
    from lcc._pass.rank import Ranked
    from lcc._plugins.settings import Settings

_CEILING_MARGIN = 0.95
"""Aim under a ceiling by more than the estimate's usual error."""
_WORTH_MARGIN = 0.03
"""Aim above `min_reduction` by as much."""
_URGENT_SHARE = 0.5
_LEFT_IN_OF_CONTEXT = 0.06
_LEFT_IN_OF_SAVING = 0.2


@dataclass(frozen=True)
class Selection:
    removals: dict[int, Removal]
    """By block id."""
    reached: bool
    """Whether it meets the target, by the estimate."""
    referred: Collection[Lines] = ()
    """Runs of a plain text that stay because kept ones refer to them."""

    @property
    def saving(self) -> int:
        return sum(removal.saving for removal in self.removals.values())


def select(
    prepared: Prepared, ranked: Ranked, settings: Settings, at_least: float = 0
) -> Selection:
    """Choose the removals that meet the target, or that save `at_least` so many tokens if more."""
    wanted = max(_tokens_to_save(prepared, settings), at_least)
    selection = take(prepared, ranked.proposals, wanted)
    if prepared.kind == "text" and len(selection.removals) == 1:
        referred = _referred_runs(prepared, selection)
        if referred:
            with_referred = take(prepared, ranked.proposals, wanted, referred)
            if with_referred.reached or not settings.max_tokens:
                return with_referred
    elif ranked.spare_last and not selection.reached:
        left_in = _tokens_to_leave_in(selection.saving, sum(prepared.sizes), settings)
        if left_in > 0:
            shallower = take(prepared, ranked.proposals, selection.saving - left_in)
            return replace(shallower, reached=False)
    return selection


def take(
    prepared: Prepared,
    proposals: Iterable[Proposal],
    wanted: float,
    referred: Collection[Lines] = (),
) -> Selection:
    """Take proposals in their order until they save `wanted` tokens."""
    removals: dict[int, Removal] = {}
    saved = 0
    for block, lines, reason in _offers(prepared, proposals, referred):
        if saved >= wanted:
            break
        if block.id not in removals:
            removals[block.id] = Removal(block, prepared.sizes[block.id])
        removal = removals[block.id]
        saved -= removal.saving
        removal.add(lines, reason)
        saved += removal.saving
    worthwhile = {block_id: each for block_id, each in removals.items() if each.saving}
    return Selection(worthwhile, saved >= wanted, referred)


def _offers(
    prepared: Prepared, proposals: Iterable[Proposal], referred: Collection[Lines]
) -> Iterator[tuple[Block, Lines | None, str]]:
    """What each proposal offers. Of a plain text, that is each of the reader's runs within it."""
    for block_id, reason, lines in proposals:
        block = prepared.candidates[block_id]
        if not block.segments:
            yield block, lines, reason
            continue
        first, last = lines or (1, block.segments[-1][1])
        start = bisect_left(block.segments, first, key=itemgetter(0))
        stop = bisect_right(block.segments, last, key=itemgetter(1))
        for run in block.segments[start:stop]:
            if run not in referred:
                yield block, run, reason


def _tokens_to_save(prepared: Prepared, settings: Settings) -> float:
    """How many tokens the removals must free, beside the thinking that goes with any of them."""
    total = sum(prepared.sizes)
    if not settings.max_tokens:
        wanted = total * settings.reduce
    elif total <= settings.max_tokens:
        wanted = 0
    elif prepared.kind == "text":
        wanted = total - settings.max_tokens * _CEILING_MARGIN
    else:
        # A conversation that is cut to just under its ceiling is over it again a turn later.
        worth_it = total * min(settings.min_reduction + _WORTH_MARGIN, 1)
        wanted = max(total - settings.max_tokens * _CEILING_MARGIN, worth_it)
    if not wanted:
        return 0
    for edit in prepared.thinking_edits:
        if isinstance(edit, RemoveThinking):
            wanted -= prepared.sizes[edit.block]
    return max(wanted, 1)


def _referred_runs(prepared: Prepared, selection: Selection) -> set[Lines]:
    from lcc._pass.referrals import referred_runs

    (removal,) = selection.removals.values()
    if removal.whole:
        return set()
    return referred_runs(prepared.transcript.blocks[removal.block.id], removal.runs)


def _tokens_to_leave_in(saving: int, total: int, settings: Settings) -> float:
    """How many tokens to leave in when the target is out of reach.

    The last proposals are the most needed ones, and would not meet the target either. Nothing is
    left in for a user who asks for more than half, or if the pass would then not be worth it.
    """
    if settings.max_tokens or settings.reduce > _URGENT_SHARE:
        return 0
    left_in = min(_LEFT_IN_OF_CONTEXT * total, _LEFT_IN_OF_SAVING * saving)
    if saving < (settings.min_reduction - _WORTH_MARGIN) * total:
        return left_in  # it is not worth it even with them
    beyond_worth_it = saving - (settings.min_reduction + _WORTH_MARGIN) * total
    return min(left_in, beyond_worth_it)
