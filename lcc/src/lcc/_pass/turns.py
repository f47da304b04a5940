"""What a glance at a caller's messages tells, without a reader."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from lcc._pass.arrays import field_of

FEW_MESSAGES = 8
"""So many of the last messages that were sent may yet be changed by a caller."""


def continues(messages: list[Any], sent: list[Any]) -> bool:
    """Whether `messages` are those that were sent and more.

    Callers move the marks of the prompt cache among their newest messages, and some write their
    system prompt anew. So it is enough that one of the last few is the same.
    """
    if not sent or len(messages) < len(sent):
        return False
    start = max(len(sent) - FEW_MESSAGES, len(sent) // 2)
    for place in reversed(range(start, len(sent))):
        if messages[place] is sent[place] or messages[place] == sent[place]:
            return True
    return len(sent) <= 2


def _is_from_the_model(message: Any) -> bool:
    kind = field_of(message, "type")
    if isinstance(kind, str) and (kind == "reasoning" or kind.endswith("_call")):
        return True
    return bool(field_of(message, "role") == "assistant")


def start_of_last_response(messages: Sequence[Any]) -> int:
    """How many of the messages the last request had."""
    place = len(messages)
    while place and not _is_from_the_model(messages[place - 1]):
        place -= 1
    while place and _is_from_the_model(messages[place - 1]):
        place -= 1
    return place


def count_responses(messages: Sequence[Any]) -> int:
    return sum(is_response for is_response, _ in groupby(messages, _is_from_the_model))


def ends_with_a_prompt(messages: Sequence[Any]) -> bool:
    if not messages or field_of(messages[-1], "role") != "user":
        return False
    content = field_of(messages[-1], "content")
    if not isinstance(content, list):
        return True
    return all(field_of(block, "type") != "tool_result" for block in content)
