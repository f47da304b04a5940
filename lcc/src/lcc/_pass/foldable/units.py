"""Find what can fold: calls, bulk, repeated instructions and, as the last resort, messages."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from lcc._core.proposals import NOTE_TOKENS, Unit
from lcc._pass.calls import PairedCall, pair_calls
from lcc._pass.foldable.responses import Response, is_prompt, is_reasoning

if TYPE_CHECKING:
    from lcc._core.model import Block

_LONG_PROMPT_TOKENS = 500

MayLeave = Callable[["Block"], bool]
WhyItStays = Callable[["Block"], str]


class MessageUnit(NamedTuple):
    """A prompt, or the texts of one response."""

    blocks: tuple[int, ...]
    calls: tuple[int, ...] = ()
    """The inputs of the same response, which must have folded first."""


def example_calls(calls: Sequence[PairedCall], in_use_from: int) -> set[int]:
    """The first input of the newest good call of each tool, which shows the model its form."""
    newest = {}
    for paired in calls:
        if paired.outputs and not paired.has_failed and paired.inputs[0].id >= in_use_from:
            newest[paired.call.tool] = paired.inputs[0].id
    return set(newest.values())


def _ties(responses: Iterable[Response], why_it_stays: WhyItStays) -> dict[int, Block]:
    """For each input that the API ties to reasoning, the block of that reasoning.

    OpenAI's reasoning must be followed by the very item that followed it. Claude's thinking only
    needs anything to follow it, which matters if the thinking itself cannot leave.
    """
    ties = {}
    for response in responses:
        reasoning = None
        for block in response:
            if block.kind == "input":
                if reasoning:
                    ties[block.id] = reasoning
            elif block.kind == "reasoning" or (is_reasoning(block) and why_it_stays(block)):
                reasoning = block
            else:
                reasoning = None
    return ties


def call_units(
    blocks: Sequence[Block],
    responses: Sequence[Response],
    why_it_stays: WhyItStays,
    framing: int,
    in_use_from: int,
) -> tuple[list[Unit], dict[int, str]]:
    """Return the calls that can fold, and by the id of each other input, why its call cannot.

    `framing` is what one call costs beside its blocks.
    """
    calls = pair_calls(blocks)
    examples = example_calls(calls, in_use_from)
    ties = _ties(responses, why_it_stays)
    batches: dict[int, list[PairedCall]] = {}
    for call in calls:
        first = call.inputs[0]
        batches.setdefault(ties.get(first.id, first).id, []).append(call)

    units = []
    unfoldable = {}
    for batch in batches.values():
        reasons = [_why_call_stays(call, examples, why_it_stays) for call in batch]
        reasoning = ties.get(batch[0].inputs[0].id)
        of_batch = ""
        if reasoning and why_it_stays(reasoning):
            of_batch = "the reasoning before it stays"
        elif any(reasons):
            of_batch = "another call after the same reasoning stays"
        inputs: list[Block] = []
        outputs: list[Block] = []
        for call, reason in zip(batch, reasons, strict=True):
            inputs += call.inputs
            outputs += call.outputs
            if of_batch:
                unfoldable.update(dict.fromkeys(_ids(call.inputs), reason or of_batch))
        if not of_batch:
            units.append(Unit(_ids(outputs), _ids(inputs), framing * len(batch)))
    return units, unfoldable


def _why_call_stays(call: PairedCall, examples: set[int], why_it_stays: WhyItStays) -> str:
    if not call.outputs:
        return "it has no result"
    for block in call.outputs + call.inputs:
        reason = why_it_stays(block)
        if reason:
            return reason
    if call.inputs[0].id in examples:
        return "the newest good call of its tool shows the model its form"
    return ""


def _ids(blocks: Iterable[Block]) -> tuple[int, ...]:
    return tuple(block.id for block in blocks)


def _injected_parts(blocks: Iterable[Block]) -> list[list[Block]]:
    """The parts that are neither a tool's nor typed."""
    parts = []
    for (_, kind), members in groupby(blocks, key=lambda block: (block.part, block.kind)):
        part = list(members)
        if kind in ("message", "attachment") and (part[0].bulk or part[0].role == "system"):
            parts.append(part)
    return parts


def injected_units(
    blocks: Sequence[Block], sizes: Sequence[int], may_leave: MayLeave
) -> tuple[list[Unit], list[Unit], set[int]]:
    """Return the bulk that can fold, and the injected parts that a later copy repeats.

    The third result has the ids of such blocks that are too small to be worth a note of their own.
    """
    bulk = []
    repeats = []
    small: set[int] = set()
    later = set()
    for part in reversed(_injected_parts(blocks)):
        contents = tuple(block.content for block in part)
        is_worth_a_note = sum(sizes[block.id] for block in part) > 2 * NOTE_TOKENS
        if (part[0].bulk or contents in later) and all(map(may_leave, part)):
            if not is_worth_a_note:
                small.update(_ids(part))
            elif part[0].bulk:
                bulk.append(Unit(_ids(part)))
            else:
                repeats.append(Unit(_ids(part)))
        if part[0].is_sent:
            later.add(contents)
    return bulk[::-1], repeats[::-1], small


def instruction_units(
    blocks: Sequence[Block], responses: Sequence[Response], may_leave: MayLeave
) -> list[Unit]:
    """Return the instructions that came after the first response, such as skills, oldest first."""
    units = []
    for part in _injected_parts(blocks) if responses else ():
        is_instruction = part[0].kind == "message" and not part[0].bulk
        if is_instruction and part[0].id > responses[0][0].id and all(map(may_leave, part)):
            units.append(Unit(_ids(part)))
    return units


def message_units(
    blocks: Sequence[Block],
    responses: Sequence[Response],
    sizes: Sequence[int],
    may_leave: MayLeave,
    remarks_on_folded_calls: set[int],
) -> list[MessageUnit]:
    """Return the messages in the order in which they fold: remarks, answers, and then prompts."""
    remarks = []
    answers = []
    for response in responses:
        texts = [block for block in response if block.kind == "message"]
        inputs = [block for block in response if block.kind == "input"]
        if not texts or not all(map(may_leave, response)):
            continue
        if inputs or texts[-1].id in remarks_on_folded_calls:
            remarks.append(MessageUnit(_ids(texts), _ids(inputs)))
        else:
            answers.append(MessageUnit(_ids(texts)))

    long_prompts = []
    short_prompts = []
    for block in _prompts_between_first_and_last(blocks):
        if not may_leave(block):
            continue
        if sizes[block.id] >= _LONG_PROMPT_TOKENS:
            long_prompts.append(MessageUnit((block.id,)))
        else:
            short_prompts.append(MessageUnit((block.id,)))
    return remarks + answers + long_prompts + short_prompts


def _prompts_between_first_and_last(blocks: Sequence[Block]) -> list[Block]:
    """The prompts but for the first and the newest. One prompt may have several blocks."""
    prompts: list[list[Block]] = [[]]
    for block in blocks:
        if is_prompt(block):
            prompts[-1].append(block)
        elif block.role == "assistant" and prompts[-1]:
            prompts.append([])
    between = []
    for prompt in list(filter(None, prompts))[1:-1]:
        between += prompt
    return between
