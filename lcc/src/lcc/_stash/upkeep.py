"""Verify, repair and copy a stash."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from lcc._core.errors import InputError, StashError
from lcc._core.events import Outcome
from lcc._plugins.readers import read
from lcc._stash.backend import Backend, batches
from lcc._stash.ids import short_ids, unmatched
from lcc._stash.originals import find_originals
from lcc._stash.references import ids_in_source, sources_with_stubs
from lcc._stash.resolve import resolve_stubs
from lcc._stash.store import Store

if TYPE_CHECKING:
    from lcc._core.source import Source


class Health(NamedTuple):
    sound: set[str]
    damaged: set[str]
    missing: set[str]
    """Those that the ledger places in this stash, and those that a session's stubs name."""


class Repair(NamedTuple):
    rebuilt: set[str]
    lost: set[str]
    """Those that should be there, and still are not."""


class Transfer(NamedTuple):
    copied: int
    present: int
    """How many were there already."""
    damaged: set[str]


def verify(store: Store) -> Health:
    """Check the stash against its hashes, the ledger and the stubs in the user's sessions."""
    present = {entry.digest for entry in store.stash.entries()}
    sound: set[str] = set()
    for batch in batches(present):
        sound.update(store.stash.get(batch))
    recorded = set()
    missing = set()
    for claim, event in store.ledger.all_uses():
        recorded.add(claim.digest)
        stored_here = event.stash == store.stash.location
        if stored_here and event.outcome is not Outcome.STASH_FAILED:
            missing.add(claim.digest)
    missing -= present
    missing |= _missed_by_sessions(store, short_ids(present | recorded))
    return Health(sound, present - sound, missing)


def _missed_by_sessions(store: Store, accounted: set[str]) -> set[str]:
    """The blobs that sessions need beyond the `accounted` ids, and that no stash has."""
    read_only = Store(replace(store.host, dry_run=True))
    missing = set()
    for source in sources_with_stubs(store.host, store.ledger, strict=False):
        unaccounted = ids_in_source(source, strict=False) - accounted
        if not unaccounted:
            continue
        missing |= store.trash.match(unaccounted)
        with suppress(InputError):  # not every file that a pass wrote is still a session
            transcript = read(store.host, source).transcript
            missing |= resolve_stubs(read_only, transcript).missing & unaccounted
    return missing


def repair(store: Store, sources: Collection[Source] | None) -> Repair:
    """Rebuild blobs from the trash, their own sources, and `sources` or else all sessions."""
    health = verify(store)
    if sources is None:
        sources = list(sources_with_stubs(store.host, store.ledger, strict=False))
    broken = health.damaged | health.missing
    # Stubs name blobs that a lost ledger no longer knows of.
    named = set()
    for source in sources:
        named |= ids_in_source(source, strict=False)
    wanted = broken | (named - short_ids(health.sound | broken))
    found = store.find_lost(wanted)
    store.stash.put(found)
    rebuilt = set(found)
    for source in sources:
        wanted = unmatched(wanted, found)
        found = find_originals([source], wanted)
        store.stash.put(found)
        rebuilt.update(found)
    return Repair(rebuilt, unmatched(broken, rebuilt))


def copy(source: Backend, target: Backend) -> Transfer:
    """Copy every sound blob that the target lacks, and read it back."""
    if source.location == target.location:
        raise InputError("FROM and TO are the same stash")
    digests = [entry.digest for entry in source.entries()]
    if not digests:
        raise InputError(f"the stash {source.location} holds no blobs")
    copied = 0
    damaged: set[str] = set()
    for batch in batches(digests):
        wanted = set(batch) - target.get(batch).keys()
        blobs = source.get(wanted)
        target.put(blobs)
        if target.get(blobs).keys() != blobs.keys():
            raise StashError(f"the stash {target.location} did not keep what was written to it")
        copied += len(blobs)
        damaged |= wanted - blobs.keys()
    return Transfer(copied, len(digests) - copied - len(damaged), damaged)
