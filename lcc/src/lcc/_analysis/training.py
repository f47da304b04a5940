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
from lcc._analysis.replay import Replay
from lcc._core.errors import InputError
from lcc._core.model import Transcript
from lcc._core.proposals import Case
from lcc._core.text import find_lines, find_values
from lcc._pass.gauge import Gauge
from lcc._pass.policy import USUAL_WINDOW
from lcc._pass.protect import Prepared
from lcc._pass.rank import Ranked, rank, rank_locally, request_of
from lcc._plugins.clients import open_session
from lcc._plugins.readers import read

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


class CaseMaker:
    def __init__(self, host: Host) -> None:
        self._host = host.with_options({"fold": "messages"})
        self._gauge = Gauge.of_model(host.settings.model)
        self._parts = 0
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._replay = Replay(self._host, self._rank, USUAL_WINDOW, self._gauge, Transcript(()))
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
                request = request_of(self._replay.prepare(), folds=True)
                # What an earlier session said is no source of what this one writes.
                values = uses_of(blocks[:end], blocks[end:], values_in)
                lines = uses_of(blocks[:end], blocks[end:], lines_in)
                yield Case(request, values, lines)
            turn_ended = blocks[end - 1].kind == "message"
            self._replay.fit(cache_warm=True, turn_ended=turn_ended)
            if self._replay.size >= USUAL_WINDOW:
                self._start_afresh()  # as after the client's summary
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
        tokens = self._gauge.tokens(self._gauge.estimate(blocks))
        self._replay.add(blocks, tokens)
        self._work += tokens

    def _rank(self, prepared: Prepared) -> Ranked:
        if "rules" in self._host.plugins.names("provider"):
            # It has no model, so a new model does not depend on the one before it.
            return rank(self._host.with_options({"provider": "rules"}), prepared)
        return rank_locally(self._host, prepared)


def _choose_cuts(blocks: Sequence[Block], ends: Sequence[int]) -> set[int]:
    """Return ends that are evenly spread over a session."""
    calls = {block.part for block in blocks if block.kind == "input"}
    count = math.ceil(_CASES_IN_100_CALLS * math.sqrt(len(calls) / 100))
    cuts = set()
    for number in range(count if ends else 0):
        share = _FIRST_CUT + (1 - _FIRST_CUT) * number / count
        cuts.add(ends[int(share * len(ends))])
    return cuts
