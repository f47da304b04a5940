"""Commands for the user to paste, in which a path stays a path."""

from __future__ import annotations

import os
import shlex


def command(*words: object) -> str:
    if os.name == "nt":
        import subprocess

        return subprocess.list2cmdline(map(str, words))
    return shlex.join(map(str, words))
