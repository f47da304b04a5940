"""Verify, repair and copy a stash."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lcc._core.errors import InputError, StashError
from lcc._core.source import Source
from lcc._core.stubs import ID_DIGITS
from lcc._plugins.host import Host
from lcc._plugins.readers import files_under, find_sessions, read
from lcc._stash.backend import Backend, batches
from lcc._stash.originals import find_originals
from lcc._stash.references import ids_in_file, session_files
from lcc._stash.resolve import resolve_stubs
from lcc._stash.store import Store, unmatched


class Health(NamedTuple):
    sound: set[str]
    damaged: set[str]
    missing: set[str]
    """Those that the ledger places in this stash, and those that a session's stubs name."""


def _check_stash(store: Store) -> Health:
    present = {entry.digest for entry in store.stash.entries()}
    sound = {digest for batch in batches(present) for digest in store.stash.get(batch)}
    expected = {
        row.digest
        for row, entry in store.ledger.lookup([""])
        if entry.stash == store.stash.location and not entry.failed
    }
    return Health(sound, present - sound, expected - present)


def verify(host: Host) -> Health:
    """Check the stash against its hashes, the ledger and the stubs in the user's sessions."""
    store, health = host.store, _check_stash(host.store)
    recorded = {row.digest for row, _ in store.ledger.lookup([""])}
    accounted = {digest[:ID_DIGITS] for digest in health.sound | health.damaged | recorded}
    onlooker = Host(host.settings, dry_run=True)
    for path in session_files(host):
        strays = ids_in_file(path, strict=False) - accounted
        if not strays:
            continue
        health.missing.update(store.trash.match(strays))
        with suppress(InputError):  # not every file that a pass wrote is still a session
            transcript = read(onlooker, Source(path)).transcript
            health.missing.update(resolve_stubs(onlooker.store, transcript).missing & strays)
    return health


def repair(host: Host, folders: Sequence[Path]) -> tuple[set[str], set[str]]:
    """The digests that were rebuilt, and those that should be there and still are not."""
    store, health = host.store, verify(host)
    paths = [path for folder in folders for path in files_under(folder)]
    paths = paths if folders else list(find_sessions(host))
    broken = health.damaged | health.missing
    # Stubs name blobs that a lost ledger no longer knows of.
    accounted = {digest[:ID_DIGITS] for digest in health.sound | broken}
    named = {blob_id for path in paths for blob_id in ids_in_file(path, strict=False)} - accounted
    found = store.find_lost(broken | named)
    store.stash.put(found)
    rebuilt = set(found)
    for path in paths:
        found = find_originals([path], unmatched(broken | named, rebuilt))
        store.stash.put(found)
        rebuilt.update(found)
    return rebuilt, unmatched(broken, rebuilt)


def copy(source: Backend, target: Backend) -> tuple[int, int, set[str]]:
    """How many blobs were copied and how many were there already, and the damaged ones."""
    if source.location == target.location:
        raise InputError("FROM and TO are the same stash")
    digests = [entry.digest for entry in source.entries()]
    if not digests:
        raise InputError(f"the stash {source.location} holds no blobs")
    copied, present, damaged = 0, 0, set[str]()
    for batch in batches(digests):
        wanted = set(batch) - target.get(batch).keys()
        blobs = source.get(wanted)
        target.put(blobs)
        if target.get(blobs).keys() != blobs.keys():
            raise StashError(f"the stash {target.location} did not keep what was written to it")
        copied, present = copied + len(blobs), present + len(batch) - len(wanted)
        damaged |= wanted - blobs.keys()
    return copied, present, damaged
