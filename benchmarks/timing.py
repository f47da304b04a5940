"""Time whole processes, each in a home of its own. Needs a POSIX system."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

LCC = Path(sys.executable).with_name("lcc")
GIVE_UP_SECONDS = 120

# A child starts with its parent's peak memory on record, so a small process stands between.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[2], sys.argv[2:]), 0)
open(sys.argv[1], "w").write(f"{time.perf_counter() - started} {usage.ru_maxrss}")
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Timing(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self):
        if self.seconds >= GIVE_UP_SECONDS:
            return f"over {GIVE_UP_SECONDS} s"
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def environment(home):
    kept = ("PATH", "TIKTOKEN_CACHE_DIR", "AWS_")
    return {k: v for k, v in os.environ.items() if k.startswith(kept)} | {"HOME": str(home)}


def once(command, home, stdin=b""):
    figures = Path(home, "figures")
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, (figures, *command))]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        launch, env=environment(home), cwd=home, process_group=0, **pipes
    ) as child:
        try:
            said = child.communicate(stdin, GIVE_UP_SECONDS)[1]
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, 9)
            return Timing(GIVE_UP_SECONDS, 0)
    if child.returncode:
        raise RuntimeError(f"{command} failed: {said.decode()[-500:]}")
    seconds, peak = map(float, figures.read_text().split())
    return Timing(seconds, peak / (1024**2 if sys.platform == "darwin" else 1024))


def in_turn(*runs, rounds, scratch):
    """The median of each. A run is (command, home, stdin); with no home it gets a fresh one."""
    timings = [[] for _ in runs]
    for _ in range(rounds):
        for taken, (command, home, stdin) in zip(timings, runs, strict=True):
            if not taken or taken[-1].seconds < 20:
                # Removed only at the end: deleting files slows the next run's writes.
                taken.append(once(command, home or tempfile.mkdtemp(dir=scratch), stdin))
    return [Timing(*map(median, zip(*taken, strict=True))) for taken in timings]


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
