"""Bring the blobs of our own passes from the cache folder, which was the stash of lcc 0.1."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from lcc._stash.backend import Backend, batches

if TYPE_CHECKING:
    from lcc._stash.store import Store

CACHE_STASH = "~/.cache/lcc/stash"
"""local-context-compiler still uses it, so nothing there is ever changed or deleted."""


def carry_over(store: Store, old: Backend, new: Backend) -> int:
    """Copy what the ledger places in `old`, and then place it in `new`. Returns how many blobs."""
    digests = store.ledger.digests_in(old.location)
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
                os.utime(os.path.join(new.location, entry.digest), (entry.stored_at,) * 2)
    # A cleaner may have been there first, and the sessions will not hold the originals for ever.
    recovered = store.find_lost(digests - copied)
    new.put(recovered)
    store.ledger.relocate(old.location, new.location)
    return len(copied) + len(recovered)
