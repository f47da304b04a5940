"""Finding session files, and commands for the user to paste."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator
from fnmatch import filter as matching
from pathlib import Path

CHANGE_FOLDER, COPY = ("pushd", "copy") if os.name == "nt" else ("cd", "cp")
MAKE_FOLDER = ("mkdir",) if os.name == "nt" else ("mkdir", "-p")


def _unless_gone(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error


def files_below(top: Path, pattern: str) -> Iterator[Path]:
    """It follows links and fails on a folder that it cannot read, since gc must see them all."""
    seen = set()
    for folder, folders, names in os.walk(top, onerror=_unless_gone, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            folders.clear()
        else:
            seen.add(real)
            yield from (Path(folder, name) for name in matching(names, pattern))


def command(*words: object) -> str:
    if os.name == "nt":
        import subprocess

        return subprocess.list2cmdline(map(str, words))
    return shlex.join(map(str, words))
