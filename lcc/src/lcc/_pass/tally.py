"""Count what the proposals so far would save, by stubs or by folding, whichever is more."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from lcc._core.proposals import ENTRY_TOKENS, NOTE_TOKENS, QUOTE_TOKENS, Unit
from lcc._core.text import count_lines
from lcc._core.tokens.estimate import estimate_tokens
from lcc._pass.removal import Removal

if TYPE_CHECKING:
    from lcc._core.model import Block, Lines
    from lcc._pass.protect import Prepared

LISTED_CALLS = 25
"""So many of the newest folded calls have a line in their note, even with nothing to quote."""


@dataclass(frozen=True)
class Selection:
    removals: dict[int, Removal]
    """By block id, what gives way to stubs."""
    reached: bool
    """Whether it meets the target, by the estimate."""
    saving: int = 0
    referred: Collection[Lines] = ()
    """Runs of a plain text that stay because kept ones refer to them."""
    folded: dict[int, str] = field(default_factory=dict)
    """By block id, why it folds."""
    unquoted: dict[int, Removal] = field(default_factory=dict)
    """By id, what the notes do not quote of the inputs that fold, or that folded earlier."""


class Tally:
    def __init__(self, prepared: Prepared) -> None:
        self._prepared = prepared
        self._layout = prepared.layout
        self._sizes = prepared.layout.sizes if prepared.layout else prepared.sizes
        self._proposed: dict[int, Removal] = {}
        self._trims: dict[int, Removal] = {}
        """For injected text, those of the proposed lines that can give way to stubs."""
        self._unit_of: dict[int, Unit] = {}
        self._saving_of: dict[Unit, int] = {}
        self._folded: dict[Unit, str] = {}
        self._folded_unranked: set[int] = set()
        self._gap_of: dict[int, int] = {}
        """For each block, how many messages come before it. A gap between two has one note."""
        self._gaps_with_notes: set[int] = set()
        self._lines_left = LISTED_CALLS
        self.saving = 0
        if self._layout:
            self._index_units()

    def _index_units(self) -> None:
        assert self._layout
        for unit in self._layout.units:
            for block_id in unit.outputs + unit.inputs:
                self._unit_of[block_id] = unit
        gap = 0
        for block_id in self._layout.order:
            block = self._layout.blocks[block_id]
            if block.folded:
                self._gaps_with_notes.add(gap)
                self._lines_left = 0  # a new line takes the place of an old one
            elif block.kind == "message" and block.role != "system":
                gap += 1
            self._gap_of[block_id] = gap

    def add(self, block: Block, lines: Lines | None, reason: str) -> None:
        """Take a run of a block too, or with `None`, all of it."""
        unit = self._unit_of.get(block.id)
        if unit is None:
            self.saving -= self._stub_saving(block.id)
            self._propose(block, lines, reason)
            self.saving += self._stub_saving(block.id)
            return
        self._propose(block, lines, reason)
        saving = sum(map(self._stub_saving, unit.outputs + unit.inputs))
        if all(map(self._is_gone, unit.outputs)):
            by_folding = self._fold_saving(unit)
            # The note is left out of this, since the framing pays for it even where not counted.
            if unit in self._folded or by_folding > saving:
                saving = by_folding
                self._mark_folded(unit, reason)
        self.saving += saving - self._saving_of.get(unit, 0)
        self._saving_of[unit] = saving

    def fold(self, blocks: tuple[int, ...], reason: str) -> None:
        """Fold blocks that no provider ranks."""
        self.saving += sum(self._sizes[block_id] for block_id in blocks)
        self._folded_unranked.update(blocks)
        self._mark_folded(Unit(blocks), reason)

    def has_folded(self, block_id: int) -> bool:
        return self._unit_of.get(block_id) in self._folded

    def is_touched(self, block_id: int) -> bool:
        """Whether some of a block leaves already."""
        return block_id in self._proposed or block_id in self._folded_unranked

    def _propose(self, block: Block, lines: Lines | None, reason: str) -> None:
        if block.id not in self._proposed:
            self._proposed[block.id] = Removal(block, self._sizes[block.id])
        self._proposed[block.id].add(lines, reason)
        if not (block.is_injected and block.body) or block.held:
            return
        first, last = _body_lines(block.text, block.body)
        if lines:
            first, last = max(first, lines[0]), min(last, lines[1])
        if first <= last:
            if block.id not in self._trims:
                self._trims[block.id] = Removal(block, self._sizes[block.id])
            self._trims[block.id].add((first, last), reason)

    def _is_gone(self, block_id: int) -> bool:
        return block_id in self._proposed and self._proposed[block_id].whole

    def _as_stubs(self, block_id: int) -> Removal | None:
        """What would give way to stubs in a block that does not fold."""
        block = self._prepared.candidates.get(block_id)
        if block is None:
            return self._trims.get(block_id)
        if block.kind == "input" and not self._is_gone(block_id):
            return None
        return self._proposed.get(block_id)

    def _stub_saving(self, block_id: int) -> int:
        removal = self._as_stubs(block_id)
        return removal.saving if removal else 0

    def _fold_saving(self, unit: Unit) -> int:
        if not unit.outputs:  # it folded earlier, and only its quotes can shrink
            return self._quote_tokens(unit, {}) - self._quote_tokens(unit, self._proposed)
        tokens = unit.framing + sum(self._sizes[each] for each in unit.outputs + unit.inputs)
        return tokens - self._quote_tokens(unit, self._proposed)

    def _quote_tokens(self, unit: Unit, removals: dict[int, Removal]) -> int:
        """What it costs to quote the rest of a unit's inputs."""
        tokens = 0
        for block_id in unit.inputs:
            removal = removals.get(block_id)
            if removal:
                tokens += removal.tokens_left + QUOTE_TOKENS * removal.runs_left
            elif self._sizes[block_id]:
                tokens += self._sizes[block_id] + QUOTE_TOKENS
        return tokens + self._line_tokens(unit) if tokens else 0

    def _line_tokens(self, unit: Unit) -> int:
        assert self._layout
        call = self._layout.blocks[unit.inputs[0]].call
        return ENTRY_TOKENS + estimate_tokens(call.target if call else "")

    def _note_tokens(self, unit: Unit) -> int:
        """What a unit adds to the notes when it folds, beside its quotes."""
        if not unit.outputs:
            return 0
        tokens = 0
        if self._gap_of[unit.outputs[0]] not in self._gaps_with_notes:
            tokens += NOTE_TOKENS
        if unit.inputs and self._lines_left:
            tokens += self._line_tokens(unit)
        return tokens

    def _mark_folded(self, unit: Unit, reason: str) -> None:
        if unit in self._folded:
            return
        self._folded[unit] = reason
        self.saving -= self._note_tokens(unit)
        if unit.outputs:
            self._gaps_with_notes.add(self._gap_of[unit.outputs[0]])
        if unit.inputs and self._lines_left:
            self._lines_left -= 1

    def selection(self, reached: bool) -> Selection:
        """Return what has been taken so far. Taking more does not change it."""
        folded = {}
        unquoted = {}
        for unit, reason in self._folded.items():
            for block_id in unit.outputs + unit.inputs:
                removal = self._proposed.get(block_id)
                if unit.outputs:
                    folded[block_id] = removal.reason if removal else reason
                if removal and block_id in unit.inputs:
                    unquoted[block_id] = removal.as_it_is_now()
        removals = {}
        for block_id in self._proposed.keys() - folded.keys():
            removal = self._as_stubs(block_id)
            if removal and removal.saving:
                removals[block_id] = removal.as_it_is_now()
        return Selection(removals, reached, self.saving, folded=folded, unquoted=unquoted)


def _body_lines(text: str, body: tuple[int, int]) -> Lines:
    """The lines of a text that a range of its characters covers."""
    start, end = body
    return text.count("\n", 0, start) + 1, count_lines(text[:end])
