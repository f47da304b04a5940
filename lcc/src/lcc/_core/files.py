"""Private files that appear whole or not at all."""

from __future__ import annotations

import errno
import os
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from lcc._core.errors import InputError, LccError

TEMPORARY_PREFIX = ".tmp-"

_FILES_FOR_A_THREAD = 6
_MOST_THREADS = 16
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
_TO_FLUSH = os.O_WRONLY if sys.platform == "win32" else os.O_RDONLY
_WRITABLE_BY_OTHERS = 0o022
_STDIN = 0
_STDOUT = 1
_STDERR = 2
_REPLACE_WAITS_SECONDS = (0.01, 0.05, 0.2, 0.5, 1.0)


def make_private_folder(folder: Path) -> None:
    """Create a folder and its missing parents. One that exists keeps its permissions."""
    if not folder.is_dir():
        if folder.parent != folder:
            make_private_folder(folder.parent)
        folder.mkdir(0o700, exist_ok=True)


def is_shared(path: Path) -> bool:
    """Whether another account owns a path or may write to it. Always false on Windows."""
    if not (hasattr(os, "getuid") and path.exists()):
        return False
    status = path.stat()
    return status.st_uid != os.getuid() or bool(status.st_mode & _WRITABLE_BY_OTHERS)


def _write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def _flush(descriptor: int) -> None:
    """Make a file survive a power cut, with all that was given to `os.fsync` on its drive before.

    On macOS, `fsync` leaves the data in the drive's cache.
    """
    if sys.platform == "darwin":
        import fcntl

        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.EINVAL, errno.ENOTTY):  # as on a share
                raise
        else:
            return
    os.fsync(descriptor)


def _replace(temporary: str, path: str | Path) -> None:
    """Rename a file. Windows refuses while a reader or a virus scanner has either of them open."""
    if sys.platform == "win32":
        for seconds in _REPLACE_WAITS_SECONDS:
            with suppress(PermissionError):
                os.replace(temporary, path)
                return
            time.sleep(seconds)
    os.replace(temporary, path)


@contextmanager
def _temporaries() -> Iterator[list[str]]:
    """Give a list for the paths of temporary files, which are deleted if anything fails."""
    paths: list[str] = []
    try:
        yield paths
    except BaseException:
        for path in paths:
            with suppress(OSError):
                os.unlink(path)
        raise


def _write_temporary(folder: str, data: bytes, made: list[str], *, durable: bool) -> None:
    """It uses bare system calls, since a pass writes thousands of small files."""
    made.append(os.path.join(folder, TEMPORARY_PREFIX + os.urandom(8).hex()))
    descriptor = os.open(made[-1], _NEW_FILE, 0o600)
    try:
        _write_all(descriptor, data)
        if durable:
            _flush(descriptor)
    finally:
        os.close(descriptor)


def write_whole(path: str | Path, data: bytes, *, durable: bool = True) -> None:
    """Write a private temporary file and rename it to `path`."""
    with _temporaries() as made:
        _write_temporary(os.path.dirname(path), data, made, durable=durable)
        _replace(made[0], path)


def _fsync_each(paths: list[str]) -> None:
    for path in paths:
        descriptor = os.open(path, _TO_FLUSH)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_many(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write files by name, as `write_whole` does, and make their names durable too.

    All are written before any is flushed, and they are flushed side by side, so that the file
    system commits them together. On macOS, only the folder's flush waits for the drive.
    """
    from lcc._core.threads import side_by_side

    where = str(folder)
    with _temporaries() as made:
        for data in files.values():
            _write_temporary(where, data, made, durable=False)
        threads = min(1 + len(made) // _FILES_FOR_A_THREAD, _MOST_THREADS)
        side_by_side(*[partial(_fsync_each, made[start::threads]) for start in range(threads)])
        for name, temporary in zip(files, made, strict=True):
            _replace(temporary, os.path.join(where, name))
    sync_folder(folder)


def sync_folder(folder: Path) -> None:
    """Make renames in a folder survive a power cut. Windows cannot open a folder, nor needs to."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _flush(descriptor)
        finally:
            os.close(descriptor)


def _is_stream(path: Path, descriptor: int) -> bool:
    """Whether `path` names the file that is open as `descriptor`."""
    try:
        return os.path.samestat(path.stat(), os.fstat(descriptor))
    except OSError:
        return False


def _output_stream_at(path: Path) -> int | None:
    """Return the descriptor of stdout or stderr, if `path` names the file behind it."""
    for descriptor in (_STDOUT, _STDERR):
        if _is_stream(path, descriptor):
            return descriptor
    return None


def is_plain_file(path: Path) -> bool:
    """Whether a path is free or an ordinary file: no device or pipe, and not stdout or stderr."""
    if path.exists() and not path.is_file():
        return False
    return _output_stream_at(path) is None


def _write_in_place(path: Path, data: bytes) -> None:
    """Write to a device, a pipe or a standard stream, which a rename would replace."""
    stream = _output_stream_at(path)
    if stream is None:
        path.write_bytes(data)
    else:
        with open(stream, "wb", closefd=False) as file:
            file.write(data)


def write_output(path: Path, data: bytes) -> None:
    """Write a file that the user named, through a link if it is one."""
    try:
        if is_plain_file(path):
            write_whole(Path(os.path.realpath(path)), data)
        else:
            _write_in_place(path, data)
    except OSError as error:
        raise LccError(f"cannot write {path}: {error.strerror}") from error


def append_whole(path: Path, data: bytes) -> None:
    """Append durably. If that fails, as on a full disk, take back what was written of it."""
    try:
        with path.open("r+b", buffering=0) as file:
            size = file.seek(0, os.SEEK_END)
            try:
                _write_all(file.fileno(), data)
                _flush(file.fileno())
            except BaseException:
                with suppress(OSError):
                    file.truncate(size)
                raise
    except OSError as error:
        raise LccError(f"cannot append to {path}: {error.strerror}") from error


def is_same_file(first: Path, second: Path) -> bool:
    """Whether two paths lead to one file, which need not exist yet.

    On macOS they may differ in their letters' case even when they are resolved.
    """
    with suppress(OSError):
        if first.samefile(second):
            return True
    return os.path.realpath(first) == os.path.realpath(second)


def check_outputs(inputs: Iterable[Path | None], *outputs: Path | None) -> None:
    """Refuse an output that would land on an input, on another output, or nowhere."""
    taken = [("the input", path) for path in inputs if path]
    for path in outputs:
        if path is None:
            continue
        real = Path(os.path.realpath(path))
        if real.is_dir():
            raise InputError(f"{path} is a folder; name a file")
        # A resolved path is still a link only if the links form a loop.
        if real.is_symlink() or not (path.exists() or real.parent.is_dir()):
            raise InputError(f"cannot write {path}: its folder does not exist")
        if path.is_file() and _is_stream(path, _STDIN):
            taken.append(("the input", path))
        for role, other in taken:
            if is_same_file(path, other):
                raise InputError(f"{path} is {role}, which lcc never overwrites; name another")
        taken.append(("also the output", path))


def files_under(path: Path) -> list[Path]:
    """The files in a folder and below it, in order, or the one file that `path` is."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if not path.is_dir():
        return [path]
    return sorted(filter(Path.is_file, path.rglob("*")))
