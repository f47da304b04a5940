"""Turn candidates into masked excerpts, and those into requests within a service's limits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from lcc.plugin import Lines, Request, encode, estimate_tokens, split_lines, split_runs
from lcc_providers_jev._masking import mask_excerpt, mask_whole

_RUN_CHARACTERS = 3000
_MARGIN = 200
"""Masked beyond each cut, so that a cut cannot hide a secret from its rule."""
_QUESTION_TOKENS = 90


@dataclass(frozen=True)
class Limits:
    questions: int
    state_tokens: int
    total_tokens: int
    goal_characters: int
    excerpt_characters: int
    at_once: int


class Excerpt(NamedTuple):
    block: int
    lines: Lines | None
    text: str


def _shortened(text: str, size: int) -> str:
    """Return the start and the end of a text that `mask_whole` has masked."""
    half = size // 2
    if len(text) <= size + 2 * _MARGIN:
        text = mask_excerpt(text)
        return text if len(text) <= size else f"{text[:half]} … {text[-half:]}"
    head = mask_excerpt(text[: half + _MARGIN])
    tail = mask_excerpt(text[-half - _MARGIN :])
    return f"{head[: min(half, len(head) - 24)]} … {tail[max(len(tail) - half, 24) :]}"


def goal_of(request: Request, limits: Limits, key: str) -> str:
    goal = mask_whole(request.goal.strip(), key) or "carry on with the work"
    return _shortened(goal, limits.goal_characters)


def excerpts_of(request: Request, limits: Limits, key: str) -> Iterator[Excerpt]:
    for block in request.candidates:
        masked = split_lines(mask_whole(block.text, key))
        heading = ""
        if block.call:
            source = f"{block.call.tool} {mask_whole(block.call.target, key)}".strip()
            heading = f"[{_shortened(source, 150)}]\n"
        for lines, _ in split_runs(block, _RUN_CHARACTERS):
            text = "".join(masked[lines[0] - 1 : lines[1]] if lines else masked) or "(an image)"
            yield Excerpt(block.id, lines, heading + _shortened(text, limits.excerpt_characters))


def _tokens(text: str) -> int:
    """The service publishes no tokenizer, so take the higher of two estimates."""
    return max(len(encode(text)) // 3, estimate_tokens(text) * 4 // 3) + 10


def batches(goal: str, excerpts: Sequence[Excerpt], limits: Limits) -> Iterator[list[Excerpt]]:
    batch: list[Excerpt] = []
    state = _tokens(goal)
    for excerpt in excerpts:
        grown = state + _tokens(excerpt.text)
        if batch and (
            len(batch) == limits.questions
            or grown + _QUESTION_TOKENS > limits.state_tokens
            or grown + _QUESTION_TOKENS * (len(batch) + 1) > limits.total_tokens
        ):
            yield batch
            batch, grown = [], _tokens(goal) + _tokens(excerpt.text)
        batch.append(excerpt)
        state = grown
    if batch:
        yield batch


def body_of(model: str, goal: str, batch: Sequence[Excerpt]) -> dict[str, Any]:
    """The model never sees a question's name, so its wording says which excerpt is meant."""
    excerpts = {f"e{number}": excerpt.text for number, excerpt in enumerate(batch)}
    questions = {
        name: {
            "type": "noul",
            "instructions": f"Will work on the goal need exact details from excerpts.{name}?",
            "criteria": {
                "true": "its names, values or lines will be used again",
                "false": "it is finished with, or beside the point",
            },
        }
        for name in excerpts
    }
    return {"model": model, "state": {"goal": goal, "excerpts": excerpts}, "questions": questions}
