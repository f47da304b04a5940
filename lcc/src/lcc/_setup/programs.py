"""Find this lcc, and run the clients' own command lines."""

from __future__ import annotations

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from lcc._core.errors import LccError

_TIMEOUT_SECONDS = 120


def own_executable() -> str:
    """The clients get a full path, because lcc may not be on their PATH."""
    started_as = Path(sys.argv[0]).absolute()
    folders = [
        sysconfig.get_path("scripts"),
        *[str(started_as.parent)] * (started_as.stem == "lcc"),
    ]
    for folder in folders:
        if found := shutil.which("lcc", path=folder):
            return found
    raise LccError("cannot find the lcc executable of this installation; install lcc again")


def run_client(program: str, *arguments: str) -> str:
    if not (path := shutil.which(program)):
        raise LccError(f"`{program}` is not on PATH; install it first")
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
        raise LccError(f"`{program} {' '.join(arguments)}` did not finish") from error
    if done.returncode:
        cause = (done.stderr or done.stdout).strip()
        raise LccError(f"`{program} {' '.join(arguments)}` failed: {cause}")
    return done.stdout
