"""Choose the runs of a plain text that leave."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable
from operator import itemgetter
from typing import TYPE_CHECKING

from lcc._pass.plain_text.referrals import referred_runs
from lcc._pass.tally import Selection, Tally

if TYPE_CHECKING:
    from lcc._core.model import Lines
    from lcc._core.proposals import Proposal
    from lcc._pass.protect import Prepared
    from lcc._pass.rank import Ranked
    from lcc._plugins.settings import Settings

_CEILING_MARGIN = 0.95


def select_text(
    prepared: Prepared, ranked: Ranked, settings: Settings, at_least: float
) -> Selection:
    """Choose the runs that meet the target, or that save `at_least` so many tokens if more."""
    total = sum(prepared.sizes)
    wanted = total * settings.reduce
    if settings.max_tokens:
        wanted = total - settings.max_tokens * _CEILING_MARGIN if total > settings.max_tokens else 0
    wanted = max(wanted, at_least)
    selection = _take(prepared, ranked.proposals, wanted)
    if len(selection.removals) != 1:
        return selection
    (removal,) = selection.removals.values()
    if removal.whole:
        return selection
    referred = referred_runs(prepared.transcript.blocks[removal.block.id], removal.runs)
    with_referred = _take(prepared, ranked.proposals, wanted, referred)
    return with_referred if with_referred.reached or not settings.max_tokens else selection


def _take(
    prepared: Prepared,
    proposals: Iterable[Proposal],
    wanted: float,
    referred: Collection[Lines] = (),
) -> Selection:
    """Take the reader's runs within each proposal, until they save `wanted` tokens."""
    tally = Tally(prepared)
    for block_id, reason, lines in proposals:
        block = prepared.candidate(block_id)
        runs: Iterable[Lines | None] = [lines]
        if block.segments:
            first, last = lines or (1, block.segments[-1][1])
            start = bisect_left(block.segments, first, key=itemgetter(0))
            stop = bisect_right(block.segments, last, key=itemgetter(1))
            runs = block.segments[start:stop]
        for run in runs:
            if tally.saving < wanted and run not in referred:
                tally.add(block, run, reason)
    return tally.selection(tally.saving >= wanted, referred)
