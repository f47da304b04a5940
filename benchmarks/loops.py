"""Put each framework's own trimmer beside lcc, on the same replayed sessions.

    python benchmarks/loops.py SESSIONS [SPECIALIST_MODEL]

A file's name up to its first hyphen is its owner's group. Each owner's Claude Code logs are joined
into one session of four budgets, if they are long enough. Give a model that never saw those owners.
It needs the dependency groups `frameworks` and `benchmarks`, and opens no connection.
"""

import asyncio
import gc
import os
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from pathlib import Path
from statistics import mean, median

os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = os.environ["DO_NOT_TRACK"] = "1"
os.environ["LANGSMITH_TRACING"] = "false"

import inputs
import lcc
from lcc._core.tokens import estimate
from lcc.plugin import find_values
from loop_trimmers import FRAMEWORKS, Call, Step
from timing import row

BUDGET = 100_000
"""Where LangChain's trimmer starts by default."""
BUDGETS_OF_WORK = 4
FRAMING_TOKENS = 10
FAR_CALLS = 10

values_of = cache(find_values)


@cache
def tokens_of(text):
    """The count of the pretended API. It does not fill lcc's memory of estimates for it."""
    return estimate._estimate(text) + FRAMING_TOKENS if text else 0


def steps_of(content, log):
    """Yield the steps of a live context, without thinking, pictures and unanswered calls."""
    blocks = []
    for message in inputs.messages_of(content):
        given = message["content"]
        for block in [{"type": "text", "text": given}] if isinstance(given, str) else given:
            blocks.append((message["role"], block))
    outputs = {}
    for _, block in blocks:
        if block["type"] == "tool_result":
            outputs[block["tool_use_id"]] = inputs.text_in(block.get("content") or "")
    said, calls = "", []
    for role, group in groupby(blocks, key=lambda each: each[0]):
        group = [block for _, block in group]
        texts = [block["text"] for block in group if block["type"] == "text" and block["text"]]
        if role == "assistant":
            said, calls = "\n".join(texts), []
            for block in group:
                if block["type"] == "tool_use" and block["id"] in outputs:
                    output = outputs[block["id"]]
                    calls.append(
                        Call(f"{block['id']}-{log}", block["name"], block["input"], output)
                    )
        elif calls or texts:
            yield Step(log, said, calls, texts)


def strings_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def written_in(step):
    return [step.text, *("\n".join(strings_in(call.arguments)) for call in step.calls)]


def texts_in(step):
    return [*written_in(step), *(call.output for call in step.calls), *step.prompts]


def session_of(paths):
    """Return the first four budgets of these logs' steps, or `None` if they have less."""
    steps = []
    tokens = 0
    for log, path in enumerate(paths):
        content = lcc.compact(path.read_bytes(), provider="recency", reduce=0).content
        for step in steps_of(content, log):
            steps.append(step)
            tokens += sum(map(tokens_of, texts_in(step)))
            if tokens >= BUDGETS_OF_WORK * BUDGET:
                return steps
    return None


def needs_of(steps):
    """For each step, the values that it writes and that its log last had over ten calls before."""
    last_seen = {}
    calls = 0
    needs = []
    for step in steps:
        written = set().union(*map(values_of, written_in(step)))
        needs.append(
            {v for v in written if calls - last_seen.get((step.log, v), calls) > FAR_CALLS}
        )
        calls += len(step.calls)
        for text in texts_in(step):
            for value in values_of(text):
                last_seen[step.log, value] = calls
    return needs


@dataclass
class Score:
    seconds: list = field(default_factory=list)
    counts: Counter = field(default_factory=Counter)


def kept_of(needed, texts, budget):
    """How many of the needed values are in the newest texts that fit in a budget."""
    missing = set(needed)
    for text in reversed(texts):
        budget -= tokens_of(text)
        if budget < 0 or not missing:
            break
        missing -= missing & values_of(text)
    return len(needed) - len(missing)


async def replay(framework, steps, score):
    estimate._remembered.clear()  # an earlier replay had the same texts
    sent = []
    written = {}
    for step, needed in zip(steps, needs_of(steps), strict=True):
        for call, text in zip(step.calls, written_in(step)[1:], strict=True):
            written[call.id] = text
        score.counts["needed"] += len(needed)
        score.counts["kept"] += kept_of(needed, sent, float("inf"))
        score.counts["kept within"] += kept_of(needed, sent, BUDGET)
        framework.add(step, sum(map(tokens_of, sent)))
        framework.prepare()
        started = time.process_time()
        messages = await framework.fit()
        score.seconds.append(time.process_time() - started)
        before, sent = sent, list(framework.texts(messages, written))
        score.counts["changes"] += sent[: len(before)] != before
        score.counts["over"] += sum(map(tokens_of, sent)) > BUDGET


async def main(folder, model=""):
    sessions = []
    paths = sorted(Path(folder).glob("*.jsonl"))
    for _, logs in groupby(paths, key=lambda path: path.name.split("-")[0]):
        sessions += filter(None, [session_of(logs)])
    ours = {"model": "gpt-5", "specialist_model": model}
    # Neither side pays for imports, nor for collecting the garbage of this program's own data.
    await replay(FRAMEWORKS[0](BUDGET, ours), sessions[0][: len(sessions[0]) // 2], Score())
    scores = {}
    for steps in sessions:
        for framework in FRAMEWORKS:
            for name, options in ((framework.names[1], None), ("lcc", ours)):
                gc.collect()
                gc.freeze()
                with tempfile.TemporaryDirectory() as temporary:
                    os.environ["LCC_DATA_DIR"] = temporary
                    score = scores.setdefault((framework.names[0], name), Score())
                    await replay(framework(BUDGET, options), steps, score)
        print("replayed a session", file=sys.stderr)
    print(f"{len(sessions)} sessions, {sum(map(len, sessions)):,} requests")
    report(scores, len(sessions))


def report(scores, sessions):
    times = ("Median", "Mean")
    kept = ("Needed values kept", "The same, within the budget")
    row("Framework", "Trimmer", *times, "Changes of prefix", "Requests over the budget", *kept)
    row("---", "---", *["---:"] * 6)
    for names, score in scores.items():
        counts = score.counts
        row(
            *names,
            *(f"{each(score.seconds) * 1000:.2f} ms" for each in (median, mean)),
            f"{counts['changes'] / sessions:.1f}",
            f"{counts['over'] / len(score.seconds):.1%}",
            *(f"{counts[each] / counts['needed']:.1%}" for each in ("kept", "kept within")),
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as data_folder:
        os.environ["LCC_DATA_DIR"] = data_folder
        asyncio.run(main(*sys.argv[1:]))
