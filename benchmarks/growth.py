"""Time every interface on an input and on one ten times as large.

    TIKTOKEN_CACHE_DIR=... python benchmarks/growth.py SESSIONS [STASH]... [--only TEXT]

Each STASH is a further, empty one to time, such as s3://bucket/prefix. It needs the dependency
groups `frameworks` and `benchmarks`.
"""

import argparse
import gc
import os
import resource
import tempfile
import time
from pathlib import Path

import inputs
from growth_bench import Bench
from growth_works import WORKS_WITH_MANY_PASSES, all_works
from timing import LCC, once, row

SCALES = (1, 10, 100)
SCALES_FOR_MANY_PASSES = (3, 30)
"""A session of 1x needs no pass, and one of 100x takes minutes.

Each pass goes over all that has folded, so these works have a worse ratio at larger scales.
"""
HUGE_ROLLOUT = "A Codex rollout of 2 GiB"


def cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def time_huge_rollout(session, scratch):
    outputs = inputs.text_of(session).decode().split("\n\n\n")
    huge = scratch / "huge.jsonl"
    inputs.write_huge_rollout(huge, outputs * 2, 2 * 1024**3)
    timing = once([LCC, "compact", huge, "-o", "out.jsonl"], scratch)
    print(f"\n{HUGE_ROLLOUT}: {timing}", flush=True)


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sessions")
    parser.add_argument("stashes", nargs="*")
    parser.add_argument("--only", action="append", help="Rows with this in their name.")
    parser.add_argument("--scales", type=int, nargs="+", help="Two or more, in place of the usual.")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine.")
    return parser.parse_args()


def print_table(works, names, sessions, scratch, clock):
    """Print the seconds of the works with these names, for each of the sessions by its scale."""
    benches = [Bench(works, sessions[scale], scratch / f"x{scale}", clock) for scale in sessions]
    *_, smaller, larger = sessions
    print()
    row("Work", *(f"{scale}x" for scale in sessions), f"{larger}x over {smaller}x")
    row(*["---"] * (len(sessions) + 2))
    for name in names:
        taken = []
        for bench in benches:
            # A work in this process should not pay for walking the benchmark's own data.
            gc.collect()
            gc.freeze()
            taken.append(bench.seconds_of(name))
        row(name, *(f"{each:.3g}" for each in taken), f"{taken[-1] / taken[-2]:.1f}")


def main(scratch):
    given = parse_arguments()
    clock = cpu_seconds if given.cpu else time.perf_counter

    def is_wanted(name):
        return any(text in name for text in given.only or [""])

    os.environ["HOME"] = str(scratch)
    for name in list(os.environ):
        if name.startswith(("LCC_", "XDG_")):
            del os.environ[name]
    tables = [
        (all_works(given.stashes), given.scales or SCALES),
        (WORKS_WITH_MANY_PASSES, given.scales or SCALES_FOR_MANY_PASSES),
    ]
    sessions = inputs.sessions(given.sessions, {1, *tables[0][1], *tables[1][1]})
    for works, scales in tables:
        names = list(filter(is_wanted, works))
        if names:
            print_table(works, names, {scale: sessions[scale] for scale in scales}, scratch, clock)
    if is_wanted(HUGE_ROLLOUT):
        time_huge_rollout(sessions[1], scratch)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
