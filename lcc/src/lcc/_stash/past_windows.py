"""What windows' passes have decided, in private files, so that a later window can repeat it."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from lcc._core.files import make_private_folder, write_whole

if TYPE_CHECKING:
    from lcc._plugins.host import Host

_UNUSED_SECONDS = 30 * 86_400


class PastWindows:
    """Files by a key of hex digits. They are only a cache: without one, a new pass is made."""

    def __init__(self, host: Host) -> None:
        self._folder = host.settings.data_folder / "windows"

    @property
    def is_empty(self) -> bool:
        return not os.path.isdir(self._folder)

    def _path(self, key: str) -> str:
        return os.path.join(self._folder, key[:2], key)

    def load(self, key: str) -> bytes | None:
        path = self._path(key)
        try:
            with open(path, "rb") as file:
                data = file.read()
        except OSError:
            return None
        with suppress(OSError):
            os.utime(path)
        return data

    def save(self, key: str, data: bytes) -> None:
        """Write a file, and delete its neighbours that have not been used for a month."""
        path = Path(self._path(key))
        make_private_folder(path.parent)
        write_whole(path, data, durable=False)
        for neighbour in path.parent.iterdir():
            with suppress(OSError):
                if neighbour.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                    neighbour.unlink()

    def clear(self) -> None:
        """Delete them all. They hold the conversations' texts, and name blobs."""
        for path in self._folder.glob("*/*"):
            with suppress(OSError):
                path.unlink()
