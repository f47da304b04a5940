"""Find every id that a file or a blob mentions."""

from __future__ import annotations

import re
from pathlib import Path

from lcc._errors import StashError

_MENTION = re.compile(rb"lcc recall ([0-9a-f]{12})")
_CHUNK_BYTES, _OVERLAP_BYTES = 8 * 1024**2, 32
_COMPRESSED_SUFFIXES = (".zst", ".gz", ".xz")


def ids_in(data: bytes) -> set[str]:
    return {found.decode() for found in _MENTION.findall(data)}


def ids_in_file(path: Path, *, strict: bool) -> set[str]:
    """With `strict`, a file that exists and cannot be searched is an error."""
    ids: set[str] = set()
    try:
        if path.suffix in _COMPRESSED_SUFFIXES and path.exists():
            raise OSError(0, "it is compressed")
        with path.open("rb") as file:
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
