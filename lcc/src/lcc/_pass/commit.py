"""The one place where a pass takes effect: the ledger, then the stash, then the output."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from lcc._core.errors import LccError, StashError
from lcc._core.events import Event, Outcome
from lcc._stash.past_reports import save_report

if TYPE_CHECKING:
    from lcc._core.reports.passes import PassReport
    from lcc._pass.changes import Changes
    from lcc._stash.store import Store


def new_event(via: str, outcome: Outcome, report: PassReport | None = None) -> Event:
    event = Event(time.time(), via, outcome, folder=str(Path.cwd()))
    if not report:
        return event
    return event._replace(
        provider=report.provider,
        tokens_before=report.tokens_before,
        tokens_after=report.tokens_after,
    )


def commit(
    store: Store,
    event: Event,
    changes: Changes,
    *,
    write: Callable[[], None] | None = None,
    report: PassReport | None = None,
) -> None:
    """Record the event, make its blobs durable, `write` the output, and finish the `report`.

    In this order a kill leaves no stub without its blob. The record comes first because gc checks
    the ledger, under its lock, before it deletes.
    """
    event, has_earlier_claims = _record(store, event, changes)
    if changes.claims:
        try:
            elsewhere = changes.earlier_digests - store.stash.match(changes.earlier_digests)
            store.put(changes.new_blobs | store.fetch(elsewhere), changes.earlier_blobs)
        except LccError:
            store.ledger.set_outcome(event, Outcome.STASH_FAILED)
            raise
    if write:
        try:
            write()
        except LccError:
            store.ledger.set_outcome(event, Outcome.OUTPUT_FAILED)
            raise
    if has_earlier_claims:
        store.ledger.drop_repeats(event)
    if report:
        report.applied = True
        report.stash = event.stash
        keep_report(store, report)


def keep_report(store: Store, report: PassReport) -> None:
    """Add what the user has yet to hear of to a report, and save it for `lcc explain`."""
    report.notices += store.host.take_notices()
    save_report(store.host, report)


def _record(store: Store, event: Event, changes: Changes) -> tuple[Event, bool]:
    """Add the event to the ledger. Also returns whether that knew any of its blobs already."""
    digests = {claim.digest for claim in changes.claims}
    known = store.ledger.known_among(digests)
    claims = []
    if changes.claims:
        event = event._replace(stash=store.stash.location)
        found = store.stash.match(digests - known)
        claims = [claim._replace(found=claim.digest in found) for claim in changes.claims]
    try:
        return store.ledger.record(event, claims), bool(known)
    except StashError:
        if event.outcome is not Outcome.RESTORED:
            raise
        return event, False  # a restore leaves no stub that gc would have to know of
