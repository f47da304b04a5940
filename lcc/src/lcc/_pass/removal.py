"""What leaves one block: all of it, or runs that grow together as more are added."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from copy import copy
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from lcc._core.coverage import PARTIAL_STUB_TOKENS, WHOLE_STUB_TOKENS
from lcc._core.text import split_lines
from lcc._core.tokens.estimate import estimate_tokens

if TYPE_CHECKING:
    from lcc._core.model import Block, Lines

_FIRST_LINE = attrgetter("first")
_LAST_LINE = attrgetter("last")


class RemovedRun(NamedTuple):
    first: int
    last: int
    tokens: int
    reason: str

    @property
    def saving(self) -> int:
        return max(self.tokens - PARTIAL_STUB_TOKENS, 0)


class Removal:
    def __init__(self, block: Block, size: int) -> None:
        self.block = block
        self.whole = False
        self.saving = 0
        """Estimated tokens, less those of the stubs."""
        self.reason = ""
        """That of the latest proposal."""
        self._size = size
        self._lines: list[str] = []
        self._runs: list[RemovedRun] = []
        self._saving_of_runs = 0
        self._tokens_of_runs = 0
        self._unsent_tokens = 0
        if block.token_limit is not None:
            # The client already cuts this much when it sends the block, so that saves nothing.
            self._unsent_tokens = estimate_tokens(block.text) - size

    @classmethod
    def of_runs(cls, block: Block, runs: list[RemovedRun]) -> Removal:
        """Return what leaves a plain text, whose selection has joined and measured the runs."""
        removal = cls(block, 0)
        removal._runs = runs
        removal.reason = runs[0].reason
        return removal

    def as_it_is_now(self) -> Removal:
        """Return a removal that does not change when more is added to this one."""
        if self.whole:
            return self
        removal = copy(self)
        removal._runs = self._runs.copy()
        return removal

    @property
    def runs(self) -> list[RemovedRun]:
        """The runs that are longer than their stubs, in order."""
        return [run for run in self._runs if run.saving]

    @property
    def all_runs(self) -> list[RemovedRun]:
        return self._runs

    @property
    def tokens_left(self) -> int:
        """The estimated tokens of the lines that stay."""
        return 0 if self.whole else max(self._size - self._tokens_of_runs, 1)

    @property
    def runs_left(self) -> int:
        """Into how many runs the lines that stay fall."""
        if self.whole:
            return 0
        at_the_ends = [self._runs[0].first == 1, self._runs[-1].last == len(self._lines)]
        return len(self._runs) + 1 - sum(at_the_ends)

    def add(self, lines: Lines | None, reason: str) -> None:
        """Take a run of the block too, or with `None`, all of it."""
        if self.whole:
            return
        self.reason = reason
        if lines:
            self._add_run(*lines, reason)
            self.saving = max(self._saving_of_runs - self._unsent_tokens, 0)
        if not lines or (self._runs[0].first, self._runs[0].last) == (1, len(self._lines)):
            self.whole = True
            self.saving = max(self._size - WHOLE_STUB_TOKENS, 1)
            self._lines = []

    def _add_run(self, first: int, last: int, reason: str) -> None:
        """Merge a run with those that it overlaps or touches. Only new lines are estimated."""
        if not self._lines:
            self._lines = split_lines(self.block.text)
        start = bisect_left(self._runs, first - 1, key=_LAST_LINE)
        stop = bisect_right(self._runs, last + 1, key=_FIRST_LINE)
        touched = self._runs[start:stop]
        tokens = 0
        next_line = first
        for run in touched:
            tokens += self._estimate(next_line, run.first - 1) + run.tokens
            next_line = run.last + 1
            self._saving_of_runs -= run.saving
            self._tokens_of_runs -= run.tokens
        tokens += self._estimate(next_line, last)
        if touched:
            first = min(first, touched[0].first)
            last = max(last, touched[-1].last)
        merged = RemovedRun(first, last, tokens, reason)
        self._runs[start:stop] = [merged]
        self._saving_of_runs += merged.saving
        self._tokens_of_runs += merged.tokens

    def _estimate(self, first: int, last: int) -> int:
        if first > last:
            return 0
        return estimate_tokens("".join(self._lines[first - 1 : last]))
