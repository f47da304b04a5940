"""A transcript with the blocks of its notes back in their places, and what of it can fold."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from typing import TYPE_CHECKING

from lcc._core.model import Argument, Block
from lcc._core.proposals import Unit
from lcc._core.text import count_lines
from lcc._core.tokens.estimate import estimate_tokens
from lcc._pass.foldable.near_copies import repeated_runs
from lcc._pass.foldable.responses import (
    Response,
    as_after_a_pass,
    is_prompt,
    openings_of_last_turn,
    responses_in,
)
from lcc._pass.foldable.units import (
    MessageUnit,
    call_units,
    injected_units,
    instruction_units,
    message_units,
)

if TYPE_CHECKING:
    from lcc._core.model import Lines, Transcript
    from lcc._pass.thinking import ThinkingEdit
    from lcc._stash.folds import Folded
    from lcc._stash.notes import ResolvedNote


@dataclass
class Layout:
    """Blocks that folded earlier have the ids after the transcript's own."""

    blocks: list[Block]
    """By id."""
    sizes: list[int]
    order: list[int] = field(default_factory=list)
    """The ids in the conversation's order, without those of the notes."""
    earlier: dict[int, Folded] = field(default_factory=dict)
    note_of: dict[int, int] = field(default_factory=dict)
    """For each block that folded earlier, the id of its note's block."""
    place_of: dict[int, int] = field(default_factory=dict)
    """And the id of the block that it belongs before."""
    responses: list[Response] = field(default_factory=list)
    manual_thinking: list[int] = field(default_factory=list)
    """The blocks right before one of which the last note must stand, if there are any."""
    units: list[Unit] = field(default_factory=list)
    unfoldable: dict[int, str] = field(default_factory=dict)
    """By an input's id, why its call cannot fold."""
    repeats: list[Unit] = field(default_factory=list)
    repeated_runs: dict[int, list[Lines]] = field(default_factory=dict)
    """By the id of an instruction, the runs of it that a later version repeats."""
    reminders: set[int] = field(default_factory=set)
    """The ids of the bulk and the repeats that are so small that they only fold with a call."""
    messages: list[MessageUnit] = field(default_factory=list)
    instructions: list[Unit] = field(default_factory=list)
    """Those that may fold as the last resort, before the user's prompts."""
    candidates: dict[int, Block] = field(default_factory=dict)
    """The blocks of `units`, and the bulk that can be trimmed where it stands."""


def lay_out(
    transcript: Transcript,
    sizes: Sequence[int],
    notes: Mapping[int, ResolvedNote],
    thinking_edits: Sequence[ThinkingEdit],
    why_protected: Callable[[Block], str],
    *,
    manual_thinking: Collection[int],
    framing: int,
    in_use_from: int,
    with_messages: bool,
) -> Layout:
    """Return the layout. `why_protected` speaks for the blocks that may not leave in any way.

    A call before the block `in_use_from` does not stay as an example.
    """
    layout = Layout(list(transcript.blocks), list(sizes))
    _add_earlier_blocks(layout, notes)
    blocks = as_after_a_pass(transcript.blocks, thinking_edits)
    layout.responses = list(responses_in(blocks))
    layout.manual_thinking = openings_of_last_turn(blocks, layout.responses, manual_thinking)
    end = layout.manual_thinking[-1] if layout.manual_thinking else len(transcript.blocks)
    unseen = _unseen_and_newest_bulk(transcript.blocks)

    def why_it_cannot_leave(block: Block) -> str:
        if block.id in unseen:
            return "the model has not seen it yet"
        return "a note of an earlier pass" if block.id in notes else why_protected(block)

    def why_it_cannot_fold(block: Block) -> str:
        if not block.foldable:
            return "the client or the API needs it in its place"
        if block.id >= end:
            return "the last turn must open with its thinking"
        return why_it_cannot_leave(block)

    def may_fold(block: Block) -> bool:
        return not why_it_cannot_fold(block)

    bulk, layout.repeats, layout.reminders = injected_units(blocks, sizes, may_fold)
    layout.repeated_runs = repeated_runs(blocks, may_fold)
    calls, layout.unfoldable = call_units(
        blocks, layout.responses, why_it_cannot_fold, framing, in_use_from
    )
    layout.units += calls + bulk
    if with_messages:
        remarks = _remarks_on_folded_calls(layout)
        layout.messages = message_units(blocks, layout.responses, sizes, may_fold, remarks)
        layout.instructions = instruction_units(blocks, layout.responses, may_fold)
    for unit in layout.units:
        for block_id in unit.outputs + unit.inputs:
            layout.candidates[block_id] = layout.blocks[block_id]
    for block in blocks:
        if block.bulk and block.body and not block.held and not why_it_cannot_leave(block):
            layout.candidates[block.id] = block
    return layout


def _unseen_and_newest_bulk(blocks: Sequence[Block]) -> set[int]:
    """The ids after the last response, and of the pictures and files in the newest prompt."""
    ids = set()
    has_seen_response = False
    has_seen_prompt = False
    for block in reversed(blocks):
        if block.role == "assistant" and block.is_sent:
            if has_seen_prompt:
                break
            has_seen_response = True
        elif not has_seen_response or (block.bulk and block.role == "user"):
            ids.add(block.id)
        has_seen_prompt = has_seen_prompt or is_prompt(block)
    return ids


def _add_earlier_blocks(layout: Layout, notes: Mapping[int, ResolvedNote]) -> None:
    """Add the notes' blocks, and a unit for each call of which a note quotes something."""
    own_count = len(layout.blocks)
    ids_before: dict[int, list[int]] = {}
    for note_block, note in notes.items():
        quoted_parts: dict[int, list[int]] = {}
        part = 0
        for folded, place in zip(note.fold.folded, note.places, strict=True):
            block_id = len(layout.blocks)
            if folded.opens_part:
                part = -block_id
            block = _as_quoted(folded, block_id, part)
            layout.blocks.append(block)
            layout.sizes.append(estimate_tokens(block.text))
            layout.earlier[block_id] = folded
            layout.note_of[block_id] = note_block
            layout.place_of[block_id] = place
            ids_before.setdefault(place, []).append(block_id)
            if block.text:
                quoted_parts.setdefault(part, []).append(block_id)
        for block_ids in quoted_parts.values():
            layout.units.append(Unit((), tuple(block_ids)))
    for block_id in range(own_count):
        layout.order += ids_before.get(block_id, ())
        if block_id not in notes:
            layout.order.append(block_id)


def reminders_left_alone(layout: Layout, folded: Collection[int]) -> list[int]:
    """Return the ids of the small reminders after a result that folds now, or did earlier.

    A client may add one to every result, and they would pile up in front of the notes.
    """
    alone = []
    follows_folded = False
    for block_id in layout.order:
        block = layout.blocks[block_id]
        if block.role != "system":
            follows_folded = block.kind == "output" and (block.folded or block_id in folded)
        elif follows_folded and block_id in layout.reminders:
            alone.append(block_id)
    return alone


def quoted_line_numbers(folded: Folded) -> list[int]:
    """Return, for each line that a note quotes of a block, its number in that block."""
    numbers: list[int] = []
    for quote in folded.quotes:
        numbers += range(quote.first, quote.first + count_lines(quote.text))
    return numbers


def argument_of_each_line(arguments: Sequence[Argument]) -> list[str]:
    names = []
    for argument in arguments:
        names += [argument.name] * argument.line_count
    return names


def _as_quoted(folded: Folded, block_id: int, part: int) -> Block:
    """A block that has only the lines that its note quotes."""
    block = Block(
        block_id,
        part,
        folded.kind,
        folded.role,
        call=folded.call,
        failed=folded.failed,
        bulk=folded.bulk,
        token_limit=0,
        folded=True,
    )
    if not folded.quotes:
        return block
    arguments = []
    if folded.arguments:
        names = argument_of_each_line(folded.arguments)
        for name, lines in groupby(names[number - 1] for number in quoted_line_numbers(folded)):
            arguments.append(Argument(name, len(list(lines))))
    text = "".join(quote.text for quote in folded.quotes)
    return replace(block, text=text, arguments=tuple(arguments), token_limit=None)


def _remarks_on_folded_calls(layout: Layout) -> set[int]:
    """The ids of the blocks that came right before a call that has folded."""
    ids = set()
    for block_id, next_id in pairwise(layout.order):
        if next_id in layout.earlier and layout.blocks[next_id].kind == "input":
            ids.add(block_id)
    return ids
