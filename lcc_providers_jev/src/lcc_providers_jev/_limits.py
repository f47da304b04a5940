"""How much one service can be sent."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Limits:
    questions: int
    """The most questions in one request."""
    state_tokens: int
    """The most tokens of a request's state, which is its goal and excerpts, with one question."""
    total_tokens: int
    """The most tokens of the state with all the questions."""
    goal_characters: int
    excerpt_characters: int
    parallel_requests: int
