"""Take a provider's proposals, in order, until the target is met."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from lcc._core.edits import RemoveThinking
from lcc._pass.tally import Selection, Tally

if TYPE_CHECKING:
    from lcc._core.model import Block
    from lcc._core.proposals import Proposal
    from lcc._pass.foldable.layout import Layout
    from lcc._pass.policy import Depth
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
_FOLDING_LEAVES_OF_CONTEXT = 0.15
_FOLDING_LEAVES_OF_SAVING = 0.3


def select(
    prepared: Prepared, ranked: Ranked, settings: Settings, at_least: float = 0
) -> Selection:
    """Choose the removals that meet the target, or that save `at_least` so many tokens if more."""
    if prepared.kind == "text":
        from lcc._pass.plain_text.select import select_text

        return select_text(prepared, ranked, settings, at_least)
    if prepared.depth:
        return _select_deep(prepared, ranked, prepared.depth)
    wanted = max(_tokens_to_save(prepared, settings), at_least)
    tally = Tally(prepared)
    proposals = iter(ranked.proposals)
    _take_into(tally, prepared, proposals, wanted)
    _fold_messages(tally, prepared, wanted)
    selection = tally.selection(tally.saving >= wanted)
    if not (ranked.spare_last and wanted) or settings.fold == "messages":
        return selection
    # Only folding can reach the target by taking nearly all traffic, the most needed too.
    if selection.reached and not prepared.layout:
        return selection
    most_left_in = _FOLDING_LEAVES_OF_CONTEXT * sum(prepared.sizes)
    _take_more(tally, prepared, proposals, selection.saving + most_left_in)
    return _sparing_the_last(prepared, ranked, settings, selection, removable=tally.saving)


def _sparing_the_last(
    prepared: Prepared, ranked: Ranked, settings: Settings, selection: Selection, removable: int
) -> Selection:
    """Return the selection, or a shallower one if it takes the most needed proposals."""
    left_in = _tokens_to_leave_in(prepared, removable, settings)
    if left_in <= 0 or removable - left_in >= selection.saving:
        return selection
    return replace(take(prepared, ranked.proposals, removable - left_in), reached=False)


def take(prepared: Prepared, proposals: Iterable[Proposal], wanted: float) -> Selection:
    """Take proposals in their order until they save `wanted` tokens."""
    tally = Tally(prepared)
    _take_into(tally, prepared, proposals, wanted)
    return tally.selection(tally.saving >= wanted)


def _take_into(
    tally: Tally, prepared: Prepared, proposals: Iterable[Proposal], wanted: float
) -> None:
    if prepared.layout and wanted > 0:
        _take_repeats(tally, prepared.layout)
    _take_more(tally, prepared, proposals, wanted)


def _take_more(
    tally: Tally, prepared: Prepared, proposals: Iterable[Proposal], wanted: float
) -> None:
    """Take proposals until `wanted` is saved. An iterator keeps those that are not taken."""
    if tally.saving >= wanted:
        return
    for block_id, reason, lines in proposals:
        tally.add(prepared.candidate(block_id), lines, reason)
        if tally.saving >= wanted:
            return


def _take_repeats(tally: Tally, layout: Layout) -> None:
    """Take the injected text that later text repeats, which costs the agent nothing."""
    folded: set[int] = set()
    for unit in layout.repeats:
        tally.fold(unit.outputs, "a later copy repeats it")
        folded.update(unit.outputs)
    for block_id, runs in layout.repeated_runs.items():
        if block_id not in folded:
            for run in runs:
                tally.add(layout.blocks[block_id], run, "a later version repeats these lines")


def _fold_messages(tally: Tally, prepared: Prepared, wanted: float, by_answers: float = 0) -> None:
    """Fold messages in their order, until all that has left saves `wanted` tokens.

    The assistant's messages go on until it saves `by_answers`, if that is more.
    """
    for unit in prepared.layout.messages if prepared.layout else ():
        is_prompt = prepared.transcript.blocks[unit.blocks[0]].role == "user"
        if tally.saving >= (wanted if is_prompt else max(wanted, by_answers)):
            break
        if all(map(tally.has_folded, unit.calls)):
            tally.fold(unit.blocks, "the messages alone took too much room")


def _select_deep(prepared: Prepared, ranked: Ranked, depth: Depth) -> Selection:
    """Take all but the most needed traffic, and messages if they take too much room."""
    calls = set()
    for block in prepared.transcript.blocks:
        if block.kind == "input" and block.is_sent:
            calls.add(block.part)
    total = sum(prepared.sizes) + depth.framing * len(calls) - _thinking_tokens(prepared)
    of_answers, of_messages = _messages_to_save(prepared, depth)

    tally = Tally(prepared)
    of_traffic = _traffic_to_save(prepared, ranked, depth, total - max(of_answers, of_messages))
    _take_into(tally, prepared, ranked.proposals, max(of_traffic, depth.least_saving))
    with_messages = tally.saving + of_messages
    to_fit = total - depth.last_resort
    most_of_answers, most_of_messages = _tokens_of_foldable_messages(prepared)
    if to_fit > tally.saving + most_of_answers:
        _fold_instructions(tally, prepared, to_fit, most_of_messages)
    if to_fit <= tally.saving + most_of_messages:
        with_messages = max(with_messages, to_fit)  # if they cannot make room, they stay
    _fold_messages(tally, prepared, with_messages, by_answers=tally.saving + of_answers)
    return tally.selection(reached=total - tally.saving <= depth.ceiling)


def _fold_instructions(tally: Tally, prepared: Prepared, wanted: float, of_messages: int) -> None:
    """Fold the oldest instructions until `wanted` is saved, if with the messages they can do so.

    Otherwise the user's prompts would go, or the client would summarise.
    """
    sizes = {}
    for unit in prepared.layout.instructions if prepared.layout else ():
        if not tally.is_touched(unit.outputs[0]):
            sizes[unit] = sum(prepared.sizes[block_id] for block_id in unit.outputs)
    if tally.saving + of_messages + sum(sizes.values()) < wanted:
        return
    for unit in sizes:
        if tally.saving >= wanted:
            break
        tally.fold(unit.outputs, "nothing else could make room")


def _messages_to_save(prepared: Prepared, depth: Depth) -> tuple[float, float]:
    """How many tokens a deep pass frees of the assistant's messages, and at least of all."""
    layout = prepared.layout
    if not (layout and layout.messages):
        return 0, 0
    tokens = 0
    of_assistant = 0
    for block in filter(_is_spoken, prepared.transcript.blocks):
        tokens += prepared.sizes[block.id]
        if block.role == "assistant":
            of_assistant += prepared.sizes[block.id]
    of_answers = max(of_assistant - depth.answers_left, 0)
    if tokens > depth.message_limit:
        return of_answers, tokens - depth.messages_left
    folded_earlier = layout.blocks[len(prepared.transcript.blocks) :]
    if any(map(_is_spoken, folded_earlier)):
        return of_answers, 0
    return 0, 0


def _tokens_of_foldable_messages(prepared: Prepared) -> tuple[int, int]:
    """The tokens of the assistant's messages that can fold, and of all that can."""
    of_assistant = 0
    of_all = 0
    for unit in prepared.layout.messages if prepared.layout else ():
        tokens = sum(prepared.sizes[block_id] for block_id in unit.blocks)
        of_all += tokens
        if prepared.transcript.blocks[unit.blocks[0]].role == "assistant":
            of_assistant += tokens
    return of_assistant, of_all


def _is_spoken(block: Block) -> bool:
    return block.kind == "message" and block.role != "system" and not block.bulk


def _traffic_to_save(prepared: Prepared, ranked: Ranked, depth: Depth, size: float) -> float:
    """How many tokens of tool traffic a deep pass frees of a context of this size.

    If the provider says what each proposal loses, that is as many as best pay for their loss.
    """
    worth_keeping = depth.traffic
    if ranked.losses:
        removable, best_saving = _best_saving(prepared, ranked, depth, size)
        worth_keeping = removable - best_saving
    else:
        removable = take(prepared, ranked.proposals, math.inf).saving
    return removable - depth.traffic_to_keep(worth_keeping, beside=size - removable)


def _best_saving(prepared: Prepared, ranked: Ranked, depth: Depth, size: float) -> tuple[int, int]:
    """What all the proposals save, and what those save after which cost and loss are least."""
    tally = Tally(prepared)
    _take_into(tally, prepared, (), math.inf)
    best_saving = tally.saving
    least_cost = depth.cost_of(size - tally.saving)
    lost = 0.0
    for (block_id, reason, lines), loss in zip(ranked.proposals, ranked.losses, strict=True):
        tally.add(prepared.candidate(block_id), lines, reason)
        lost += loss
        cost = depth.cost_of(size - tally.saving) + lost * depth.tokens_for_a_need
        if cost < least_cost:
            best_saving = tally.saving
            least_cost = cost
    return tally.saving, best_saving


def _tokens_to_save(prepared: Prepared, settings: Settings) -> float:
    """How many tokens the removals must free, beside the thinking that goes with any of them."""
    total = sum(prepared.sizes)
    if not settings.max_tokens:
        wanted = total * settings.reduce
    elif total <= settings.max_tokens:
        wanted = 0
    else:
        # A conversation that is cut to just under its ceiling is over it again a turn later.
        worth_it = total * min(settings.min_reduction + _WORTH_MARGIN, 1)
        wanted = max(total - settings.max_tokens * _CEILING_MARGIN, worth_it)
    if not wanted:
        return 0
    return max(wanted - _thinking_tokens(prepared), 1)


def _thinking_tokens(prepared: Prepared) -> int:
    """The tokens of the thinking that goes with any change."""
    tokens = 0
    for edit in prepared.thinking_edits:
        if isinstance(edit, RemoveThinking):
            tokens += prepared.sizes[edit.block]
    return tokens


def _tokens_to_leave_in(prepared: Prepared, saving: int, settings: Settings) -> float:
    """How many tokens to leave in of the most that could be saved.

    The last proposals are the most needed ones. Nothing is left in for a user who asks for more
    than half, or if the pass would then not be worth it.
    """
    if settings.max_tokens or settings.reduce > _URGENT_SHARE:
        return 0
    total = sum(prepared.sizes)
    if prepared.layout:
        left_in = min(_FOLDING_LEAVES_OF_CONTEXT * total, _FOLDING_LEAVES_OF_SAVING * saving)
    else:
        left_in = min(_LEFT_IN_OF_CONTEXT * total, _LEFT_IN_OF_SAVING * saving)
    if saving < (settings.min_reduction - _WORTH_MARGIN) * total:
        return left_in  # it is not worth it even with them
    beyond_worth_it = saving - (settings.min_reduction + _WORTH_MARGIN) * total
    return min(left_in, beyond_worth_it)
