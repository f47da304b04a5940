"""Find every id that a file or a blob mentions."""

from __future__ import annotations

import re
from pathlib import Path

from lcc._core.errors import StashError
from lcc._core.source import Source
from lcc._plugins.host import Host
from lcc._plugins.readers import find_sessions

_MENTION = re.compile(rb"lcc recall ([0-9a-f]{12})")
_CHUNK_BYTES, _OVERLAP_BYTES = 8 * 1024**2, 32
_UNREADABLE_SUFFIXES = (".gz", ".xz")


def session_files(host: Host, *, strict: bool = False) -> set[Path]:
    """The user's sessions, and the files of past passes that are still there."""
    recorded = {Path(name) for name in host.store.ledger.files()}
    return {*find_sessions(host, strict=strict), *filter(Path.is_file, recorded)}


def ids_in(data: bytes) -> set[str]:
    return {found.decode() for found in _MENTION.findall(data)}


def ids_in_file(path: Path, *, strict: bool) -> set[str]:
    """With `strict`, a file that exists and cannot be searched is an error."""
    ids: set[str] = set()
    try:
        if path.suffix in _UNREADABLE_SUFFIXES and path.exists():
            raise OSError(0, "it is compressed")
        with Source(path).open() as file:
            tail = b""
            while chunk := file.read(_CHUNK_BYTES):
                ids |= ids_in(tail + chunk)
                tail = chunk[-_OVERLAP_BYTES:]
    except FileNotFoundError:
        pass
    except OSError as error:
        if strict:
            cause = error.strerror
            raise StashError(
                f"cannot see which blobs {path} needs ({cause}), so gc stops"
            ) from error
    return ids
