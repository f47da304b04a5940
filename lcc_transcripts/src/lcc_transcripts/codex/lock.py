"""Take the lock that Codex holds on a thread for as long as it has the thread open."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from lcc import LccError, SessionOpenError

_COORDINATION_SECONDS = 30


@contextmanager
def thread_lock(home: Path, thread: str, rollout: Path | None) -> Iterator[None]:
    """Keep Codex from opening the thread, or raise `SessionOpenError` if it has it open.

    The lock is the system's, so it ends with its process, and a file left by a kill is harmless.
    """
    path = home / "thread-writer-locks" / f"{thread}.lock"
    try:
        file = _acquire(path)
    except OSError as error:
        raise LccError(f"cannot lock {path}: {error.strerror}") from error
    if file is None:
        raise _refusal(_process_with_open(path, any_program=True) or "a Codex process")
    try:
        # Older versions take no lock, but keep the rollout open.
        if rollout:
            writer = _process_with_open(rollout, any_program=False)
            if writer:
                raise _refusal(writer)
        yield
    finally:
        with suppress(OSError), _coordination(path.parent):
            file.close()
            path.unlink()
        file.close()


def _refusal(process: str) -> SessionOpenError:
    return SessionOpenError(f"{process} has this thread open. Leave Codex, and try again")


def _acquire(path: Path) -> BinaryIO | None:
    """Open and lock a thread's lock file, or return `None` if another process has it locked."""
    path.parent.mkdir(exist_ok=True)
    with _coordination(path.parent):
        file = path.open("ab")
        if _try_lock(file):
            return file
        file.close()
        return None


@contextmanager
def _coordination(folder: Path) -> Iterator[None]:
    """Hold the lock under which Codex opens and deletes the threads' lock files."""
    deadline = time.monotonic() + _COORDINATION_SECONDS
    with (folder / ".coordination.lock").open("ab") as file:
        while not _try_lock(file):
            if time.monotonic() > deadline:
                raise TimeoutError(0, "a suspended Codex process holds .coordination.lock")
            time.sleep(0.05)
        yield


def _try_lock(file: BinaryIO) -> bool:
    """Lock a file until it is closed, and say whether that worked.

    The libraries for this delete the file, which is Codex's to do.
    """
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def _process_with_open(path: Path, *, any_program: bool) -> str:
    """Name another process that has the file open, or return an empty string.

    Without `any_program`, only a Codex that has it open for writing counts.
    """
    import psutil

    wanted = os.path.realpath(path)
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):  # Windows may refuse even a name
            name = process.name()
            # On Windows, listing every process's files takes minutes.
            is_searched = "codex" in name.lower() or (any_program and sys.platform != "win32")
            if not is_searched or process.pid == os.getpid():
                continue
            for file in process.open_files():
                may_write = getattr(file, "mode", "a") != "r"  # only Linux tells the mode
                if file.path == wanted and (any_program or may_write):
                    return f"process {process.pid} ({name})"
    return ""
