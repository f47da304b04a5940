"""Time `lcc.Window.fit` against `json.dumps` of the same messages, over a long session.

python benchmarks/window.py SESSIONS
"""

import json
import os
import sys
import tempfile
import time
from statistics import mean, median

import inputs
import lcc
from lcc.plugin import estimate_tokens
from timing import row

TOKENS = 167_000
SYSTEM_TOKENS = 33_000
SCALE = 10


def ids_in(message, key):
    blocks = message["content"] if isinstance(message["content"], list) else ()
    return {block[key] for block in blocks if key in block}


def requests_of(messages):
    """Yield what is new in each request."""
    answered = set()
    for message in messages:
        answered |= ids_in(message, "tool_use_id")
    start = 0
    waiting = set()
    for place, message in enumerate(messages[:-1]):
        waiting |= ids_in(message, "id") & answered  # a log may end before a call's result
        waiting -= ids_in(message, "tool_use_id")
        if message["role"] == "user" and messages[place + 1]["role"] != "user" and not waiting:
            yield messages[start : place + 1]
            start = place + 1


def timed(call, *arguments, **options):
    started = time.process_time()
    return call(*arguments, **options), time.process_time() - started


def replay(messages, *, keeps, counts):
    """Return the seconds of each `fit` with no pass, of `json.dumps` beside it, and of passes."""
    window = lcc.Window(TOKENS)
    history = []
    used = None
    fits, dumps, passes = [], [], []
    for new in requests_of(messages):
        history = history + new
        report = window.report
        sent, seconds = timed(window.fit, history, used=used)
        if window.report is report:
            fits.append(seconds)
            dumps.append(timed(json.dumps, history)[1])
        else:
            passes.append(seconds)
        if counts:
            sizes = [estimate_tokens(json.dumps(message["content"])) for message in sent]
            used = SYSTEM_TOKENS + sum(sizes)
        if keeps:
            history = sent
    return fits, dumps, passes


def main(folder):
    messages = inputs.messages_of(inputs.sessions(folder, [SCALE])[SCALE])
    row("The caller", "No pass, median", "Of `json.dumps`: median", "mean", "A pass, median")
    row(*["---"] * 5)
    for name, keeps, counts in [
        ("keeps the result, and gives `used`", True, True),
        ("passes its whole history, and gives `used`", False, True),
        ("keeps the result, with no `used`", True, False),
    ]:
        fits, dumps, passes = replay(messages, keeps=keeps, counts=counts)
        shares = f"{median(fits) / median(dumps):.1%}", f"{mean(fits) / mean(dumps):.1%}"
        row(name, f"{median(fits) * 1e6:.0f} µs", *shares, f"{median(passes):.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["LCC_DATA_DIR"] = temporary
        main(*sys.argv[1:])
