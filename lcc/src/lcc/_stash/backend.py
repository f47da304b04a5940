"""A stash plugin behind the host's own checks, so that every backend gets them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

from lcc._core.errors import InputError, StashError
from lcc._core.stubs import digest_of
from lcc._plugins.consent import authorize, is_remote
from lcc.stashes.files import FileStash

if TYPE_CHECKING:
    from lcc._core.contracts import Stash, StashEntry
    from lcc._plugins.host import Host

_BATCH_BLOBS = 500


def batches(digests: Collection[str]) -> Iterator[list[str]]:
    """Few enough to hold their blobs in memory."""
    ordered = list(digests)
    return (ordered[n : n + _BATCH_BLOBS] for n in range(0, len(ordered), _BATCH_BLOBS))


class Backend:
    def __init__(self, host: Host, location: str) -> None:
        scheme, separator, _ = location.partition("://")
        self.location = location
        self._plugin = host.plugins.load("stash", scheme) if separator else None
        self.is_remote = bool(self._plugin and is_remote(self._plugin.info))
        with self._using("open"):
            self._stash = self._open(host)
            self.location = self._stash.location

    def _open(self, host: Host) -> Stash:
        if not (plugin := self._plugin):
            # A bare path has no scheme to look up, and a look-up is a third of a recall's time.
            return FileStash(self.location)
        # Only the user gives a location, so naming a remote stash is the consent.
        authorize(self.location, plugin.info, host.settings, named=True)
        if plugin.info.unavailable:
            raise InputError(f"cannot use {self.location}: {plugin.info.unavailable}")
        stash: Stash | None = plugin.call(
            "lcc_open_stash", OSError, location=self.location, settings=plugin.settings
        )
        if stash is None:
            raise InputError(f"'{self.location}' is not a location that a stash understands")
        return stash

    @contextmanager
    def _using(self, verb: str) -> Iterator[None]:
        try:
            with self._plugin.blamed(OSError) if self._plugin else nullcontext():
                yield
        except OSError as error:
            cause = error.strerror or error
            raise StashError(f"cannot {verb} the stash {self.location}: {cause}") from error

    @property
    def shared(self) -> bool:
        with self._using("read"):
            return self._stash.shared

    def put(self, blobs: Mapping[str, bytes]) -> None:
        if blobs:
            with self._using("write to"):
                self._stash.put(blobs)

    def get_unchecked(self, digests: Collection[str]) -> Mapping[str, bytes]:
        with self._using("read"):
            return dict(self._stash.get(digests)) if digests else {}

    def get(self, digests: Collection[str]) -> dict[str, bytes]:
        """The blobs that are there and sound."""
        found = self.get_unchecked(digests)
        return {digest: data for digest, data in found.items() if digest_of(data) == digest}

    def match(self, prefixes: Collection[str]) -> set[str]:
        with self._using("read"):
            return set(self._stash.match(prefixes)) if prefixes else set()

    def entries(self) -> list[StashEntry]:
        with self._using("list"):
            return list(self._stash.entries())

    def delete(self, digests: Collection[str]) -> None:
        with self._using("delete from"):
            self._stash.delete(digests)
