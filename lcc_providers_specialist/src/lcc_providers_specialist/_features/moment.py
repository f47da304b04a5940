"""The features of the moment of the pass, which are the same for every item."""

from __future__ import annotations

from collections import Counter

from lcc.plugin import Request
from lcc_providers_specialist._features.common import NEVER, History, is_prompt
from lcc_providers_specialist._items import ItemIndex

_LAST_CALLS = 20


def describe_moment(request: Request, index: ItemIndex, history: History) -> dict[str, float]:
    """Return how far the turn has got, and what the agent has been doing."""
    turn_calls = len(history.call_openings)
    last_edit_age = NEVER
    for block in request.transcript.blocks:
        if is_prompt(block):
            turn_calls = history.block_ages[block.id]
        elif block.call and block.call.kind == "edit":
            last_edit_age = history.block_ages[block.id]

    last_calls = history.call_openings[-_LAST_CALLS:]
    kinds = Counter(block.call.kind for block in last_calls if block.call)
    call_count = max(len(last_calls), 1)
    return {
        "items": len(index.items),
        # How many calls follow the newest prompt, and the last edit.
        "turn_calls": turn_calls,
        "last_edit_age": last_edit_age,
        # The shares of the last 20 calls.
        "edits_lately": kinds["edit"] / call_count,
        "reads_lately": kinds["read"] / call_count,
        "commands_lately": kinds["shell"] / call_count,
    }
