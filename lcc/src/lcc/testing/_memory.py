"""The smallest stash that keeps the contract."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping

from lcc._core.contracts import StashEntry


class MemoryStash:
    shared = False

    def __init__(self, location: str = "memory://") -> None:
        self.location = location
        self._blobs: dict[str, tuple[bytes, float]] = {}

    def put(self, blobs: Mapping[str, bytes]) -> None:
        self._blobs |= {digest: (data, time.time()) for digest, data in blobs.items()}

    def get(self, digests: Collection[str]) -> dict[str, bytes]:
        return {digest: self._blobs[digest][0] for digest in digests if digest in self._blobs}

    def match(self, prefixes: Collection[str]) -> list[str]:
        return [digest for digest in self._blobs if digest.startswith(tuple(prefixes))]

    def entries(self) -> list[StashEntry]:
        return [StashEntry(digest, len(data), at) for digest, (data, at) in self._blobs.items()]

    def delete(self, digests: Collection[str]) -> None:
        for digest in digests:
            self._blobs.pop(digest, None)
