"""What windows' passes have decided, in private files, so that a later window can repeat it."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from lcc._core.files import make_private_folder, write_whole
from lcc._core.stubs import ID_DIGITS

if TYPE_CHECKING:
    from lcc._plugins.host import Host

_MOST_DAYS_UNUSED = 30
_ID = re.compile(rb"\b[0-9a-f]{%d}" % ID_DIGITS)
"""The id in a stub, or the start of a whole digest."""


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
        """Write a file. Once a day, also delete those that have not been used for a month."""
        path = Path(self._path(key))
        make_private_folder(path.parent)
        write_whole(path, data, durable=False)
        stamp = self._folder / "pruned"
        if not stamp.exists() or _days_unused(stamp) >= 1:
            write_whole(stamp, b"", durable=False)
            self.prune()

    def prune(self, gone: Collection[str] = ()) -> None:
        """Delete the files that have not been used for a month, or name a blob that is `gone`."""
        ids = {digest[:ID_DIGITS].encode() for digest in gone}
        for path in self._folder.glob("*/*"):
            with suppress(OSError):
                is_stale = _days_unused(path) > _MOST_DAYS_UNUSED
                if is_stale or (ids and not ids.isdisjoint(_ID.findall(path.read_bytes()))):
                    path.unlink()


def _days_unused(path: Path) -> float:
    return (time.time() - path.stat().st_mtime) / 86_400
