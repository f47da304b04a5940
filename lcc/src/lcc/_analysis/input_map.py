"""Divide the input tokens that a log records among the kinds of content."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from lcc._core.reports.measurement import InputMap
from lcc._pass.sizes import estimate_size

if TYPE_CHECKING:
    from lcc._core.model import Block, Stretch, Usage
    from lcc._plugins.settings import Settings

_KINDS = ("cache_read", "cache_write", "uncached")
_VISIBLE = ("tool_results", "tool_inputs", "messages", "injected_instructions")
_OVERHEAD = "system_prompt_and_tools"
_OTHER = "thinking_and_other"


@dataclass
class Tally:
    """The input that was billed for some responses."""

    responses: int = 0
    tokens_by_kind: Counter[str] = field(default_factory=Counter)
    cost_by_kind: Counter[str] = field(default_factory=Counter)
    """In units of one uncached token."""
    tokens_by_category: Counter[str] = field(default_factory=Counter)

    def add(self, other: Tally) -> None:
        self.responses += other.responses
        self.tokens_by_kind.update(other.tokens_by_kind)
        self.cost_by_kind.update(other.cost_by_kind)
        self.tokens_by_category.update(other.tokens_by_category)


def tally(stretches: Iterable[Stretch], settings: Settings) -> Tally:
    """Add up the recorded input, and charge each block for every later request of its stretch.

    What the first request of a stretch holds beyond its visible content is the fixed overhead.
    """
    totals = Tally()
    for stretch in stretches:
        running_sizes = _running_sizes(stretch.transcript.blocks)
        overhead = None
        for usage in stretch.usage:
            _add_recorded(totals, usage, settings)
            billed = usage.cache_read + usage.cache_write + usage.uncached
            visible = running_sizes[usage.position]
            if overhead is None:
                overhead = max(billed - sum(visible.values()), 0)
            totals.tokens_by_category.update(_divide(billed, visible | {_OVERHEAD: overhead}))
    return totals


def _category(block: Block) -> str:
    if block.call:
        return "tool_inputs" if block.kind == "input" else "tool_results"
    if block.kind in ("thinking", "reasoning", "opaque"):
        return _OTHER
    if block.role == "system":
        return "injected_instructions"
    return "messages"


def _running_sizes(blocks: Iterable[Block]) -> list[dict[str, int]]:
    """Return the tokens of each visible category in the first 0, 1, 2 and so on of the blocks."""
    sizes = dict.fromkeys(_VISIBLE, 0)
    running = [sizes.copy()]
    for block in blocks:
        category = _category(block)
        if category in sizes:
            sizes[category] += estimate_size(block)
        running.append(sizes.copy())
    return running


def _add_recorded(totals: Tally, usage: Usage, settings: Settings) -> None:
    prices = settings.prices(usage.model, usage.cache_seconds)
    totals.responses += 1
    totals.tokens_by_kind.update(
        cache_read=usage.cache_read, cache_write=usage.cache_write, uncached=usage.uncached
    )
    totals.cost_by_kind.update(
        cache_read=round(usage.cache_read * prices.read),
        cache_write=round(usage.cache_write * prices.write),
        uncached=usage.uncached,
    )


def _divide(billed: int, estimates: dict[str, int]) -> dict[str, int]:
    """Divide a request's billed tokens among the categories. Estimates that exceed them shrink."""
    scale = min(billed / (sum(estimates.values()) or 1), 1)
    divided = {}
    for category, tokens in estimates.items():
        divided[category] = int(tokens * scale)
    divided[_OTHER] = billed - sum(divided.values())
    return divided


def _shares(amounts: Counter[str], names: Iterable[str]) -> dict[str, float]:
    total = amounts.total() or 1
    return {name: round(amounts[name] / total, 4) for name in names}


def input_map(totals: Tally) -> InputMap:
    """Return a tally as a part of the report."""
    return InputMap(
        responses=totals.responses,
        recorded={kind: totals.tokens_by_kind[kind] for kind in _KINDS},
        price_shares=_shares(totals.cost_by_kind, _KINDS),
        estimated=_shares(totals.tokens_by_category, (*_VISIBLE, _OVERHEAD, _OTHER)),
    )
