"""What several groups of features share."""

from __future__ import annotations

from dataclasses import dataclass

from lcc.plugin import Request
from lcc_providers_specialist._items import Floats

Columns = dict[str, Floats]
"""Features by name, in the model's order. Each has a number for every run, or for every item."""

NEVER = 9999
"""The age, in parts, of what has not happened. The age of a file's event stops here too."""

RECENT_PARTS = 40
_LATEST_PARTS = 8
_CHARACTERS_PER_BLOCK = 3000


@dataclass(frozen=True, slots=True)
class CurrentWork:
    """Three texts that say what the work is about. Features compare runs and items with each."""

    goal: str
    recent: str
    """What the user and the agent wrote in the last 40 parts."""
    latest: str
    """What they wrote in the last 8 parts."""


def find_current_work(request: Request) -> CurrentWork:
    return CurrentWork(
        goal=request.goal,
        recent=_written_in_last(request, RECENT_PARTS),
        latest=_written_in_last(request, _LATEST_PARTS),
    )


def _written_in_last(request: Request, parts: int) -> str:
    """Return the start of each message and input in the last so many parts."""
    blocks = request.transcript.blocks
    since = blocks[-1].part - parts
    texts = []
    for block in blocks:
        if block.part > since and block.kind in ("message", "input") and block.role != "system":
            texts.append(block.text[:_CHARACTERS_PER_BLOCK])
    return "\n".join(texts)
