"""Where the indexes are kept: in private files, which go when they have not been used lately."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from lcc._core.files import make_private_folder
from lcc._core.stubs import digest_of
from lcc._core.text import encode

if TYPE_CHECKING:
    from lcc._plugins.host import Host

_FORM = 2
"""Raise it whenever the tables or the terms change, so that every index is built anew."""
_UNUSED_SECONDS = 7 * 86_400


def _folder(host: Host) -> Path:
    return host.settings.data_folder / "search"


def index_file(host: Host, key: str) -> Path:
    """Return the file for the index with this key, which may be empty so far."""
    path = _folder(host) / f"{digest_of(encode(f'{_FORM} {key}'))[:32]}.db"
    if not path.exists():
        make_private_folder(path.parent)
        remove_indexes(host, unused_seconds=_UNUSED_SECONDS)
    path.touch(0o600)
    return path


def remove_indexes(host: Host, unused_seconds: float = 0) -> None:
    """Delete the indexes that no search has used for so long. They hold the sessions' texts."""
    for path in _folder(host).glob("*.db*"):
        with suppress(OSError):
            if not unused_seconds or os.path.getmtime(path) < time.time() - unused_seconds:
                path.unlink()
