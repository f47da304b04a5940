"""Make the texts that are sent: the goal, and an excerpt of each run. All are masked."""

from __future__ import annotations

from typing import NamedTuple

from lcc.plugin import Block, Lines, Request, split_lines, split_runs
from lcc_providers_jev._limits import Limits
from lcc_providers_jev._masking import mask_by_shape, mask_whole

_RUN_CHARACTERS = 3000
_HEADING_CHARACTERS = 150
_MARGIN = 200
"""How many characters are masked beyond what is sent, so that a rule sees all of a secret."""
_UNSENT_EDGE = 24
"""How many characters at the far edge of a margin are never sent, however much masking shrinks
the rest. They may be too little of a secret for its rule to match."""


class Excerpt(NamedTuple):
    """What the service sees of one run."""

    block: int
    lines: Lines | None
    text: str
    """A heading that names the call, and the run's start and end."""


def masked_goal(request: Request, limits: Limits, key: str) -> str:
    """Return the goal as it is sent. `key` is the API key, which is masked too."""
    goal = mask_whole(request.goal.strip(), key)
    if not goal:
        goal = "carry on with the work"
    return _shorten(goal, limits.goal_characters)


def masked_excerpts(request: Request, limits: Limits, key: str) -> list[Excerpt]:
    """Return an excerpt of every run of every candidate."""
    excerpts = []
    for block in request.candidates:
        heading = _heading(block, key)
        # Masking keeps the line feeds, so a run has the same line numbers in the masked text.
        masked_lines = split_lines(mask_whole(block.text, key))
        for lines, _ in split_runs(block, _RUN_CHARACTERS):
            if lines is None:
                text = "".join(masked_lines)
            else:
                first, last = lines
                text = "".join(masked_lines[first - 1 : last])
            if not text:
                text = "(an image)"
            shortened = _shorten(text, limits.excerpt_characters)
            excerpts.append(Excerpt(block.id, lines, heading + shortened))
    return excerpts


def _heading(block: Block, key: str) -> str:
    """Return a line with the block's tool and target, or nothing if it has no call."""
    if block.call is None:
        return ""
    call = f"{block.call.tool} {mask_whole(block.call.target, key)}".strip()
    return f"[{_shorten(call, _HEADING_CHARACTERS)}]\n"


def _shorten(text: str, size: int) -> str:
    """Return about `size` characters from a text's start and end, masked by shape.

    The text must have been through `mask_whole`.
    """
    half = size // 2
    if len(text) <= size + 2 * _MARGIN:
        masked = mask_by_shape(text)
        if len(masked) <= size:
            return masked
        return f"{masked[:half]} … {masked[-half:]}"

    head = mask_by_shape(text[: half + _MARGIN])
    tail = mask_by_shape(text[-half - _MARGIN :])
    head_end = min(half, len(head) - _UNSENT_EDGE)
    tail_start = max(len(tail) - half, _UNSENT_EDGE)
    return f"{head[:head_end]} … {tail[tail_start:]}"
