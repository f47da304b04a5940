"""Put blobs away, and find them again wherever the ledger says they went."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from lcc._core.errors import ConsentError, InputError, LccError, RecallError, StashError
from lcc._stash.backend import Backend
from lcc._stash.carry_over import CACHE_STASH, carry_over
from lcc._stash.ledger import STASH_FAILED, Ledger, Pass, Stashed

if TYPE_CHECKING:
    from lcc._plugins.host import Host


def parse_id(text: str) -> str:
    if not re.fullmatch("[0-9a-f]{12,64}", prefix := text.strip().lower()):
        raise RecallError(f"'{text[:80]}' is not an id: give the 12 to 64 hex digits of a stub")
    return prefix


def unmatched(prefixes: Collection[str], digests: Collection[str]) -> set[str]:
    """The prefixes with which none of the digests starts."""
    lengths = set(map(len, prefixes))
    return set(prefixes) - {digest[:length] for length in lengths for digest in digests}


class Store:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._opened: dict[str, Backend] = {}
        self._default_location = str(host.settings.data_folder / "stash")
        self.ledger = Ledger(host.settings.data_folder, host.notices)

    def open(self, location: str) -> Backend:
        if location not in self._opened:
            self._opened[location] = Backend(self._host, location)
        return self._opened[location]

    @cached_property
    def stash(self) -> Backend:
        settings, faults = self._host.settings, self._host.setting_faults
        try:
            return self.open(settings.stash or settings.stash_dir or self._default_location)
        except InputError as error:
            if faults is None or isinstance(error, ConsentError):
                raise
            faults.append(str(error))
            return self.open(self._default_location)

    @cached_property
    def trash(self) -> Backend:
        return self.open(str(self._host.settings.data_folder / "trash"))

    def usual_stashes(self) -> Iterator[Backend]:
        """Where a blob may be that the ledger does not place: the stash, then the defaults."""
        yield self.stash
        yield from self._default_stashes()

    def _default_stashes(self) -> list[Backend]:
        return [self.open(self._default_location), self.open(CACHE_STASH)]

    def leave_the_cache(self) -> None:
        """Carry our blobs over from the cache folder, unless the user has chosen that folder."""
        settings = self._host.settings
        new, old = self._default_stashes()
        chosen = os.path.realpath(os.path.expanduser(settings.stash or settings.stash_dir))
        if old.location in (chosen, new.location):
            return
        try:
            count = carry_over(self, old, new)
        except StashError as error:
            self._host.notices.append(f"the blobs in {old.location} are not yet safe: {error}")
            return
        if count:
            self._host.notices.append(
                f"copied {count:,} stashed blocks from {old.location} to {new.location}, "
                "where no cache cleaner takes them"
            )

    def keep(self, entry: Pass, stashed: Collection[Stashed], blobs: Mapping[str, bytes]) -> Pass:
        """Record a pass and make its blobs durable. Only then may a stub be shown."""
        if not stashed:
            return entry._replace(id=self.ledger.record(entry))
        known = {row.digest for row, _ in self.ledger.lookup(blobs)}
        found = self.stash.match(blobs.keys() - known)
        # The entry comes first: gc checks the ledger under its lock before it deletes.
        entry = entry._replace(stash=self.stash.location)
        rows = [row._replace(found=row.digest in found) for row in stashed]
        number = self.ledger.record(entry, rows)
        try:
            self.stash.put(blobs)
            if lost := blobs.keys() - self.stash.match(blobs):
                raise StashError(f"the stash {self.stash.location} did not keep {len(lost)} blobs")
        except LccError:
            self.ledger.amend(number, STASH_FAILED)
            raise
        if known:
            self.ledger.drop_repeats(number)
        return entry._replace(id=number)

    def fetch(self, prefixes: Collection[str]) -> dict[str, bytes]:
        """The sound blobs, by digest, that start with these prefixes. Missing ones are left out."""
        failures: list[LccError] = []
        blobs = self.fetch_stashed(prefixes, failures)
        blobs |= self.recover(unmatched(prefixes, blobs))
        if failures and unmatched(prefixes, blobs):
            raise failures[0]
        return blobs

    def fetch_stashed(
        self, prefixes: Collection[str], failures: list[LccError]
    ) -> dict[str, bytes]:
        """The blobs that are where they should be. A stash that fails is added to `failures`."""
        places: dict[str, set[str]] = {}
        for row, entry in self.ledger.lookup(prefixes):
            places.setdefault(entry.stash, set()).add(row.digest)
        known = set[str]().union(*places.values())
        blobs: dict[str, bytes] = {}
        for location, digests in places.items():
            try:
                if digests - blobs.keys():
                    blobs |= self.open(location).get(digests - blobs.keys())
            except LccError as error:
                failures.append(error)
        unknown = unmatched(prefixes, known)
        if unknown or known - blobs.keys():
            try:
                blobs |= self.stash.get((known - blobs.keys()) | self.stash.match(unknown))
            except LccError as error:
                failures.append(error)
        return blobs

    def find_lost(self, prefixes: Collection[str]) -> dict[str, bytes]:
        """Look in the default stashes, the trash, and the files that the blobs came from."""
        from lcc._stash.originals import find_originals

        blobs: dict[str, bytes] = {}
        for place in (*self._default_stashes(), self.trash):
            with suppress(StashError):
                blobs |= place.get(place.match(unmatched(prefixes, blobs)))
        missing = unmatched(prefixes, blobs)
        passes = [entry for _, entry in self.ledger.lookup(missing)]
        sources = dict.fromkeys(Path(entry.source) for entry in passes if entry.source)
        return blobs | find_originals(sources, missing)

    def recover(self, prefixes: Collection[str]) -> dict[str, bytes]:
        """Find blobs that the stash lacks, and put them back."""
        if not prefixes:
            return {}
        blobs = self.find_lost(prefixes)
        if not self._host.dry_run:
            with suppress(LccError):  # the bytes are what was asked for; healing can wait
                # What was stashed on this machine does not leave it merely by being read.
                healed = self.stash if not self.stash.is_remote else self._default_stashes()[0]
                healed.put(blobs)
        return blobs

    def read(self, blob_id: str) -> tuple[str, bytes]:
        """The digest and bytes of the one blob with this id."""
        prefix = parse_id(blob_id)
        blobs = self.fetch([prefix])
        if len(blobs) == 1:
            return blobs.popitem()
        if blobs:
            raise RecallError(f"{prefix} is ambiguous; give one of: {', '.join(sorted(blobs))}")
        state = "is damaged in" if self.stash.match([prefix]) else "is not in"
        raise RecallError(
            f"{prefix} {state} the stash {self.stash.location}. If it went to another, pass "
            "--stash. If a session file still holds the original, run `lcc stash repair [DIR]`"
        )
