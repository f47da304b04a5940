"""What a provider sees of what can fold, and how the host ranks that for one that does not."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from lcc._core.model import renumbered
from lcc._core.proposals import Proposal, Request, Unit

if TYPE_CHECKING:
    from lcc._core.model import Block
    from lcc._pass.foldable.layout import Layout

_OLD = "old enough to fold"
_WITH_ITS_OUTPUT = "its call folds once the output has left"


def with_layout(request: Request, layout: Layout) -> Request:
    """Return the request for a provider that folds. Its ids are positions in `layout.order`."""
    candidate_ids = layout.candidates.keys() | {block.id for block in request.candidates}
    position_of = {block_id: position for position, block_id in enumerate(layout.order)}
    blocks = _renumbered(layout) if layout.earlier else request.transcript.blocks
    candidates = []
    for block_id in layout.order:
        if block_id in candidate_ids:
            candidates.append(blocks[position_of[block_id]])
    units = []
    for outputs, inputs, framing in layout.units:
        positions = position_of.__getitem__
        units.append(Unit(tuple(map(positions, outputs)), tuple(map(positions, inputs)), framing))
    return replace(
        request,
        transcript=replace(request.transcript, blocks=blocks),
        candidates=tuple(candidates),
        units=tuple(sorted(units, key=lambda unit: unit.inputs or unit.outputs)),
    )


def _renumbered(layout: Layout) -> tuple[Block, ...]:
    """The blocks in their order, with the ids and parts that they had before any folded."""
    blocks: list[Block] = []
    part = 0
    old_part = None
    for block_id in layout.order:
        block = layout.blocks[block_id]
        if block.part != old_part and block.kind != "reasoning":
            part += 1
            old_part = block.part
        blocks.append(renumbered(block, len(blocks), part))
    return tuple(blocks)


def fold_after_outputs(
    proposals: Sequence[Proposal], candidates: Mapping[int, Block], layout: Layout
) -> tuple[list[Proposal], list[Proposal]]:
    """Rank what can fold for a provider that was only shown `candidates`.

    Returns its proposals, with each call after the last for its outputs, and then, oldest first,
    all that it had no say in.
    """
    last_place = {proposal.block: place for place, proposal in enumerate(proposals)}
    following: dict[int, list[Proposal]] = {}
    unjudged = set(layout.candidates) - set(candidates)
    for unit in layout.units:
        judged = [block_id for block_id in unit.outputs if block_id in candidates]
        if not judged:
            continue
        rest = [block_id for block_id in unit.outputs + unit.inputs if block_id not in judged]
        unjudged.difference_update(rest)
        if all(block_id in last_place for block_id in judged):
            place = max(last_place[block_id] for block_id in judged)
            following[place] = [Proposal(block_id, _WITH_ITS_OUTPUT) for block_id in rest]

    extended = []
    for place, proposal in enumerate(proposals):
        extended.append(proposal)
        extended += following.get(place, ())
    by_age = [Proposal(block_id, _OLD) for block_id in layout.order if block_id in unjudged]
    return extended, by_age
