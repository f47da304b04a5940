"""A flat folder of private files, each named by the SHA-256 of its bytes."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from lcc._core.contracts import StashEntry
from lcc._core.files import is_shared, make_private_folder, sync_folder, write_one_of_many

_WRITERS = 8
_DIGEST_DIGITS = 64


class FileStash:
    def __init__(self, folder: str) -> None:
        self._folder = Path(os.path.realpath(os.path.expanduser(folder)))
        self.location = str(self._folder)

    @property
    def shared(self) -> bool:
        return is_shared(self._folder)

    def put(self, blobs: Mapping[str, bytes]) -> None:
        from concurrent.futures import ThreadPoolExecutor

        def put_each(digests: list[str]) -> None:
            for digest in digests:
                self._put(digest, blobs[digest])

        make_private_folder(self._folder)
        digests = list(blobs)
        shares = [digests[start::_WRITERS] for start in range(_WRITERS)]
        # The file system commits concurrent fsyncs together.
        with ThreadPoolExecutor(_WRITERS) as pool:
            list(pool.map(put_each, shares))
        sync_folder(self._folder)

    def _put(self, digest: str, data: bytes) -> None:
        path = os.path.join(self.location, digest)
        with suppress(FileNotFoundError, PermissionError), open(path, "rb") as file:
            if file.read() == data:
                os.utime(path)
                return
        write_one_of_many(path, data)

    def get(self, digests: Collection[str]) -> dict[str, bytes]:
        blobs = {}
        for digest in digests:
            with suppress(FileNotFoundError):
                blobs[digest] = (self._folder / digest).read_bytes()
        return blobs

    def _names(self) -> list[str]:
        if not self._folder.exists():
            return []
        return os.listdir(self._folder)

    def match(self, prefixes: Collection[str]) -> Iterator[str]:
        short_by_length: dict[int, set[str]] = {}
        for prefix in prefixes:
            if len(prefix) < _DIGEST_DIGITS:
                short_by_length.setdefault(len(prefix), set()).add(prefix)
            elif os.path.exists(self.location + os.sep + prefix):
                yield prefix
        for length, wanted in short_by_length.items():
            for name in self._names():
                if name[:length] in wanted and _is_digest(name):
                    yield name

    def entries(self) -> Iterator[StashEntry]:
        for name in filter(_is_digest, self._names()):
            with suppress(FileNotFoundError):
                status = os.stat(os.path.join(self.location, name))
                yield StashEntry(name, status.st_size, status.st_mtime)

    def delete(self, digests: Collection[str]) -> None:
        for digest in digests:
            (self._folder / digest).unlink(missing_ok=True)


def _is_digest(name: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{64}", name))
