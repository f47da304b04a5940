"""Find what may hold stubs, and every id that it mentions."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from lcc._core.errors import LccError, StashError
from lcc._core.source import Source
from lcc._plugins.clients import find_session, list_sessions, open_session, parse_reference

if TYPE_CHECKING:
    from lcc._plugins.host import Host
    from lcc._stash.ledger import Ledger

_MENTION = re.compile(rb"lcc recall ([0-9a-f]{12})")
_CHUNK_BYTES = 8 * 1024**2
_OVERLAP_BYTES = 64
_UNREADABLE_SUFFIXES = (".gz", ".xz")


def open_recorded(host: Host, reference: str) -> Source | None:
    """Open a file or session that the ledger names, if it is still there."""
    if os.path.isfile(reference):
        return Source(Path(reference))
    wanted = parse_reference(host, reference)
    session = find_session(host, wanted) if wanted else None
    return open_session(host, session) if session else None


def sources_with_stubs(host: Host, ledger: Ledger, *, strict: bool) -> Iterator[Source]:
    """The user's sessions, and the files of past passes that are still there.

    With `strict`, a session that cannot be listed or opened is an error.
    """
    paths = {Path(name) for name in ledger.references() if os.path.isfile(name)}
    for session in list_sessions(host, strict=strict):
        if session.path:
            paths.add(session.path)
            continue
        try:
            yield open_session(host, session)
        except LccError:
            if strict:
                raise
    for path in sorted(paths):
        yield Source(path)


def ids_in(data: bytes) -> set[str]:
    # In UTF-16, a NUL stands beside each letter.
    return {found.decode() for found in _MENTION.findall(data.replace(b"\0", b""))}


def ids_in_source(source: Source, *, strict: bool) -> set[str]:
    """The ids that a source mentions. With `strict`, one that cannot be searched is an error."""
    ids: set[str] = set()
    try:
        with source.open() as stream:
            if source.path and source.path.suffix in _UNREADABLE_SUFFIXES:
                raise OSError(0, "it is compressed")
            tail = b""
            for chunk in iter(lambda: stream.read(_CHUNK_BYTES), b""):
                ids |= ids_in(tail + chunk)
                tail = chunk[-_OVERLAP_BYTES:]
    except FileNotFoundError:
        pass
    except OSError as error:
        if strict:
            raise StashError(
                f"cannot see which blobs {source.name} needs ({error.strerror}), so gc stops"
            ) from error
    return ids
