"""Choose where the result of a pass or a restore goes, and write it there."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from lcc._core.errors import LccError, SessionOpenError
from lcc._core.files import append_whole, write_output
from lcc._core.model import ClientSession, Copy

if TYPE_CHECKING:
    from lcc._plugins.readers import Reading


def choose_output(reading: Reading, output: Path | None, *, separate: bool = False) -> Copy:
    """A checkpoint for a session in its client's folder, and otherwise a copy."""
    document = reading.document
    with reading.reader.blamed():
        if isinstance(document, ClientSession) and not (output or separate):
            checkpoint = document.name_checkpoint()
            if checkpoint:
                return replace(checkpoint, appends=True)
        return document.name_copy(output)


def check_closed(reading: Reading, copy: Copy, *, dry_run: bool = False) -> tuple[str, ...]:
    """Refuse a checkpoint while the client has the session open. A copy only gets a notice."""
    document = reading.document
    if not isinstance(document, ClientSession):
        return ()
    try:
        with reading.reader.blamed():
            if document.name_checkpoint():
                with document.lock():
                    pass
    except SessionOpenError as error:
        if not copy.appends:
            return (f"later turns will be missing from the copy, since {error}",)
        if not dry_run:
            raise
        return (f"a real run would be refused: {error}",)
    return ()


def write(reading: Reading, copy: Copy, content: bytes) -> None:
    """Append the checkpoint, or write the copy if it has a path."""
    if not copy.path:
        return
    document = reading.document
    if not (copy.appends and isinstance(document, ClientSession)):
        write_output(copy.path, content)
        return
    with reading.reader.blamed(), document.lock():
        # A compressed session goes on in a new, plain file, since half a frame would spoil it.
        original = reading.source.path or copy.path
        unpacks = original != copy.path
        if _has_changed(original, reading.status) or (unpacks and copy.path.exists()):
            raise SessionOpenError(
                f"{copy.path} changed while lcc read it, so nothing was appended. "
                "Leave the client, and try again"
            )
        if unpacks:
            write_output(copy.path, reading.source.read() + content)
        else:
            append_whole(copy.path, content)


def _has_changed(path: Path, before: os.stat_result | None) -> bool:
    try:
        now = path.stat()
    except OSError as error:
        raise LccError(f"cannot append to {path}: {error.strerror}") from error
    return before is None or (now.st_ino, now.st_size) != (before.st_ino, before.st_size)
