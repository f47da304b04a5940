"""The smallest stash that keeps the contract."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping
from typing import NamedTuple

from lcc._core.contracts import StashEntry


class _Blob(NamedTuple):
    data: bytes
    stored_at: float


class MemoryStash:
    shared = False

    def __init__(self, location: str = "memory://") -> None:
        self.location = location
        self._blobs: dict[str, _Blob] = {}

    def put(self, blobs: Mapping[str, bytes]) -> None:
        for digest, data in blobs.items():
            self._blobs[digest] = _Blob(data, time.time())

    def get(self, digests: Collection[str]) -> dict[str, bytes]:
        found = {}
        for digest in digests:
            if digest in self._blobs:
                found[digest] = self._blobs[digest].data
        return found

    def match(self, prefixes: Collection[str]) -> list[str]:
        wanted = tuple(prefixes)
        return [digest for digest in self._blobs if digest.startswith(wanted)]

    def entries(self) -> list[StashEntry]:
        entries = []
        for digest, blob in self._blobs.items():
            entries.append(StashEntry(digest, len(blob.data), blob.stored_at))
        return entries

    def delete(self, digests: Collection[str]) -> None:
        for digest in digests:
            self._blobs.pop(digest, None)
