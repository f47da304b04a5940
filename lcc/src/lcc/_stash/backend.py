"""A stash plugin behind the host's own checks, so that every backend gets them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

from lcc._core.errors import InputError, StashError
from lcc._core.stubs import digest_of
from lcc._plugins.consent import is_remote
from lcc._stash.files import FileStash

if TYPE_CHECKING:
    from lcc._core.contracts import Stash, StashEntry
    from lcc._plugins.host import Host
    from lcc._plugins.loading import Plugin

_BATCH_BLOBS = 500


def batches(digests: Collection[str]) -> Iterator[list[str]]:
    """Divide digests into lists that are short enough to hold their blobs in memory."""
    ordered = list(digests)
    for start in range(0, len(ordered), _BATCH_BLOBS):
        yield ordered[start : start + _BATCH_BLOBS]


class Backend:
    def __init__(self, host: Host, location: str) -> None:
        self.location = location
        self.is_remote = False
        self._plugin: Plugin | None = None
        with self._translating("open"):
            self._stash = self._open(host)
            self.location = self._stash.location

    def _open(self, host: Host) -> Stash:
        scheme, separator, _ = self.location.partition("://")
        if not separator:
            # A bare path has no scheme to look up, and a look-up would double a recall's time.
            return FileStash(self.location)
        plugin = host.plugins.load("stash", scheme)
        self._plugin = plugin
        self.is_remote = is_remote(plugin.info)
        # Only the user gives a location, so naming a remote stash is the consent.
        host.consent.check_chosen(self.location, plugin.info)
        if plugin.info.unavailable:
            raise InputError(f"cannot use {self.location}: {plugin.info.unavailable}")
        settings = host.settings_of(plugin)
        stash: Stash | None = plugin.call(
            "lcc_open_stash", OSError, location=self.location, settings=settings
        )
        if stash is None:
            raise InputError(f"'{self.location}' is not a location that a stash understands")
        return stash

    @contextmanager
    def _translating(self, verb: str) -> Iterator[None]:
        """Turn a failure of the storage into a `StashError`, and any other into a `PluginError`."""
        blamed = self._plugin.blamed(OSError) if self._plugin else nullcontext()
        try:
            with blamed:
                yield
        except OSError as error:
            cause = error.strerror or error
            raise StashError(f"cannot {verb} the stash {self.location}: {cause}") from error

    @property
    def shared(self) -> bool:
        with self._translating("read"):
            return self._stash.shared

    def put(self, blobs: Mapping[str, bytes]) -> None:
        if blobs:
            with self._translating("write to"):
                self._stash.put(blobs)

    def get_unchecked(self, digests: Collection[str]) -> Mapping[str, bytes]:
        if not digests:
            return {}
        with self._translating("read"):
            return dict(self._stash.get(digests))

    def get(self, digests: Collection[str]) -> dict[str, bytes]:
        """The blobs that are there and have their hash."""
        found = self.get_unchecked(digests)
        return {digest: data for digest, data in found.items() if digest_of(data) == digest}

    def match(self, prefixes: Collection[str]) -> set[str]:
        if not prefixes:
            return set()
        with self._translating("read"):
            return set(self._stash.match(prefixes))

    def entries(self) -> list[StashEntry]:
        with self._translating("list"):
            return list(self._stash.entries())

    def delete(self, digests: Collection[str]) -> None:
        with self._translating("delete from"):
            self._stash.delete(digests)
