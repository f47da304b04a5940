"""Plan one pass over a live context with each local provider, in each of its modes."""

from __future__ import annotations

import math
import time
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from lcc._core.edits import apply_edits
from lcc._core.errors import LccError
from lcc._core.model import Copy
from lcc._core.tokens.counter import TokenCounter
from lcc._pass.check import render_and_check
from lcc._pass.figures import Figures, count_blocks, describe_target, figures_of
from lcc._pass.plan import Plan, make_plan
from lcc._pass.select import take
from lcc._plugins.providers import InputKind, choose_automatically
from lcc._plugins.readers import Reading

if TYPE_CHECKING:
    from lcc._pass.protect import Prepared
    from lcc._plugins.host import Host
    from lcc._plugins.loading import Plugin


class TimedPass(NamedTuple):
    figures: Figures
    target: str
    seconds: float
    most: float
    is_default: bool


def default_provider(host: Host, providers: list[Plugin], kind: InputKind) -> Plugin | None:
    """Return the local provider that a pass would use, or that would stand in for a remote one."""
    by_name = {provider.name: provider for provider in providers}
    if host.settings.provider != "auto":
        with suppress(LccError):
            chosen = host.plugins.load("provider", host.settings.provider)
            if chosen.name in by_name:
                return chosen
    for provider in choose_automatically(host, kind).providers:
        if provider.name in by_name:
            return provider
    return None


def _most_saved(plan: Plan, figures: Figures) -> float:
    """Return about the share that a pass would save if it took every proposal."""
    prepared = plan.prepared
    more = take(prepared, plan.ranked.proposals, math.inf).saving - plan.selection.saving
    return min(figures.reduction + max(more, 0) / max(sum(prepared.sizes), 1), 1)


def _figures(plan: Plan, counter: TokenCounter, *, read_back: bool) -> Figures:
    changes = plan.changes
    if read_back:
        written = render_and_check(plan.reading, changes, Copy()).transcript
    else:
        written = apply_edits(plan.prepared.transcript, changes.edits.values(), changes.inserts)
    return figures_of(plan, written, *count_blocks(plan, written, counter))


def measure_modes(
    reading: Reading,
    prepared: Prepared,
    providers: list[Plugin],
    default: Plugin | None,
    counter: TokenCounter,
) -> dict[str, TimedPass | None]:
    """Return the passes by the name of a provider and its mode, with `None` for one that failed.

    Only the pass that the user would get is written and read back, which takes longer than most
    rankings. That check demands the edited transcript, so the others are counted on that.
    """
    host = reading.host
    passes: dict[str, TimedPass | None] = {}
    for provider in providers:
        with_provider = host.with_options({"provider": provider.name})
        for mode in provider.info.modes or ("",):
            name = f"{provider.name}:{mode}" if mode else provider.name
            started = time.perf_counter()
            try:
                plan = make_plan(with_provider, reading, prepared, mode)
                is_usual_mode = mode in ("", host.settings_of(provider).get("mode"))
                is_default = provider is default and is_usual_mode
                figures = _figures(plan, counter, read_back=is_default)
            except LccError:
                passes[name] = None  # its message may quote the session
                continue
            seconds = time.perf_counter() - started
            most = _most_saved(plan, figures)
            passes[name] = TimedPass(figures, describe_target(plan), seconds, most, is_default)
    return passes
