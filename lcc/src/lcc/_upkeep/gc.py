"""Remove blobs that nothing can still need. They go to a trash first."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from lcc._errors import InputError
from lcc._reading import find_sessions
from lcc._storage.backend import Backend, batches
from lcc._storage.store import parse_id
from lcc._stubs import ID_DIGITS
from lcc._upkeep.references import ids_in, ids_in_file

if TYPE_CHECKING:
    from lcc._contracts import StashEntry
    from lcc._host import Host
    from lcc._storage.ledger import Pass, Stashed
    from lcc._storage.store import Store

DAY = 86_400
_PASS_SECONDS = 3600
"""No pass runs longer, so a blob put this long after its last entry was put by someone else."""


@dataclass(frozen=True)
class Policy:
    older_than_days: float = 30
    untracked_older_than_days: float | None = None
    """The age from which blobs go although lcc cannot see who needs them."""
    named: Sequence[str] = ()
    grace_days: float = 7
    sole_user: bool = False


@dataclass
class Sweep:
    last_pass: int
    """Passes after this one started too late to be considered."""
    garbage: list[StashEntry] = field(default_factory=list)
    kept: Counter[str] = field(default_factory=Counter)
    expired: list[StashEntry] = field(default_factory=list)


def _why_kept(
    blob: StashEntry, uses: list[tuple[Stashed, Pass]], policy: Policy, exists: dict[str, bool]
) -> str:
    passes = [entry for _, entry in uses]
    last_entry = max((entry.time for entry in passes), default=0)
    days = (time.time() - max(blob.stored_at, last_entry)) / DAY
    named = blob.digest.startswith(tuple(policy.named))
    if policy.named and not named:
        return "not named"
    if any(exists.get(entry.output) or exists.get(entry.source) for entry in passes) and not named:
        return "a file in the ledger still exists"
    untracked = (
        not uses
        or any(row.found or not entry.output for row, entry in uses)
        or blob.stored_at > last_entry + _PASS_SECONDS
    )
    limit = policy.untracked_older_than_days if untracked else policy.older_than_days
    if named:
        return ""
    if limit is None:
        return "its stubs may be where lcc cannot look"
    return "not old enough" if days < limit else ""


def _reachable(stash: Backend, roots: set[str], by_id: dict[str, list[str]]) -> set[str]:
    """Ids named by the roots, or by the blobs that those name, and so on."""
    reached, frontier = set(roots), roots
    while frontier:
        digests = [digest for blob_id in frontier for digest in by_id.get(blob_id, ())]
        blobs = (data for batch in batches(digests) for data in stash.get_unchecked(batch).values())
        frontier = set[str]().union(*map(ids_in, blobs)) - reached
        reached |= frontier
    return reached


def survey(host: Host, policy: Policy) -> Sweep:
    store, stash = host.store, host.store.stash
    if stash.shared and not policy.sole_user:
        raise InputError(
            f"{stash.location} may have other users, whose sessions gc cannot see. "
            "If this machine is its only user, pass --sole-user"
        )
    sweep = Sweep(max((entry.id or 0 for entry in store.ledger.passes(limit=1)), default=0))
    blobs = stash.entries()
    for prefix in map(parse_id, policy.named):
        if (count := sum(blob.digest.startswith(prefix) for blob in blobs)) != 1:
            raise InputError(f"{prefix} names {count} blobs in {stash.location}, not one")
    uses: dict[str, list[tuple[Stashed, Pass]]] = {}
    for row, entry in store.ledger.lookup([""]):
        uses.setdefault(row.digest, []).append((row, entry))
    files = {name for each in uses.values() for _, e in each for name in (e.source, e.output)}
    exists = {name: Path(name).exists() for name in files if name}
    reasons = {b.digest: _why_kept(b, uses.get(b.digest, []), policy, exists) for b in blobs}
    if not all(reasons.values()):
        sessions = {*find_sessions(host, strict=True), *(Path(n) for n in exists if exists[n])}
        roots = set[str]().union(*(ids_in_file(path, strict=True) for path in sessions))
        by_id: dict[str, list[str]] = {}
        for digest in reasons:
            by_id.setdefault(digest[:ID_DIGITS], []).append(digest)
        roots |= {digest[:ID_DIGITS] for digest, why in reasons.items() if why}
        needed = _reachable(stash, roots, by_id)
        for digest in (d for blob_id in needed for d in by_id.get(blob_id, ())):
            reasons[digest] = reasons[digest] or "a session or another blob refers to it"
    sweep.garbage = [blob for blob in blobs if not reasons[blob.digest]]
    sweep.kept.update(filter(None, reasons.values()))
    cutoff = time.time() - policy.grace_days * DAY
    sweep.expired = [blob for blob in store.trash.entries() if blob.stored_at < cutoff]
    return sweep


def _move_to_trash(store: Store, digests: Collection[str], last_pass: int) -> int:
    blobs = store.stash.get_unchecked(digests)
    store.trash.put(blobs)
    # A pass writes its entry before its blobs. So either it shows here, or it stores them anew.
    with store.ledger.collecting(blobs, last_pass, store.stash.location) as unclaimed:
        store.stash.delete(unclaimed)
    return len(unclaimed)


def collect(store: Store, sweep: Sweep) -> int:
    """Carry out a survey. Returns how many blobs went to the trash."""
    store.trash.delete([blob.digest for blob in sweep.expired])
    digests = [blob.digest for blob in sweep.garbage]
    return sum(_move_to_trash(store, batch, sweep.last_pass) for batch in batches(digests))
