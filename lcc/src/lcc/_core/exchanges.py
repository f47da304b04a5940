"""One prompt to a language model, with the tool calls that follow from it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from lcc._core.clients import ToolDefinition


class Exchange(NamedTuple):
    model: str
    system: str
    history: Sequence[Mapping[str, Any]]
    """Messages as Anthropic's API has them, from the user's first to the user's last.

    Each content is a list of `text`, `tool_use` and `tool_result` blocks, and each result is a
    string. Many exchanges in a row have the same history, so it is worth caching.
    """
    prompt: str
    tools: Sequence[ToolDefinition]
    answer_call: Callable[[str, object], str | None]
    """Give it the name and arguments of each call of the model's, once, whatever the name.

    It returns the result, or `None` if the exchange should end there.
    """
    max_tokens: int
    """The most that one response should hold."""


class Ending(Enum):
    DONE = "done"
    CUT_OFF = "cut off"
    """The last response reached its limit, or the model declined to give it."""
    TOO_LONG = "too long"
    """The last request was more than the model takes."""


class ExchangeResult(NamedTuple):
    text: str = ""
    """That of the last response."""
    ending: Ending = Ending.DONE
    responses: int = 0
    input_tokens: int = 0
    """Of all requests together, cached ones too, as the API counted them."""
    cached_tokens: int = 0
    output_tokens: int = 0
