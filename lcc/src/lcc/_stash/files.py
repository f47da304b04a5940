"""A flat folder of private files, each named by the SHA-256 of its bytes."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from lcc._core.contracts import StashEntry
from lcc._core.files import TEMPORARY_PREFIX, is_shared, make_private_folder, write_many

_ABANDONED_SECONDS = 86_400
_DIGEST_DIGITS = 64


class FileStash:
    def __init__(self, folder: str) -> None:
        self._folder = Path(os.path.realpath(os.path.expanduser(folder)))
        self.location = str(self._folder)
        self._is_swept = False

    @property
    def shared(self) -> bool:
        return is_shared(self._folder)

    def put(self, blobs: Mapping[str, bytes]) -> None:
        make_private_folder(self._folder)
        lacking = {}
        for digest, data in blobs.items():
            if not self._renew(digest, data):
                lacking[digest] = data
        write_many(self._folder, lacking)

    def _renew(self, digest: str, data: bytes) -> bool:
        """Give a blob today's date, if the stash has it whole, and return whether it has."""
        path = os.path.join(self.location, digest)
        with suppress(FileNotFoundError, PermissionError), open(path, "rb") as file:
            if file.read() == data:
                os.utime(path)
                return True
        return False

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
        if not self._is_swept:
            self._delete_abandoned_writes()
            self._is_swept = True

    def _delete_abandoned_writes(self) -> None:
        """What a killed pass was writing must not outlast the blobs."""
        for path in self._folder.glob(f"{TEMPORARY_PREFIX}*"):
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    path.unlink()


def _is_digest(name: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{64}", name))
