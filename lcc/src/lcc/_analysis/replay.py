"""Replay sessions through a window, and take cases to train on along the way.

Most sessions are shorter than a window. So each one goes on from the one before, as when a user
takes on task after task, and most cases have a context that earlier passes have thinned.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from lcc._analysis.cases import MIN_PARTS, blocks_before_responses, is_conversation, uses_of
from lcc._core.errors import InputError
from lcc._core.model import Transcript
from lcc._core.proposals import Case
from lcc._core.text import find_lines, find_values
from lcc._pass.apply import make_changes
from lcc._pass.gauge import Gauge
from lcc._pass.policy import USUAL_WINDOW, Policy
from lcc._pass.protect import Prepared, prepare
from lcc._pass.rank import rank, rank_locally, request_of
from lcc._pass.select import select
from lcc._pass.successor import after_pass, save_nothing
from lcc._plugins.clients import open_session
from lcc._plugins.readers import read
from lcc._stash.resolve import Stubs

if TYPE_CHECKING:
    from lcc._core.model import Block
    from lcc._core.source import Session
    from lcc._plugins.host import Host

_WINDOWS_OF_WORK = 3
"""After so much, the next session starts with an empty context."""
_CASES_IN_100_CALLS = 8
"""A session of four times the length gives twice the cases, so that no long one outweighs many."""
_FIRST_CUT = 0.1
"""The share of a session before its first case."""


class Replay:
    def __init__(self, host: Host) -> None:
        self._host = host.with_options({"fold": "messages"})
        self._gauge = Gauge.of_model(host.settings.model)
        self._policy = Policy(USUAL_WINDOW, host.settings.keep_share)
        self._parts = 0
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._blocks: list[Block] = []
        self._stubs = Stubs()
        self._size = 0.0
        self._floor = self._policy.first_floor(0)
        self._work = 0.0

    def cases_of(self, session: Session) -> Iterator[Case]:
        """Yield the cases of the next session. A short or broken file has none."""
        blocks = self._read(session)
        if len({block.part for block in blocks}) < MIN_PARTS:
            return
        if self._work > _WINDOWS_OF_WORK * USUAL_WINDOW:
            self._start_afresh()
        ends = [block.id + 1 for block in blocks_before_responses(blocks)]
        cuts = _choose_cuts(blocks, ends)
        values_in = cache(find_values)
        lines_in = cache(find_lines)

        start = 0
        for end in ends:
            self._add(blocks[start:end])
            start = end
            if end in cuts:
                request = request_of(self._prepare(), folds=True)
                # What an earlier session said is no source of what this one writes.
                values = uses_of(blocks[:end], blocks[end:], values_in)
                lines = uses_of(blocks[:end], blocks[end:], lines_in)
                yield Case(request, values, lines)
            turn_ended = blocks[end - 1].kind == "message"
            if self._policy.is_due(self._size, self._floor, cache_warm=True, turn_ended=turn_ended):
                self._make_pass()
        self._add(blocks[start:])

    def _read(self, session: Session) -> list[Block]:
        """Return all that a session ever said, without the client's summaries."""
        try:
            reading = read(self._host, open_session(self._host, session), "tool-calls")
            stretches = list(reading.history())
        except InputError:
            return []
        blocks: list[Block] = []
        for stretch in stretches:
            previous_part = None
            for block in filter(is_conversation, stretch.transcript.blocks[stretch.summarised :]):
                if block.part != previous_part:
                    self._parts += 1
                previous_part = block.part
                # Nothing is written back, so it does not matter what the format could express.
                blocks.append(replace(block, id=len(blocks), part=self._parts, foldable=True))
        return blocks

    def _add(self, blocks: Sequence[Block]) -> None:
        for block in blocks:
            self._blocks.append(replace(block, id=len(self._blocks)))
        tokens = self._gauge.tokens(self._gauge.estimate(blocks))
        self._size += tokens
        self._work += tokens

    def _prepare(self) -> Prepared:
        transcript = Transcript(tuple(self._blocks))
        depth = self._policy.depth(self._gauge)
        return prepare(transcript, self._host.settings, self._stubs, depth=depth)

    def _make_pass(self) -> None:
        prepared = self._prepare()
        if "rules" in self._host.plugins.names("provider"):
            # It has no model, so a new model does not depend on the one before it.
            ranked = rank(self._host.with_options({"provider": "rules"}), prepared)
        else:
            ranked = rank_locally(self._host, prepared)
        selection = select(prepared, ranked, self._host.settings)
        changes = make_changes(prepared, selection, save_nothing)
        transcript, self._stubs = after_pass(prepared, changes)
        self._blocks = list(transcript.blocks)
        self._size = self._floor = self._gauge.tokens(self._gauge.estimate(self._blocks))
        if self._size >= self._policy.threshold:
            self._start_afresh()  # as after the client's summary


def _choose_cuts(blocks: Sequence[Block], ends: Sequence[int]) -> set[int]:
    """Return ends that are evenly spread over a session."""
    calls = {block.part for block in blocks if block.kind == "input"}
    count = math.ceil(_CASES_IN_100_CALLS * math.sqrt(len(calls) / 100))
    cuts = set()
    for number in range(count if ends else 0):
        share = _FIRST_CUT + (1 - _FIRST_CUT) * number / count
        cuts.add(ends[int(share * len(ends))])
    return cuts
