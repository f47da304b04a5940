"""Time lcc and local-context-compiler 1.2.0 in turn, as whole processes.

    TIKTOKEN_CACHE_DIR=... python benchmarks/versus.py SESSIONS ORIGINAL_LCC

ORIGINAL_LCC is the `lcc` of a separate environment with that package and tiktoken. The cache
folder must hold the vocabulary (`lcc tokenizer fetch`).
"""

import hashlib
import os
import re
import sys
import tempfile
from pathlib import Path
from statistics import median

import platformdirs

import inputs
from timing import GIVE_UP_SECONDS, LCC, Timing, in_turn, once, row

SMALL_LOGS = 7
RULES = ("--provider", "rules", "--rules-mode", "stashed")


class Race:
    """Makes the runs that `in_turn` takes, and prints a row for each kind of work."""

    def __init__(self, original, scratch):
        self._original = original
        self._scratch = scratch

    def ours(self, *words, home=None, stdin=b""):
        return [LCC, *words], home, stdin

    def theirs(self, *words, home=None):
        return [self._original, *words], home, b""

    def our_compact(self, path, *options):
        return self.ours("compact", path, "-o", "out", "--require-exact-tokens", *options)

    def their_compact(self, path, *options):
        words = ("compact", path, "-q", "finish the task", "--mode", "tool-calls", "-o", "out")
        return self.theirs(*words, *options)

    def compare(self, work, pairs, rounds):
        """Each pair is our run and theirs on one input. The row has the medians over the inputs."""
        timings = [in_turn(*pair, rounds=rounds, scratch=self._scratch) for pair in pairs]
        ratios = [other.seconds / mine.seconds for mine, other in timings]
        mine, other = (median_of(side) for side in zip(*timings, strict=True))
        faster = f"{median(ratios):.1f}x"
        if other.seconds >= GIVE_UP_SECONDS:
            faster = f"over {faster}"
        if len(ratios) > 1:
            faster += f" ({min(ratios):.1f} to {max(ratios):.1f})"
        row(work, other, mine, faster)


def median_of(timings):
    return Timing(*map(median, zip(*timings, strict=True)))


def write_sessions(folder, scratch):
    """Return the files of each scale: single logs at 1x, and chains of them above."""
    logs = inputs.logs_by_nearness(folder)
    sessions = {
        1: [content for _, content in logs[:SMALL_LOGS]],
        10: [inputs.chain(logs[start:], 10 * inputs.UNIT_TOKENS) for start in (0, 10, 20)],
        100: [inputs.chain(logs, 100 * inputs.UNIT_TOKENS)],
    }
    paths = {}
    for scale, contents in sessions.items():
        paths[scale] = [scratch / f"{scale}-{number}.jsonl" for number in range(len(contents))]
        for path, content in zip(paths[scale], contents, strict=True):
            path.write_bytes(content)
    return paths


def compare_passes(race, paths):
    for scale, rounds in ((1, 5), (10, 3), (100, 1)):
        pairs = [(race.our_compact(p), race.their_compact(p, *RULES)) for p in paths[scale]]
        race.compare(f"`compact` against its `rules`, {scale}x", pairs, rounds)
    pairs = [(race.our_compact(p), race.their_compact(p)) for p in paths[1]]
    race.compare("`compact` against its default, 1x", pairs, 3)
    pairs = []
    for path in paths[1]:
        hook = race.ours("hook", "compact", stdin=inputs.hook_event(path.read_bytes()))
        pairs.append((hook, race.their_compact(path, *RULES)))
    race.compare("Claude Code's pass against its `rules`, 1x", pairs, 5)


def compare_measurements(race, paths):
    pairs = []
    for path in paths:
        billed = path.with_stem(f"{path.stem}-billed")
        billed.write_bytes(inputs.with_usage(path.read_bytes()))
        words = ("measure-session", billed)
        pairs.append((race.ours(*words), race.theirs(*words)))
    race.compare("`measure-session`, 1x", pairs, 3)


def compare_recalls(race, path, home):
    home.mkdir()
    stash = home / ".cache/lcc/stash"  # the original's, so that both recall from one folder
    command, _, _ = race.our_compact(path, "--fold", "none", "--stash", stash)
    once(command, home)
    words = ("recall", re.search(r"lcc recall (\w{12})", (home / "out").read_text("utf-8"))[1])
    pairs = [(race.ours(*words, "--stash", stash, home=home), race.theirs(*words, home=home))]
    race.compare("`recall`", pairs, 21)

    config = home / platformdirs.user_config_path("lcc", False).relative_to(Path.home())
    config.mkdir(parents=True)
    (config / "config.toml").write_text('reduce = 0.6\nkeep_tool = ["Task"]\n')
    race.compare("`recall` with a config file", pairs, 21)
    (config / "config.toml").unlink()

    for number in range(100_000):
        blob = b"blob %d" % number
        (stash / hashlib.sha256(blob).hexdigest()).write_bytes(blob)
    race.compare("`recall` among 100,000 blobs", pairs, 21)


def main(folder, original, scratch):
    os.environ["LCC_DATA_DIR"] = os.environ["LCC_STASH"] = str(scratch / "setup")
    paths = write_sessions(folder, scratch)
    race = Race(original, scratch)
    row("Work", "The original", "lcc", "Faster by")
    row(*["---"] * 4)
    compare_passes(race, paths)
    compare_measurements(race, paths[1])
    compare_recalls(race, paths[1][0], scratch / "home")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(*sys.argv[1:], Path(temporary))
