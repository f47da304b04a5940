"""What differs between systems: walking folders, and commands for the user to paste."""

from __future__ import annotations

import fnmatch
import os
import shlex
from collections.abc import Iterator
from pathlib import Path

MAKE_FOLDER: tuple[str, ...]
if os.name == "nt":
    CHANGE_FOLDER = "pushd"
    COPY = "copy"
    MAKE_FOLDER = ("mkdir",)
else:
    CHANGE_FOLDER = "cd"
    COPY = "cp"
    MAKE_FOLDER = ("mkdir", "-p")


def files_below(top: Path, pattern: str) -> Iterator[Path]:
    """Yield the files at any depth whose names match a glob pattern.

    It follows links and fails on a folder that it cannot read, since gc must see every session.
    """
    seen = set()
    for folder, subfolders, names in os.walk(top, onerror=_raise_unless_gone, followlinks=True):
        real_folder = os.path.realpath(folder)
        if real_folder in seen:
            subfolders.clear()
            continue
        seen.add(real_folder)
        for name in fnmatch.filter(names, pattern):
            yield Path(folder, name)


def _raise_unless_gone(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error


def command(*words: object) -> str:
    """Join words into a command line, quoted for this system's shell."""
    if os.name == "nt":
        import subprocess

        return subprocess.list2cmdline(map(str, words))
    return shlex.join(map(str, words))


def is_same_folder(recorded: str, folder: Path) -> bool:
    """Whether the folder that a session records is this one, through a link or not."""
    if not os.path.isabs(recorded):
        return False
    try:
        return folder.samefile(recorded)
    except (OSError, ValueError):
        return folder == Path(recorded)


def command_in(folder: str, line: str) -> str:
    """Return a command line that first goes to a folder, unless that is the working one."""
    if not os.path.isdir(folder) or is_same_folder(folder, Path.cwd()):
        return line
    return f"{command(CHANGE_FOLDER, folder)} && {line}"
