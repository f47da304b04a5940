"""Divide the input tokens that a log records among the kinds of content."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from typing import TYPE_CHECKING

from lcc._measure.report import InputMap
from lcc._pass.context import estimate

if TYPE_CHECKING:
    from lcc._model import Block, Stretch
    from lcc._settings import Settings

RECORDED = ("cache_read", "cache_write", "uncached")
_FIXED, _UNSEEN = "system_prompt_and_tools", "thinking_and_other"
_CONTENT = ("tool_results", "tool_inputs", "messages", "injected_instructions")


def _category(block: Block) -> str:
    if block.call:
        return "tool_inputs" if block.kind == "input" else "tool_results"
    if block.kind == "thinking":
        return _UNSEEN
    return "injected_instructions" if block.role == "system" else "messages"


def tally(stretches: Iterable[Stretch]) -> Counter[str]:
    """Each block is charged for every later request of its stretch.

    What the first request holds beyond its visible content is the fixed overhead.
    """
    totals: Counter[str] = Counter()
    for stretch in stretches:
        sizes = [(_category(block), estimate(block.content)) for block in stretch.transcript.blocks]
        running = {
            name: [0, *accumulate(size * (category == name) for category, size in sizes)]
            for name in _CONTENT
        }
        overhead = None
        for usage in stretch.usage:
            billed = usage.cache_read + usage.cache_write + usage.uncached
            totals.update({name: getattr(usage, name) for name in RECORDED}, responses=1)
            seen = {name: sums[usage.position] for name, sums in running.items()}
            if overhead is None:
                overhead = max(billed - sum(seen.values()), 0)
            seen[_FIXED] = overhead
            scale = min(billed / (sum(seen.values()) or 1), 1)
            shares = {name: int(size * scale) for name, size in seen.items()}
            totals.update(shares | {_UNSEEN: billed - sum(shares.values())})
    return totals


def input_map(totals: Counter[str], settings: Settings) -> InputMap:
    prices = (settings.cache_read_price, settings.cache_write_price, 1)
    costs = {name: totals[name] * price for name, price in zip(RECORDED, prices, strict=True)}
    billed = sum(totals[name] for name in RECORDED) or 1
    return InputMap(
        totals["responses"],
        {name: totals[name] for name in RECORDED},
        {name: round(cost / (sum(costs.values()) or 1), 4) for name, cost in costs.items()},
        {name: round(totals[name] / billed, 4) for name in (*_CONTENT, _FIXED, _UNSEEN)},
    )
