"""Open the store, after bringing our blobs from the cache folder, where lcc 0.1 kept them."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from lcc._core.errors import StashError
from lcc._stash.backend import batches
from lcc._stash.store import Store

if TYPE_CHECKING:
    from lcc._plugins.host import Host


def open_store(host: Host) -> Store:
    store = Store(host)
    if host.dry_run:
        return store
    old = store.cache_stash.location
    new = store.default_stash.location
    chosen = os.path.realpath(os.path.expanduser(host.settings.stash or host.settings.stash_dir))
    if old in (chosen, new):
        return store
    try:
        count = _carry_over(store)
    except StashError as error:
        host.notify(f"the blobs in {old} are not yet safe: {error}")
        return store
    if count:
        host.notify(
            f"copied {count:,} blobs from {old} to {new}, where no cache cleaner takes them"
        )
    return store


def _ours_in_the_cache(store: Store) -> set[str]:
    """What the ledger places there. With no ledger and no new stash, any of it may be ours."""
    recorded = store.ledger.digests_in_stash(store.cache_stash.location)
    if recorded or os.path.exists(store.default_stash.location) or store.ledger.events(limit=1):
        return recorded
    return {entry.digest for entry in store.cache_stash.entries()}


def _carry_over(store: Store) -> int:
    """Copy our blobs to the default stash, and record that they are there. Returns how many."""
    old = store.cache_stash
    new = store.default_stash
    digests = _ours_in_the_cache(store)
    if not digests:
        return 0
    copied: set[str] = set()
    for batch in batches(digests):
        blobs = old.get(batch)
        new.put(blobs)
        copied.update(blobs)
    for entry in old.entries():
        if entry.digest in copied:
            # gc takes a blob that is newer than its pass for someone else's.
            with suppress(OSError):
                path = os.path.join(new.location, entry.digest)
                os.utime(path, (entry.stored_at, entry.stored_at))
    # A cleaner may have been there first, and the sessions will not hold the originals for ever.
    recovered = store.find_lost(digests - copied)
    new.put(recovered)
    store.ledger.relocate(old.location, new.location)
    return len(copied) + len(recovered)
