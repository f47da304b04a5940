"""The user's stashes and ledger together: put blobs away, and find them wherever they went."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from lcc._core.errors import ConsentError, InputError, LccError, RecallError, StashError
from lcc._core.stubs import list_ids
from lcc._stash.backend import Backend
from lcc._stash.ids import mistyped_from, parse_id, unmatched
from lcc._stash.ledger import Ledger

if TYPE_CHECKING:
    from lcc._core.source import Source
    from lcc._plugins.host import Host

_CACHE_STASH = "~/.cache/lcc/stash"
"""The stash of lcc 0.1. local-context-compiler still uses it, so nothing there is ever changed."""


class Store:
    """Build it with `carry_over.open_store`."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self.ledger = Ledger(host.settings.data_folder, host.notify)
        self._opened: dict[str, Backend] = {}

    def open(self, location: str) -> Backend:
        if location not in self._opened:
            self._opened[location] = Backend(self.host, location)
        return self._opened[location]

    @cached_property
    def stash(self) -> Backend:
        """Where new blobs go."""
        location = self.host.settings.stash or self.host.settings.stash_dir
        if not location:
            return self.default_stash
        try:
            return self.open(location)
        except ConsentError:
            raise
        except InputError as error:
            self.host.forgive(error)
            return self.default_stash

    @property
    def default_stash(self) -> Backend:
        return self.open(str(self.host.settings.data_folder / "stash"))

    @property
    def cache_stash(self) -> Backend:
        return self.open(_CACHE_STASH)

    @property
    def trash(self) -> Backend:
        return self.open(str(self.host.settings.data_folder / "trash"))

    def put(self, new: Mapping[str, bytes], earlier: Mapping[str, bytes]) -> None:
        """Make blobs durable. Those of `earlier` passes are written only if they are missing."""
        blobs = dict(new)
        for digest in earlier.keys() - self.stash.match(earlier):
            blobs[digest] = earlier[digest]
        self.stash.put(blobs)
        lost = blobs.keys() - self.stash.match(blobs)
        if lost:
            raise StashError(f"the stash {self.stash.location} did not keep {len(lost)} blobs")

    def read(self, blob_id: str) -> bytes:
        """The bytes of the one blob with this id."""
        prefix = parse_id(blob_id)
        blobs = self.fetch([prefix])
        if len(blobs) == 1:
            return blobs.popitem()[1]
        if blobs:
            raise RecallError(f"{prefix} is ambiguous; give one of: {', '.join(sorted(blobs))}")
        is_damaged = self.stash.match([prefix])
        near = "" if is_damaged or self.ledger.uses_of([prefix]) else self._near(prefix)
        if near:
            raise RecallError(f"{prefix} is not in the stash. Did you mean {near}?")
        state = "is damaged in" if is_damaged else "is not in"
        raise RecallError(
            f"{prefix} {state} the stash {self.stash.location}. If it went to another, pass "
            "--stash. If a session file still holds the original, run `lcc stash repair [DIR]`"
        )

    def _near(self, prefix: str) -> str:
        """The ids of the blobs that a slip in one digit would give this one."""
        variants = mistyped_from(prefix)
        digests = {use.claim.digest for use in self.ledger.uses_of(variants)}
        if not (digests or self.stash.is_remote):
            digests = self.stash.match(variants)
        return list_ids(digests)

    def fetch(self, prefixes: Collection[str], also_in: Iterable[Source] = ()) -> dict[str, bytes]:
        """The sound blobs, by digest, that start with these prefixes. Missing ones are left out.

        `also_in` are sources that may hold the originals of lost ones.
        """
        failures: list[LccError] = []
        blobs = self.fetch_stashed(prefixes, failures)
        blobs |= self.recover(unmatched(prefixes, blobs), also_in)
        if failures and unmatched(prefixes, blobs):
            raise failures[0]
        return blobs

    def fetch_stashed(
        self, prefixes: Collection[str], failures: list[LccError]
    ) -> dict[str, bytes]:
        """The blobs that are where they should be. A stash that fails is added to `failures`."""
        digests_by_stash: dict[str, set[str]] = {}
        recorded = set()
        for claim, event in self.ledger.uses_of(prefixes):
            digests_by_stash.setdefault(event.stash, set()).add(claim.digest)
            recorded.add(claim.digest)
        blobs: dict[str, bytes] = {}
        for location, digests in digests_by_stash.items():
            wanted = digests - blobs.keys()
            if not wanted:
                continue
            try:
                blobs |= self.open(location).get(wanted)
            except LccError as error:
                failures.append(error)
        misplaced = recorded - blobs.keys()
        unrecorded = unmatched(prefixes, recorded)
        if misplaced or unrecorded:
            try:
                blobs |= self.stash.get(misplaced | self.stash.match(unrecorded))
            except LccError as error:
                failures.append(error)
        return blobs

    def recover(
        self, prefixes: Collection[str], also_in: Iterable[Source] = ()
    ) -> dict[str, bytes]:
        """Find blobs that the stash lacks, and put them back."""
        if not prefixes:
            return {}
        blobs = self.find_lost(prefixes, also_in)
        self.keep_found(blobs)
        return blobs

    def keep_found(self, blobs: Mapping[str, bytes]) -> None:
        """Store blobs that turned up while something was read."""
        if blobs and not self.host.dry_run:
            with suppress(LccError):  # the bytes are what was asked for, and storing them can wait
                # What is on this machine does not leave it merely by being read.
                place = self.default_stash if self.stash.is_remote else self.stash
                place.put(blobs)

    def find_lost(
        self, prefixes: Collection[str], also_in: Iterable[Source] = ()
    ) -> dict[str, bytes]:
        """Look in the default stashes, the trash, and the sources that the blobs came from."""
        from lcc._stash.originals import find_originals

        blobs: dict[str, bytes] = {}
        for place in (self.default_stash, self.cache_stash, self.trash):
            with suppress(StashError):
                blobs |= place.get(place.match(unmatched(prefixes, blobs)))
        blobs |= find_originals(also_in, unmatched(prefixes, blobs))
        missing = unmatched(prefixes, blobs)
        return blobs | find_originals(self._sources_of(missing), missing)

    def _sources_of(self, prefixes: Collection[str]) -> Iterator[Source]:
        """What the passes that stashed these blobs read and wrote, as far as it still exists."""
        from lcc._stash.references import open_recorded

        events = [use.event for use in self.ledger.uses_of(prefixes)]
        references = [event.source for event in events] + [event.output for event in events]
        for reference in dict.fromkeys(references):
            with suppress(LccError):
                source = open_recorded(self.host, reference)
                if source:
                    yield source
