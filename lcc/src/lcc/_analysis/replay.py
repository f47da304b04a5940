"""A context that grows as a logged session did, under the window's policy.

Its passes are worked out in memory, with no reader and no stash.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from lcc._core.model import renumbered
from lcc._pass.apply import make_changes
from lcc._pass.live import for_last_resort, for_live_pass
from lcc._pass.pace import Pace
from lcc._pass.policy import Depth, Policy
from lcc._pass.protect import Prepared, prepare
from lcc._pass.select import select
from lcc._pass.successor import after_pass, save_nothing
from lcc._stash.resolve import Stubs

if TYPE_CHECKING:
    from lcc._core.model import Block, Transcript
    from lcc._pass.gauge import Gauge
    from lcc._pass.rank import Ranked
    from lcc._plugins.host import Host

Ranker = Callable[[Prepared], "Ranked"]

_MOST_TOKENS_FOR_AN_ESTIMATED_ONE = 4


class _Result(NamedTuple):
    """What a pass would leave."""

    transcript: Transcript
    stubs: Stubs
    size: float


class Replay:
    """Sizes are in the model's own tokens, with the part that `gauge` holds as fixed."""

    def __init__(
        self,
        host: Host,
        ranker: Ranker,
        window: float,
        gauge: Gauge,
        empty: Transcript,
        *,
        sealed: bool = False,
    ) -> None:
        """`empty` has no blocks yet. It gives the model, the folder and the like."""
        self._host = for_live_pass(host)
        self._ranker = ranker
        self._gauge = gauge
        self._empty = empty
        self._sealed = sealed
        self._pace = Pace(Policy(window, host.settings.keep_share))
        self.blocks: list[Block] = []
        self.size = gauge.fixed
        self._stubs = Stubs()
        self._size_after_pass = 0.0

    @property
    def policy(self) -> Policy:
        return self._pace.policy

    def set_window(self, tokens: float) -> None:
        self._pace.policy = replace(self.policy, tokens=tokens)

    def add(self, blocks: Iterable[Block], tokens: float) -> None:
        """Add blocks, which change the size by so many tokens.

        A client may drop content by itself, but not what a pass has taken out already.
        """
        for block in blocks:
            self.blocks.append(renumbered(block, len(self.blocks), block.part))
        self.size = max(self.size + tokens, self._size_after_pass)

    def shrink_to(self, size: float) -> None:
        """Take in that the client has cut the context to at most this size."""
        if size < self._size_after_pass:
            self._pace.floor = None
            self._size_after_pass = self._pace.size_at_last_try = size
        self.size = min(self.size, size)

    def fit(
        self, *, cache_warm: bool, turn_ended: bool, is_requested: bool = False, margin: float = 0
    ) -> bool:
        """Make a pass before the next request, if the policy or the user wants one.

        The policy takes the request to be larger by `margin`, since the API has yet to count it.
        Returns whether it made a pass.
        """
        size = self.size + margin
        # A window learns the size of the system prompt only at its first try.
        is_due = self._pace.is_due(size, fixed=0, cache_warm=cache_warm, turn_ended=turn_ended)
        self._pace.requests += 1
        if not (is_requested or is_due):
            return False
        if self.is_mostly_unlogged():
            self._pace.size_at_last_try = self.size
            return False
        result = self._try_pass()
        self._pace.note_try(size, result.size)
        # Who asks for a pass has given up the prompt cache.
        is_worth_it = self.policy.is_worth_it(
            size, result.size, cache_warm=cache_warm and not is_requested
        )
        is_forced = size >= self.policy.tokens and result.size < self.size
        if not (is_forced or is_worth_it):
            return False
        self.blocks = _with_foldable_bulk(result.transcript.blocks)
        self._stubs = result.stubs
        self.size = self._size_after_pass = result.size
        self._pace.note_pass(result.size)
        return True

    def is_mostly_unlogged(self) -> bool:
        """Whether the blocks explain too little of the size to tell what a pass would do.

        So it is on a branch that the user left, or if a log begins in the middle of a session.
        """
        most = _MOST_TOKENS_FOR_AN_ESTIMATED_ONE * self._gauge.estimate(self.blocks)
        return self.size - self._gauge.fixed >= most

    def prepare(self) -> Prepared:
        """Return the context as a pass would now give it to a provider."""
        return self._prepare(self._host, self.policy.depth(self._gauge))

    def _try_pass(self) -> _Result:
        # What a log withholds, such as thinking, is taken to be spread evenly over its blocks.
        estimate = self._gauge.estimate(self.blocks)
        gauge = self._gauge.with_growth(estimate, self.size - self._gauge.fixed)
        gauge = gauge.with_count(estimate, self.size)
        depth = self.policy.depth(gauge)
        result = self._pass(self._host, depth, gauge)
        if self.policy.leaves_room(result.size):
            return result
        depth = self.policy.as_last_resort(depth, gauge)
        return self._pass(for_last_resort(self._host), depth, gauge)

    def _prepare(self, host: Host, depth: Depth) -> Prepared:
        transcript = replace(self._empty, blocks=tuple(self.blocks))
        return prepare(transcript, host.settings, self._stubs, sealed=self._sealed, depth=depth)

    def _pass(self, host: Host, depth: Depth, gauge: Gauge) -> _Result:
        prepared = self._prepare(host, depth)
        selection = select(prepared, self._ranker(prepared), host.settings)
        changes = make_changes(prepared, selection, save_nothing)
        if not changes.edits:
            return _Result(prepared.transcript, self._stubs, self.size)
        transcript, stubs = after_pass(prepared, changes)
        return _Result(transcript, stubs, gauge.tokens(gauge.estimate(transcript.blocks)))


def _with_foldable_bulk(blocks: Sequence[Block]) -> list[Block]:
    """Return the blocks that a pass left, with all of their bulk free to fold in the next.

    A reader may tie bulk to a call, as a task's report to its start, and would release it once
    that call has folded. There is no reader here to do so.
    """
    if not any(block.foldable for block in blocks):
        return list(blocks)
    released = []
    for block in blocks:
        is_tied = block.bulk and not (block.foldable or block.held)
        released.append(replace(block, foldable=True) if is_tied else block)
    return released
