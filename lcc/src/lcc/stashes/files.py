"""A flat folder of private files, each named by the SHA-256 of its bytes."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from lcc.plugin import (
    PluginInfo,
    StashEntry,
    hookimpl,
    is_shared,
    make_private_folder,
    sync_folder,
    write_whole,
)

_WRITERS = 8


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
        # The file system commits concurrent fsyncs together.
        with ThreadPoolExecutor(_WRITERS) as pool:
            list(pool.map(put_each, (digests[n::_WRITERS] for n in range(_WRITERS))))
        sync_folder(self._folder)

    def _put(self, digest: str, data: bytes) -> None:
        path = os.path.join(self.location, digest)
        with suppress(FileNotFoundError, PermissionError), open(path, "rb") as file:
            if file.read() == data:
                return os.utime(path)
        return write_whole(path, data)

    def get(self, digests: Collection[str]) -> dict[str, bytes]:
        blobs = {}
        for digest in digests:
            with suppress(FileNotFoundError):
                blobs[digest] = (self._folder / digest).read_bytes()
        return blobs

    def _names(self) -> list[str]:
        return os.listdir(self._folder) if self._folder.exists() else []

    def match(self, prefixes: Collection[str]) -> Iterator[str]:
        folder = self.location + os.sep
        yield from (p for p in prefixes if len(p) == 64 and os.path.exists(folder + p))
        for length in {len(prefix) for prefix in prefixes} - {64}:
            wanted = set(prefixes)
            yield from filter(_is_digest, [n for n in self._names() if n[:length] in wanted])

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


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="A folder with one file for each blob")


@hookimpl
def lcc_open_stash(location: str) -> FileStash:
    return FileStash(location.removeprefix("files://"))
