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

import inputs
from timing import GIVE_UP_SECONDS, LCC, in_turn, once, row


def main(folder, original, scratch):
    os.environ["LCC_DATA_DIR"] = os.environ["LCC_STASH"] = str(scratch / "setup")
    paths = {}
    for scale, session in inputs.sessions(folder, (1, 10, 100)).items():
        paths[scale] = scratch / f"{scale}.jsonl"
        paths[scale].write_bytes(session)

    def compare(work, mine, other, rounds=7):
        mine, other = in_turn(mine, other, rounds=rounds, scratch=scratch)
        more = "over " if other.seconds >= GIVE_UP_SECONDS else ""
        row(work, other, mine, f"{more}{other.seconds / mine.seconds:.1f}x")

    def ours(*words, home=None, stdin=b""):
        return [LCC, *words], home, stdin

    def theirs(*words, home=None):
        return [original, *words], home, b""

    def their_compact(scale, *options):
        return theirs(
            "compact",
            paths[scale],
            "-q",
            "finish the task",
            "--mode",
            "tool-calls",
            "-o",
            "out",
            *options,
        )

    def our_compact(scale, *options):
        return ours("compact", paths[scale], "-o", "out", "--require-exact-tokens", *options)

    rules = ("--provider", "rules", "--rules-mode", "stashed")
    row("Work", "The original", "lcc", "Faster by")
    row(*["---"] * 4)
    for scale in paths:
        compare(
            f"`compact --provider rules`, {scale}x",
            our_compact(scale, *rules),
            their_compact(scale, *rules),
            7 if scale < 100 else 3,
        )
    compare("`compact`, default provider, 1x", our_compact(1), their_compact(1))
    hook = ours("hook", "compact", stdin=inputs.hook_event(paths[1].read_bytes()))
    compare(
        "the hook's pass, default provider, against its `rules`, 1x", hook, their_compact(1, *rules)
    )
    for scale in (1, 10):
        billed = scratch / f"{scale}-billed.jsonl"
        billed.write_bytes(inputs.with_usage(paths[scale].read_bytes()))
        words = ("measure-session", billed)
        compare(f"`measure-session`, {scale}x", ours(*words), theirs(*words), 3)
    home = scratch / "home"
    home.mkdir()
    stash = home / ".cache/lcc/stash"  # the original's, so that both recall from one folder
    command, _, _ = our_compact(1, *rules, "--stash", stash)
    once(command, home)
    words = ("recall", re.search(r"lcc recall (\w{12})", (home / "out").read_text("utf-8"))[1])
    our_recall = ours(*words, "--stash", stash, home=home)
    their_recall = theirs(*words, home=home)
    compare("`recall`", our_recall, their_recall, 15)
    for number in range(100_000):
        blob = b"blob %d" % number
        (stash / hashlib.sha256(blob).hexdigest()).write_bytes(blob)
    compare("`recall` among 100,000 blobs", our_recall, their_recall, 15)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(*sys.argv[1:], Path(temporary))
