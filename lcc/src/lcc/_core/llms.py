"""What lcc knows about each language model: its reasoning, and the prices of its prompt cache."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

ONE_HOUR = 3600

_VERSION = r"(?P<major>\d{1,2})(?!\d)(?:[-._](?P<minor>\d{1,2})(?!\d))?"
_NAME_FORMS = (
    rf"claude[-_ ](?P<family>[a-z]+)[-_ ]{_VERSION}",  # claude-opus-4-5
    rf"claude[-_ ]{_VERSION}[-_ ](?P<family>[a-z]+)",  # claude-3-7-sonnet
    rf"\b(?P<family>opus|sonnet|haiku|fable|mythos|gpt)[-_ ]?{_VERSION}",
)

_CLAUDE_BINDS_FROM = (5, 1)
_CLAUDE_NEW_TOKENIZER_FROM = (4, 7)
_GPT_DROPS_FROM = (6, 2)
_GPT_BILLS_WRITES_FROM = (5, 6)


class Model(NamedTuple):
    family: str
    """`gpt`, a family of Claude such as `opus`, or empty if the name says neither."""
    version: tuple[int, int] = (0, 0)

    @property
    def is_claude(self) -> bool:
        return self.family not in ("", "gpt")

    @property
    def binds_thinking(self) -> bool:
        """Whether the API refuses its thinking blocks once anything before them has changed.

        The same models write their notes between tool calls as thinking blocks.
        """
        return self.is_claude and self.version >= _CLAUDE_BINDS_FROM

    @property
    def drops_reasoning(self) -> bool:
        """Whether the API ignores its reasoning items after a changed tool result."""
        return self.family == "gpt" and self.version >= _GPT_DROPS_FROM

    @property
    def token_ratio(self) -> float:
        """About how many tokens it counts for one of `o200k_base`. An unknown one counts many."""
        if self.family == "gpt":
            return 1.0
        if self.is_claude and self.version < _CLAUDE_NEW_TOKENIZER_FROM:
            return 1.2
        return 1.55

    @property
    def call_tokens(self) -> int:
        """About how many of its tokens frame a call and its result."""
        return 25 if self.family == "gpt" else 105


class Prices(NamedTuple):
    """Of a token in the prompt cache, if an uncached one costs 1."""

    read: float
    write: float


@cache
def model_named(name: str) -> Model:
    """Recognise a model by its name, also with a cloud's or a gateway's prefix and suffix."""
    for form in _NAME_FORMS:
        found = re.search(form, name.lower())
        if found:
            return Model(found["family"], (int(found["major"]), int(found["minor"] or 0)))
    return Model("")


def list_prices(name: str, cache_seconds: int) -> Prices:
    """The maker's prices. A newer model than those listed costs what the last of its family did."""
    model = model_named(name)
    if model.family == "gpt":
        if model.version >= _GPT_BILLS_WRITES_FROM:
            return Prices(0.1, 1.25)
        if model.version >= (5, 0):
            return Prices(0.1, 1.0)
        return Prices(0.25 if model.version >= (4, 1) else 0.5, 1.0)
    write = 2.0 if cache_seconds >= ONE_HOUR else 1.25
    if model.family == "fable" and model.version >= (5, 1):
        return Prices(0.025, write)
    if model.family == "opus" and model.version >= (5, 5):
        return Prices(0.05, write)
    return Prices(0.1, write)
