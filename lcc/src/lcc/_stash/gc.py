"""Remove blobs that nothing can still need. They go to a trash first."""

from __future__ import annotations

import glob
import os
import time
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING

from lcc._core.errors import InputError
from lcc._core.stubs import ID_DIGITS
from lcc._plugins.clients import find_session, list_session_places, parse_reference
from lcc._stash.backend import Backend, batches
from lcc._stash.ids import parse_id, short_ids
from lcc._stash.past_windows import PastWindows
from lcc._stash.references import ids_in, ids_in_source, sources_with_stubs
from lcc._stash.search.files import remove_indexes

if TYPE_CHECKING:
    from lcc._core.contracts import StashEntry
    from lcc._stash.ledger import Use
    from lcc._stash.store import Store

DAY = 86_400
_PASS_SECONDS = 3600
"""No pass runs longer, so a blob put this long after its last event was put by someone else."""


@dataclass(frozen=True)
class Policy:
    older_than_days: float
    untracked_older_than_days: float | None
    """The age from which blobs go although lcc cannot see who needs them."""
    named: Sequence[str]
    """If there are any, only blobs with these ids go, whatever their age."""
    grace_days: float
    sole_user: bool


@dataclass
class Survey:
    """What gc would do."""

    last_pass: int
    """Passes after this one started too late to be considered."""
    garbage: list[StashEntry] = field(default_factory=list)
    kept: Counter[str] = field(default_factory=Counter)
    """How many blobs stay for each reason."""
    expired: list[StashEntry] = field(default_factory=list)
    """Blobs in the trash that are deleted for good."""
    needed_again: list[str] = field(default_factory=list)
    """Blobs in the trash that a session refers to after all."""


class _Fate(Enum):
    """What became of a file or session that the ledger names."""

    EXISTS = "exists"
    DELETED = "deleted"
    UNKNOWN = "unknown"


def _fates(store: Store) -> dict[str, _Fate]:
    places = list_session_places(store.host)
    fates = {"": _Fate.UNKNOWN}
    for reference in store.ledger.references():
        fates[reference] = _fate_of(store, reference, places)
    return fates


def _fate_of(store: Store, reference: str, places: dict[str, list[Path]]) -> _Fate:
    """A session counts as deleted only if it is gone from a client's place that is still there.

    Anything else that is gone may have moved.
    """
    session = parse_reference(store.host, reference)
    if session:
        if find_session(store.host, session):
            return _Fate.EXISTS
        return _Fate.DELETED if places[session.client] else _Fate.UNKNOWN
    if os.path.exists(reference):
        return _Fate.EXISTS
    if glob.glob(glob.escape(reference) + ".*"):  # compressed or renamed where it was
        return _Fate.UNKNOWN
    for folders in places.values():
        if any(map(Path(reference).is_relative_to, folders)):
            return _Fate.DELETED
    return _Fate.UNKNOWN


def _why_kept(blob: StashEntry, uses: list[Use], policy: Policy, fates: dict[str, _Fate]) -> str:
    """Why a blob stays even if nothing is seen to refer to it, or an empty string."""
    if policy.named:
        return "" if blob.digest.startswith(tuple(policy.named)) else "not named"
    last_event = 0.0
    tracked = bool(uses)
    for claim, event in uses:
        if _Fate.EXISTS in (fates.get(event.output), fates.get(event.source)):
            return "a file or session in the ledger still exists"
        if claim.found or fates.get(event.output) is not _Fate.DELETED:
            tracked = False
        last_event = max(last_event, event.time)
    if tracked and blob.stored_at <= last_event + _PASS_SECONDS:
        limit = policy.older_than_days
    elif policy.untracked_older_than_days is not None:
        limit = policy.untracked_older_than_days
    else:
        return "its stubs may be where lcc cannot look"
    days = (time.time() - max(blob.stored_at, last_event)) / DAY
    return "not old enough" if days < limit else ""


def _reachable(places: dict[Backend, list[StashEntry]], roots: set[str]) -> set[str]:
    """The ids in `roots`, those that their blobs name, and so on."""
    reached = set(roots)
    frontier = roots
    while frontier:
        named: set[str] = set()
        for place, entries in places.items():
            digests = [entry.digest for entry in entries if entry.digest[:ID_DIGITS] in frontier]
            for batch in batches(digests):
                for data in place.get_unchecked(batch).values():
                    named |= ids_in(data)
        frontier = named - reached
        reached |= frontier
    return reached


def _check(stash: Backend, blobs: list[StashEntry], policy: Policy) -> None:
    if stash.shared and not policy.sole_user:
        raise InputError(
            f"{stash.location} may have other users, whose sessions gc cannot see. "
            "If this machine is its only user, pass --sole-user"
        )
    for prefix in map(parse_id, policy.named):
        count = sum(blob.digest.startswith(prefix) for blob in blobs)
        if count != 1:
            raise InputError(f"{prefix} names {count} blobs in {stash.location}, not one")


def _reasons_to_keep(store: Store, blobs: list[StashEntry], policy: Policy) -> dict[str, str]:
    """By digest, why a blob stays whatever the sessions hold."""
    uses: dict[str, list[Use]] = {}
    for use in store.ledger.all_uses():
        uses.setdefault(use.claim.digest, []).append(use)
    fates = _fates(store)
    reasons = {}
    for blob in blobs:
        reason = _why_kept(blob, uses.get(blob.digest, []), policy, fates)
        if reason:
            reasons[blob.digest] = reason
    return reasons


def survey(store: Store, policy: Policy) -> Survey:
    """Find what gc would move to the trash, delete from it, and take out of it again."""
    store.ledger.is_required = True
    result = Survey(last_pass=0)
    for event in store.ledger.events(limit=1):
        result.last_pass = event.id or 0
    blobs = store.stash.entries()
    trashed = store.trash.entries()
    _check(store.stash, blobs, policy)
    reasons = _reasons_to_keep(store, blobs, policy)
    needed: set[str] = set()
    if trashed or len(reasons) < len(blobs):
        roots = short_ids(reasons)
        for source in sources_with_stubs(store.host, store.ledger, strict=True):
            roots |= ids_in_source(source, strict=True)
        needed = _reachable({store.stash: blobs, store.trash: trashed}, roots)
    for blob in blobs:
        if blob.digest in reasons:
            result.kept[reasons[blob.digest]] += 1
        elif blob.digest[:ID_DIGITS] in needed:
            result.kept["a session or another blob refers to it"] += 1
        else:
            result.garbage.append(blob)
    cutoff = time.time() - policy.grace_days * DAY
    for blob in trashed:
        if blob.digest[:ID_DIGITS] in needed:
            result.needed_again.append(blob.digest)
        elif blob.stored_at < cutoff:
            result.expired.append(blob)
    return result


def _move_to_trash(store: Store, digests: Collection[str], last_pass: int) -> int:
    blobs = store.stash.get_unchecked(digests)
    store.trash.put(blobs)
    # A pass records its claims before it stores. So either they show here, or it stores anew.
    with store.ledger.collecting(blobs, last_pass, store.stash.location) as unclaimed:
        store.stash.delete(unclaimed)
    return len(unclaimed)


def collect(store: Store, found: Survey) -> int:
    """Carry out a survey. Returns how many blobs went to the trash."""
    for batch in batches(found.needed_again):
        blobs = store.trash.get(batch)
        store.put(blobs, earlier={})
        store.trash.delete(blobs)
    store.trash.delete([blob.digest for blob in found.expired])
    if found.garbage:
        remove_indexes(store.host)
    PastWindows(store.host).prune([blob.digest for blob in found.garbage])
    moved = 0
    for batch in batches([blob.digest for blob in found.garbage]):
        moved += _move_to_trash(store, batch, found.last_pass)
    return moved
