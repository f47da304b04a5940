"""Run a client's own command line."""

from __future__ import annotations

import os
import shutil
import subprocess

from lcc import LccError

_TIMEOUT_SECONDS = 120


def find_program(name: str) -> str | None:
    """The full path of a program on PATH. Windows would also take one from the working folder."""
    for folder in os.get_exec_path():
        if not os.path.isabs(folder):
            continue
        found = shutil.which(name, path=folder)
        if found and os.path.isabs(found):
            return found
    return None


def run_program(name: str, *arguments: str) -> str:
    """Run a program to its end, and return what it printed."""
    path = find_program(name)
    if not path:
        raise LccError(f"`{name}` is not on PATH; install it first")
    shown = " ".join([name, *arguments])
    try:
        done = subprocess.run(
            [path, *arguments],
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
