"""A pass with everything decided, and nothing yet stored."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from lcc._pass.apply import make_changes
from lcc._pass.changes import Changes
from lcc._pass.protect import Prepared, prepare
from lcc._pass.rank import Ranked, rank
from lcc._pass.select import select
from lcc._stash.pins import load_pins
from lcc._stash.resolve import resolve_stubs

if TYPE_CHECKING:
    from lcc._pass.policy import Depth
    from lcc._pass.tally import Selection
    from lcc._plugins.host import Host
    from lcc._plugins.readers import Reading
    from lcc._plugins.settings import Settings
    from lcc._stash.store import Store


@dataclass(frozen=True)
class Plan:
    reading: Reading
    settings: Settings
    prepared: Prepared
    ranked: Ranked
    selection: Selection
    changes: Changes
    fits_already: bool = False
    """The input is under its ceiling, so nothing was ranked."""


def prepare_reading(
    store: Store, reading: Reading, goal: str = "", depth: Depth | None = None
) -> Prepared:
    """Prepare a transcript that may hold the stubs and notes of earlier passes."""
    stubs = resolve_stubs(store, reading.transcript)
    settings = reading.host.settings
    sealed = reading.source.sealed
    pins = load_pins(store.host, reading.transcript.session)
    return prepare(
        reading.transcript, settings, stubs, goal=goal, sealed=sealed, depth=depth, pins=pins
    )


def make_plan(host: Host, reading: Reading, prepared: Prepared, mode: str = "") -> Plan:
    """Rank, select and make the changes."""
    ranked = rank(host, prepared, mode)
    selection = select(prepared, ranked, host.settings)
    changes = make_changes(prepared, selection, reading.save)
    return Plan(reading, host.settings, prepared, ranked, selection, changes)


def plan_no_change(host: Host, reading: Reading, prepared: Prepared) -> Plan:
    """The plan for an input that fits. The provider is shown no candidate."""
    plan = make_plan(host, reading, replace(prepared, candidates={}, layout=None))
    return replace(plan, ranked=replace(plan.ranked, notices=()), fits_already=True)


def deepen(plan: Plan, tokens_before: int, tokens_after: int) -> Plan:
    """Remove more, where the estimate had the target met and these counts have not."""
    settings = plan.settings
    allowed = settings.max_tokens or tokens_before * (1 - settings.reduce)
    estimated_rest = max(sum(plan.prepared.sizes) - plan.selection.saving, 1)
    excess = estimated_rest * (1.01 - allowed / tokens_after)
    selection = select(plan.prepared, plan.ranked, settings, plan.selection.saving + excess)
    changes = make_changes(plan.prepared, selection, plan.reading.save)
    return replace(plan, selection=selection, changes=changes)
