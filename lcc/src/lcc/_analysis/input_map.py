"""Divide the input tokens that a log records among the kinds of content."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from typing import TYPE_CHECKING

from lcc._core.reports.measurement import InputMap
from lcc._pass.sizes import estimate_size

if TYPE_CHECKING:
    from lcc._core.model import Block, Stretch
    from lcc._plugins.settings import Settings

RECORDED = ("cache_read", "cache_write", "uncached")
_FIXED, _UNSEEN = "system_prompt_and_tools", "thinking_and_other"
_CONTENT = ("tool_results", "tool_inputs", "messages", "injected_instructions")


def _category(block: Block) -> str:
    if block.call:
        return "tool_inputs" if block.kind == "input" else "tool_results"
    if block.kind in ("thinking", "reasoning"):
        return _UNSEEN
    if block.kind == "opaque":
        return _UNSEEN
    return "injected_instructions" if block.role == "system" else "messages"


def tally(stretches: Iterable[Stretch], settings: Settings) -> Counter[str]:
    """Each block is charged for every later request of its stretch.

    What the first request holds beyond its visible content is the fixed overhead.
    """
    totals: Counter[str] = Counter()
    for stretch in stretches:
        sizes = [(_category(block), estimate_size(block)) for block in stretch.transcript.blocks]
        running = {
            name: [0, *accumulate(size * (category == name) for category, size in sizes)]
            for name in _CONTENT
        }
        overhead = None
        for usage in stretch.usage:
            billed = usage.cache_read + usage.cache_write + usage.uncached
            totals.update({name: getattr(usage, name) for name in RECORDED}, responses=1)
            prices = settings.prices(usage.model, usage.cache_seconds)
            totals["cache_read cost"] += round(usage.cache_read * prices.read)
            totals["cache_write cost"] += round(usage.cache_write * prices.write)
            totals["uncached cost"] += usage.uncached
            seen = {name: sums[usage.position] for name, sums in running.items()}
            if overhead is None:
                overhead = max(billed - sum(seen.values()), 0)
            seen[_FIXED] = overhead
            scale = min(billed / (sum(seen.values()) or 1), 1)
            shares = {name: int(size * scale) for name, size in seen.items()}
            totals.update(shares | {_UNSEEN: billed - sum(shares.values())})
    return totals


def input_map(totals: Counter[str]) -> InputMap:
    costs = {name: totals[f"{name} cost"] for name in RECORDED}
    billed = sum(totals[name] for name in RECORDED) or 1
    return InputMap(
        totals["responses"],
        {name: totals[name] for name in RECORDED},
        {name: round(cost / (sum(costs.values()) or 1), 4) for name, cost in costs.items()},
        {name: round(totals[name] / billed, 4) for name in (*_CONTENT, _FIXED, _UNSEEN)},
    )
