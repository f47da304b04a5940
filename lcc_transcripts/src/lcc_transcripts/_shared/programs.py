"""Run a client's own command line."""

from __future__ import annotations

import os
import re
import shutil
import subprocess

from lcc import InputError, LccError

_TIMEOUT_SECONDS = 120
_SPECIAL_TO_CMD = r'["\r\n]|%.*%'
"""These mean something even between double quotes."""


def find_program(name: str) -> str | None:
    """The full path of a program on PATH. Windows would also take one from the working folder."""
    for folder in os.get_exec_path():
        if not os.path.isabs(folder):
            continue
        found = shutil.which(name, path=folder)
        if found and os.path.isabs(found):
            return found
    return None


def command_line(path: str, *arguments: str) -> list[str] | str:
    """Return what to give `subprocess`, which does not quote for the cmd that runs a batch file."""
    words = [path, *arguments]
    if not path.lower().endswith((".cmd", ".bat")):
        return words
    special = re.search(_SPECIAL_TO_CMD, " ".join(words))
    if special:
        raise InputError(f"{path} is a batch file, which cannot be given {special[0]!r}")
    return " ".join(map(_quoted_for_cmd, words))


def _quoted_for_cmd(word: str) -> str:
    if re.fullmatch(r"[\w.@-]+", word):
        return word
    # Or the program behind the batch file would take the closing quote for an escaped one.
    return '"' + re.sub(r"\\+$", r"\g<0>\g<0>", word) + '"'


def run_program(name: str, *arguments: str) -> str:
    """Run a program to its end, and return what it printed."""
    path = find_program(name)
    if not path:
        raise LccError(f"`{name}` is not on PATH; install it first")
    shown = " ".join([name, *arguments])
    try:
        done = subprocess.run(
            command_line(path, *arguments),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            stdin=subprocess.DEVNULL,
            timeout=_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise LccError(f"`{shown}` did not finish") from error
    if done.returncode:
        cause = (done.stderr or done.stdout).strip()
        raise LccError(f"`{shown}` failed: {cause}")
    return done.stdout
