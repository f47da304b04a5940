"""Find the parts that the agent is still working from."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from lcc._pass.calls import pair_calls
from lcc._pass.sizes import estimate_size

if TYPE_CHECKING:
    from lcc._core.model import Block
    from lcc._stash.resolve import Stubs

_FRESH_RECALL_CALLS = 10
_CALLS_IN_USE_WHEN_FULL = 60
_DEEP_SKILL_TOKENS = 5000
"""A deep pass ranks the older skills beyond so many tokens, which would else fill the window."""


def start_of_latest_work(blocks: tuple[Block, ...], stubs: Stubs) -> int:
    """Return the id of the block from which a full window still protects calls for their kind."""
    calls = set()
    folded_calls = 0
    for block in reversed(blocks):
        if block.id in stubs.notes:
            for folded in stubs.notes[block.id].fold.folded:
                folded_calls += folded.opens_part and folded.kind == "input"
        elif block.kind == "input":
            calls.add(block.part)
        if block.kind == "output" and len(calls) + folded_calls >= _CALLS_IN_USE_WHEN_FULL:
            return block.id + 1
    return 0


def parts_in_use(
    blocks: tuple[Block, ...], recent: int, in_use_from: int, stubs: Stubs, *, is_deep: bool
) -> dict[int, str]:
    """Return the parts that their place in the conversation protects, with the reason."""
    skill_tokens = _DEEP_SKILL_TOKENS if is_deep else math.inf
    errors_from = start_of_latest_work(blocks, stubs) if is_deep else 0
    reasons = _protected_calls(blocks, skill_tokens, in_use_from, errors_from)
    parts = []
    for block in blocks:
        if block.kind in ("message", "input", "output"):
            parts.append(block.part)
    newest_first = list(dict.fromkeys(parts))[::-1]
    for part in newest_first[:recent]:
        reasons[part] = f"one of the last {recent} parts"
    for part in _unseen_results(blocks):
        reasons[part] = "a result that the model has not seen yet"
    return reasons


def _unseen_results(blocks: tuple[Block, ...]) -> list[int]:
    """The parts of the last response's results.

    A client may run a call while the response goes on, so a result can come before later calls.
    """
    called = {block.call.id for block in blocks if block.call and block.kind == "input"}
    waiting = set()
    parts = []
    for block in reversed(blocks):
        if block.kind == "output":
            parts.append(block.part)
            if block.call and block.call.id in called:
                waiting.add(block.call.id)
        elif block.role == "assistant":
            if block.call:
                waiting.discard(block.call.id)
            if block.is_sent and not waiting:
                break
    return parts


def _protected_calls(
    blocks: tuple[Block, ...], skill_tokens: float, in_use_from: int, errors_from: int
) -> dict[int, str]:
    """The parts of the calls that the agent is likely to be working from, with the reason."""
    newest: dict[tuple[str, str], int] = {}

    def is_newest(age: int, sort: str, subject: str = "") -> bool:
        return newest.setdefault((sort, subject), age) == age

    reasons: dict[int, str] = {}
    for age, paired in enumerate(reversed(pair_calls(blocks))):
        call = paired.call
        reason = ""
        if not paired.outputs:
            reason = "a call that is still waiting for its result"
        elif paired.outputs[-1].id < in_use_from:
            continue
        elif call.kind == "plan" and is_newest(age, "plan", call.tool):
            reason = "the newest plan or to-do list"
        elif any(block.call and block.call.kind == "question" for block in paired.blocks):
            reason = "the user's answer to a question"
        elif call.kind == "skill" and is_newest(age, "skill", call.target):
            skill_tokens -= sum(map(estimate_size, paired.blocks))
            if is_newest(age, "any skill") or skill_tokens >= 0:
                reason = "the body of a skill"
        elif call.kind == "recall" and age < _FRESH_RECALL_CALLS:
            reason = "a fresh recall"
        if reason:
            reasons |= dict.fromkeys([block.part for block in paired.blocks], reason)
        if paired.has_failed and is_newest(age, "error") and paired.inputs[0].id >= errors_from:
            reasons |= dict.fromkeys([block.part for block in paired.outputs], "the newest error")
    return reasons
