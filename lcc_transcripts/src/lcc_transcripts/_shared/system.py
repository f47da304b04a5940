"""What differs between systems: walking folders, and commands for the user to paste."""

from __future__ import annotations

import fnmatch
import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

_PLAIN_ON_WINDOWS = r"[\w.:=-]+"
_SPECIAL_IN_POWERSHELL = '[$`"“”„]'
"""These mean something even between double quotes."""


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
    if sys.platform == "win32":
        return " ".join(_quoted_for_windows(str(word)) for word in words)
    return shlex.join(map(str, words))


def _quoted_for_windows(word: str) -> str:
    """Quote for PowerShell, and where one form suits them all, for cmd and Git Bash too."""
    if re.fullmatch(_PLAIN_ON_WINDOWS, word):
        return word
    if re.search(_SPECIAL_IN_POWERSHELL, word):
        return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
    return f'"{word}"'


def in_turn(*lines: str) -> str:
    """Join command lines, but not on Windows, where PowerShell has no `&&` and cmd no `;`."""
    separator = "\n" if sys.platform == "win32" else " && "
    return separator.join(lines)


def command_to_copy(source: Path, target: Path) -> str:
    """Return the commands that copy a file, and first make its new folder if need be."""
    is_windows = sys.platform == "win32"
    copying = command("copy" if is_windows else "cp", source, target)
    if target.parent.is_dir():
        return copying
    making = ["mkdir"] if is_windows else ["mkdir", "-p"]
    return in_turn(command(*making, target.parent), copying)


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
    # In cmd, `cd` would not change the drive.
    return in_turn(command("pushd" if sys.platform == "win32" else "cd", folder), line)
