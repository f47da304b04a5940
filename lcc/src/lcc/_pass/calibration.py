"""Make a gauge agree with what a client knows of its running conversation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from lcc._pass.gauge import Gauge

if TYPE_CHECKING:
    from lcc._core.clients import LiveContext
    from lcc._core.model import Block, Transcript, Usage
    from lcc._plugins.settings import Settings

_ERROR_OF_FIXED = 2
"""The system prompt and the tools are at most so many times a client's estimate of them."""


def calibrated_gauge(
    settings: Settings, transcript: Transcript, context: LiveContext, usage: Sequence[Usage]
) -> Gauge:
    """Return the gauge for the transcript. Two counts give the ratio, and the last the rest."""
    blocks = transcript.blocks
    gauge = replace(Gauge.of_model(transcript.model, settings.model), fixed=context.fixed)
    counts = [(each.position, _count(each)) for each in usage]
    if context.tokens:  # a log may lag behind the client
        counts.append((_start_of_last_response(blocks), context.tokens))
    if not counts:
        return gauge
    first_position, first_count = counts[0]
    position, count = counts[-1]
    gauge = gauge.with_growth(gauge.estimate(blocks[first_position:position]), count - first_count)
    estimated = gauge.estimate(blocks[:position])
    if estimated:
        gauge = gauge.with_count(estimated, count)
    most_fixed = _ERROR_OF_FIXED * context.fixed
    if most_fixed and gauge.fixed > most_fixed:
        # The rest is in the conversation, as withheld thinking is, so a pass can free it.
        return replace(gauge, fixed=most_fixed).with_growth(estimated, count - most_fixed)
    return gauge


def _count(usage: Usage) -> float:
    return usage.uncached + usage.cache_write + usage.cache_read


def _start_of_last_response(blocks: Sequence[Block]) -> int:
    """How many of the blocks the last request had."""
    end = len(blocks)
    while end and blocks[end - 1].role != "assistant":
        end -= 1
    while end and blocks[end - 1].role == "assistant":
        end -= 1
    return end
