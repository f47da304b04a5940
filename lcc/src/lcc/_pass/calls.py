"""Pair each call of a transcript with its result."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lcc._core.model import Block, Call


@dataclass
class PairedCall:
    call: Call
    inputs: list[Block] = field(default_factory=list)
    outputs: list[Block] = field(default_factory=list)

    @property
    def blocks(self) -> list[Block]:
        return self.inputs + self.outputs

    @property
    def has_failed(self) -> bool:
        return any(block.failed for block in self.outputs)


def pair_calls(blocks: Iterable[Block]) -> list[PairedCall]:
    """Return the calls in order. A result goes with the latest, since some models reuse an id."""
    calls = []
    latest: dict[str, PairedCall] = {}
    for block in blocks:
        if not block.call:
            continue
        paired = latest.get(block.call.id)
        if block.kind == "output":
            if paired:
                paired.outputs.append(block)
            continue
        if paired is None or paired.inputs[0].part != block.part:
            paired = latest[block.call.id] = PairedCall(block.call)
            calls.append(paired)
        paired.inputs.append(block)
    return calls
