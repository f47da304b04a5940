"""Remove blobs that nothing can still need. They go to a trash first."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from lcc._core.errors import InputError
from lcc._core.stubs import ID_DIGITS
from lcc._plugins.readers import session_folders
from lcc._stash.backend import Backend, batches
from lcc._stash.references import ids_in, ids_in_file, session_files
from lcc._stash.store import parse_id

if TYPE_CHECKING:
    from lcc._core.contracts import StashEntry
    from lcc._plugins.host import Host
    from lcc._stash.ledger import Pass, Stashed
    from lcc._stash.store import Store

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
    needed_again: list[str] = field(default_factory=list)
    """Blobs in the trash that a session refers to after all."""


class _Files:
    """What became of the files that the ledger names."""

    def __init__(self, host: Host) -> None:
        self.existing = {name for name in host.store.ledger.files() if os.path.exists(name)}
        self._folders = session_folders(host)

    def may_hold_stubs_unseen(self, entry: Pass) -> bool:
        """Only a client deletes its own sessions. Any other file that is gone may have moved."""
        if not entry.output:
            return True
        if entry.output in self.existing:
            return False
        return not any(Path(entry.output).is_relative_to(folder) for folder in self._folders)


def _why_kept(
    blob: StashEntry, uses: list[tuple[Stashed, Pass]], policy: Policy, files: _Files
) -> str:
    """Why a blob stays even if nothing is seen to refer to it, or an empty string."""
    if policy.named:
        return "" if blob.digest.startswith(tuple(policy.named)) else "not named"
    passes = [entry for _, entry in uses]
    if any(entry.output in files.existing or entry.source in files.existing for entry in passes):
        return "a file in the ledger still exists"
    last_entry = max((entry.time for entry in passes), default=0)
    untracked = (
        not uses
        or any(row.found or files.may_hold_stubs_unseen(entry) for row, entry in uses)
        or blob.stored_at > last_entry + _PASS_SECONDS
    )
    limit = policy.untracked_older_than_days if untracked else policy.older_than_days
    if limit is None:
        return "its stubs may be where lcc cannot look"
    days = (time.time() - max(blob.stored_at, last_entry)) / DAY
    return "not old enough" if days < limit else ""


def _reachable(places: dict[Backend, list[StashEntry]], roots: set[str]) -> set[str]:
    """The ids in `roots`, those that their blobs name, and so on."""
    reached, frontier = set(roots), roots
    while frontier:
        named: set[str] = set()
        for place, entries in places.items():
            digests = [entry.digest for entry in entries if entry.digest[:ID_DIGITS] in frontier]
            for batch in batches(digests):
                named.update(*map(ids_in, place.get_unchecked(batch).values()))
        frontier = named - reached
        reached |= frontier
    return reached


def survey(host: Host, policy: Policy) -> Sweep:
    """Find what gc would move to the trash, delete from it, and take out of it again."""
    store, stash = host.store, host.store.stash
    if stash.shared and not policy.sole_user:
        raise InputError(
            f"{stash.location} may have other users, whose sessions gc cannot see. "
            "If this machine is its only user, pass --sole-user"
        )
    sweep = Sweep(max((entry.id or 0 for entry in store.ledger.passes(limit=1)), default=0))
    blobs, trashed = stash.entries(), store.trash.entries()
    for prefix in map(parse_id, policy.named):
        if (count := sum(blob.digest.startswith(prefix) for blob in blobs)) != 1:
            raise InputError(f"{prefix} names {count} blobs in {stash.location}, not one")
    uses: dict[str, list[tuple[Stashed, Pass]]] = {}
    for row, entry in store.ledger.lookup([""]):
        uses.setdefault(row.digest, []).append((row, entry))
    files = _Files(host)
    reasons = {b.digest: _why_kept(b, uses.get(b.digest, []), policy, files) for b in blobs}
    needed: set[str] = set()
    if trashed or not all(reasons.values()):
        roots = {digest[:ID_DIGITS] for digest, why in reasons.items() if why}
        for path in session_files(host, strict=True):
            roots |= ids_in_file(path, strict=True)
        needed = _reachable({stash: blobs, store.trash: trashed}, roots)
    for blob in blobs:
        if reasons[blob.digest]:
            sweep.kept[reasons[blob.digest]] += 1
        elif blob.digest[:ID_DIGITS] in needed:
            sweep.kept["a session or another blob refers to it"] += 1
        else:
            sweep.garbage.append(blob)
    cutoff = time.time() - policy.grace_days * DAY
    for blob in trashed:
        if blob.digest[:ID_DIGITS] in needed:
            sweep.needed_again.append(blob.digest)
        elif blob.stored_at < cutoff:
            sweep.expired.append(blob)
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
    for batch in batches(sweep.needed_again):
        blobs = store.trash.get(batch)
        store.stash.put(blobs)
        store.trash.delete(store.stash.get(blobs).keys())
    store.trash.delete([blob.digest for blob in sweep.expired])
    digests = [blob.digest for blob in sweep.garbage]
    return sum(_move_to_trash(store, batch, sweep.last_pass) for batch in batches(digests))
