"""Put a question to each excerpt, in batches that fit a service's limits."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from lcc.plugin import encode, estimate_tokens
from lcc_providers_jev._excerpts import Excerpt
from lcc_providers_jev._limits import Limits

_QUESTION_TOKENS = 90


def make_batches(goal: str, excerpts: Iterable[Excerpt], limits: Limits) -> list[list[Excerpt]]:
    """Divide the excerpts, in order, into batches that each fit in one request with the goal."""
    goal_tokens = _tokens(goal)
    batches = []
    batch: list[Excerpt] = []
    state_tokens = goal_tokens
    for excerpt in excerpts:
        excerpt_tokens = _tokens(excerpt.text)
        if batch and not _fits(len(batch) + 1, state_tokens + excerpt_tokens, limits):
            batches.append(batch)
            batch = []
            state_tokens = goal_tokens
        batch.append(excerpt)
        state_tokens += excerpt_tokens
    if batch:
        batches.append(batch)
    return batches


def _fits(questions: int, state_tokens: int, limits: Limits) -> bool:
    return (
        questions <= limits.questions
        and state_tokens + _QUESTION_TOKENS <= limits.state_tokens
        and state_tokens + _QUESTION_TOKENS * questions <= limits.total_tokens
    )


def _tokens(text: str) -> int:
    """Return the higher of two estimates, since the service publishes no tokenizer."""
    by_bytes = len(encode(text)) // 3
    by_host = estimate_tokens(text) * 4 // 3
    return max(by_bytes, by_host) + 10


def question_name(number: int) -> str:
    """Return the name under which a batch's excerpt, its question and the answer are listed."""
    return f"e{number}"


def request_body(model: str, goal: str, batch: Sequence[Excerpt]) -> dict[str, object]:
    """Return the JSON that asks, for each excerpt, for the chance that it is still needed."""
    excerpts = {}
    questions = {}
    for number, excerpt in enumerate(batch):
        name = question_name(number)
        excerpts[name] = excerpt.text
        questions[name] = {
            "type": "noul",  # the API's word for a yes or no, answered with the chance of yes
            # The model never sees a question's name, so the wording says which excerpt is meant.
            "instructions": f"Will work on the goal need exact details from excerpts.{name}?",
            "criteria": {
                "true": "its names, values or lines will be used again",
                "false": "it is finished with, or beside the point",
            },
        }
    return {"model": model, "state": {"goal": goal, "excerpts": excerpts}, "questions": questions}
