"""Time every interface on an input and on one ten times as large.

    TIKTOKEN_CACHE_DIR=... python benchmarks/growth.py SESSIONS [STASH]...

Each STASH is a further, empty one to time, such as s3://bucket/prefix.
"""

import json
import os
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

import anyio
from mcp import ClientSession, StdioServerParameters, stdio_client

import inputs
import lcc
from timing import LCC, environment, once, row

SCALES = (1, 10, 100)
GOAL = "why the tests fail"


def commands(session, home, stashes):
    """Each is run once, in this order, since the later ones use what the earlier ones left."""
    (home / "in.jsonl").write_bytes(session)
    (home / "in.json").write_text(json.dumps(inputs.messages_of(session)))
    (home / "in.txt").write_bytes(inputs.text_of(session))
    rules = ("compact", "in.jsonl", "--provider", "rules")
    yield "`compact`", ["compact", "in.jsonl", "-o", "out.jsonl"]
    yield "`explain`", ["explain"]
    yield "`explain --html`", ["explain", "--html", "page.html"]
    yield "`search`", ["search", "error in test"]
    yield "`restore`", ["restore", "out.jsonl", "-o", "whole.jsonl"]
    yield "`stash verify`", ["stash", "verify"]
    shutil.rmtree(home / ".local/share/lcc/stash")
    yield "`stash repair`", ["stash", "repair", "in.jsonl"]
    yield "`compact`, a message array", ["compact", "in.json"]
    yield "`compact`, plain text", ["compact", "in.txt", "-q", GOAL]
    yield "`eval --provider rules`", ["eval", "in.jsonl", "--provider", "rules"]
    for stash in ("files", "sqlite:///stash.db", *(f"{each}/{home.name}" for each in stashes)):
        name = stash.partition(":")[0]
        yield f"`rules` into {name}", [*rules, "-o", "out.jsonl", "--stash", stash]
        yield (
            f"`restore` from {name}",
            ["restore", "out.jsonl", "-o", "whole.jsonl", "--stash", stash],
        )
    for name in ("in.jsonl", "in.json", "in.txt", "out.jsonl", "whole.jsonl"):
        (home / name).unlink()
    yield (
        "`stash gc --apply`",
        ["stash", "gc", "--apply", "--older-than", "0", "--untracked-older-than", "0"],
    )


def timed(call, *arguments):
    started = time.perf_counter()
    return call(*arguments), time.perf_counter() - started


def python_calls(session):
    result, seconds = timed(lcc.compact, session)
    yield "Python `compact`", seconds
    ids = [decision.id for decision in result.report.decisions if decision.id]
    _, seconds = timed(lcc.recall, ids[0])
    yield "Python `recall`", seconds
    _, seconds = timed(lcc.restore, result.content)
    yield "Python `restore`", seconds


async def mcp_calls(session, home):
    (home / "in.jsonl").write_bytes(session)
    text = inputs.text_of(session).decode()
    seconds = {}
    server = StdioServerParameters(command=str(LCC), args=["mcp"], env=environment(home))
    async with stdio_client(server) as streams, ClientSession(*streams) as client:

        async def call(name, **arguments):
            started = time.perf_counter()
            result = await client.call_tool(name, arguments)
            seconds[f"MCP `{name}`"] = time.perf_counter() - started
            if result.is_error:
                raise RuntimeError(result.content)
            return result.content[0].text

        await client.initialize()
        await call("inspect", text="Loads the vocabulary.")
        await call("inspect", text=text, question=GOAL)
        await call("compact", text=text, question=GOAL)
        small = await call("compact_transcript", messages=inputs.messages_of(session))
        await call("recall", id=re.search(r"lcc recall (\w{12})", small)[1])
        await call("search", query="error in test")
        await call("explain")
        await call("measure_session", path=str(home / "in.jsonl"))
    return seconds.items()


def main(scratch, folder, *stashes):
    os.environ["LCC_DATA_DIR"] = os.environ["LCC_STASH"] = str(scratch / "own")
    table = {}
    sessions = inputs.sessions(folder, SCALES)
    for scale, session in sessions.items():
        home = scratch / f"x{scale}"
        home.mkdir()
        seconds = []
        for name, words in commands(session, home, stashes):
            seconds.append((name, once([LCC, *words], home).seconds))
        hook = once([LCC, "hook", "compact"], home, inputs.hook_event(session))
        seconds.append(("the hook's pass", hook.seconds))
        seconds.extend(python_calls(session))
        seconds.extend(anyio.run(mcp_calls, session, home))
        for name, taken in seconds:
            table.setdefault(name, []).append(taken)
    row("Work", *(f"{scale}x" for scale in SCALES), "100x over 10x")
    row(*["---"] * (len(SCALES) + 2))
    for name, taken in table.items():
        row(name, *(f"{each:.2f}" for each in taken), f"{taken[-1] / taken[-2]:.1f}")
    outputs = inputs.text_of(sessions[1]).decode().split("\n\n\n")
    huge = scratch / "huge.jsonl"
    inputs.write_huge_rollout(huge, outputs * 2, 2 * 1024**3)
    print("\nA Codex rollout of 2 GiB:", once([LCC, "compact", huge, "-o", "out.jsonl"], scratch))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), *sys.argv[1:])
