"""Put blobs away, and find them again wherever the ledger says they went."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from lcc._errors import LccError, RecallError, StashError
from lcc._storage.backend import Backend
from lcc._storage.ledger import Ledger, Pass, Stashed

if TYPE_CHECKING:
    from lcc._host import Host


def parse_id(text: str) -> str:
    if not re.fullmatch("[0-9a-f]{12,64}", prefix := text.strip().lower()):
        raise RecallError(f"'{text[:80]}' is not an id: give the 12 to 64 hex digits of a stub")
    return prefix


def _unmatched(prefixes: Collection[str], digests: Collection[str]) -> set[str]:
    lengths = set(map(len, prefixes))
    return set(prefixes) - {digest[:length] for length in lengths for digest in digests}


class Store:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._opened: dict[str, Backend] = {}
        self.ledger = Ledger(host.settings.data_folder)

    def open(self, location: str) -> Backend:
        if location not in self._opened:
            self._opened[location] = Backend(self._host, location)
        return self._opened[location]

    @cached_property
    def stash(self) -> Backend:
        return self.open(self._host.settings.stash or self._host.settings.stash_dir)

    @cached_property
    def trash(self) -> Backend:
        return self.open(str(self._host.settings.data_folder / "trash"))

    def keep(self, entry: Pass, stashed: Collection[Stashed], blobs: Mapping[str, bytes]) -> Pass:
        """Record a pass and make its blobs durable. Only then may a stub be shown."""
        if not stashed:
            return entry._replace(id=self.ledger.record(entry))
        known = {row.digest for row, _ in self.ledger.lookup(blobs)}
        found = self.stash.match(blobs.keys() - known)
        # The entry comes first: gc checks the ledger under its lock before it deletes.
        entry = entry._replace(stash=self.stash.location)
        rows = (row._replace(found=row.digest in found) for row in stashed)
        number = self.ledger.record(entry, rows)
        try:
            self.stash.put(blobs)
            if lost := blobs.keys() - self.stash.match(blobs):
                raise StashError(f"the stash {self.stash.location} did not keep {len(lost)} blobs")
        except LccError:
            self.ledger.amend(number, "failed: the stash could not be written")
            raise
        return entry._replace(id=number)

    def fetch(self, prefixes: Collection[str]) -> dict[str, bytes]:
        """The sound blobs, by digest, that start with these prefixes. Missing ones are left out."""
        rows = self.ledger.lookup(prefixes)
        known = {row.digest for row, _ in rows}
        unknown = _unmatched(prefixes, known)
        places: dict[str, set[str]] = {}
        for row, entry in rows:
            places.setdefault(entry.stash, set()).add(row.digest)
        blobs: dict[str, bytes] = {}
        failures = []
        for location, digests in places.items():
            try:
                if wanted := digests - blobs.keys():
                    blobs |= self.open(location).get(wanted)
            except LccError as error:
                failures.append(error)
        if unknown or known - blobs.keys():
            try:
                blobs |= self.stash.get((known - blobs.keys()) | self.stash.match(unknown))
            except LccError as error:
                failures.append(error)
        if missing := _unmatched(prefixes, blobs):
            blobs |= self._recover(missing, (e for row, e in rows if row.digest not in blobs))
        if failures and _unmatched(missing, blobs):
            raise failures[0]
        return blobs

    def _recover(self, prefixes: set[str], passes: Iterable[Pass]) -> dict[str, bytes]:
        """Look in the trash, then in the files that the blobs came from, and put them back."""
        from lcc._upkeep.originals import find_originals

        blobs = self.trash.get(self.trash.match(prefixes))
        sources = dict.fromkeys(Path(entry.source) for entry in passes if entry.source)
        blobs |= find_originals(sources, _unmatched(prefixes, blobs))
        if not self._host.dry_run:
            try:
                self.stash.put(blobs)
            except LccError:
                return blobs  # the bytes are what was asked for; healing can wait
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
