"""Read a file that a model names, if it is within the roots that the client gave."""

from __future__ import annotations

import os
import stat
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from lcc._core.errors import InputError
from lcc._core.source import Source

_MOST_BYTES = 128 * 1024**2
_NO_ROOTS = (
    "this client names no roots, so no file is read. Pass the text, or run "
    "`lcc compact PATH --max-tokens N` in a shell"
)


def path_of_root(uri: str) -> Path | None:
    """Return the folder or file that a root names, if it is on this machine."""
    from urllib.request import url2pathname

    parts = urlsplit(uri)
    if parts.scheme != "file" or parts.netloc not in ("", "localhost"):
        return None
    return Path(url2pathname(parts.path))


def read_within(roots: Sequence[Path], name: str) -> Source:
    """Read a regular file. A relative name starts at the first root.

    The error for a path outside the roots is the same whether or not it exists.
    """
    if not roots:
        raise InputError(_NO_ROOTS)
    outside = InputError(f"{name} is outside the client's roots: {', '.join(map(str, roots))}")
    real_roots = [Path(os.path.realpath(root)) for root in roots]
    named = Path(os.path.abspath(roots[0] / name))
    # By its name first, since on Windows merely resolving a path may connect to a host.
    if "\0" in name or not any(map(named.is_relative_to, [*roots, *real_roots])):
        raise outside
    path = Path(os.path.realpath(named))
    if not any(map(path.is_relative_to, real_roots)):
        raise outside
    try:
        return Source(path, _read_regular_file(path, name), sealed=True)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from error


def _read_regular_file(path: Path, name: str) -> bytes:
    checked = path.lstat()
    if not stat.S_ISREG(checked.st_mode):
        raise InputError(f"{name} is no regular file")
    if checked.st_size > _MOST_BYTES:
        raise InputError(f"{name} is over the limit of {_MOST_BYTES // 1024**2} MiB")
    with path.open("rb") as file:
        # A link may have taken the place of the file, or of a folder above it, since the check.
        is_the_same = os.path.samestat(checked, os.fstat(file.fileno()))
        if not is_the_same or os.path.realpath(path) != str(path):
            raise InputError(f"{name} changed while it was opened; try again")
        return file.read(checked.st_size)
