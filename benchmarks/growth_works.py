"""The rows of `growth.py`. A work is given a `Bench`, and returns the seconds that it took."""

import asyncio
import json
import re
import shutil
import sys
import time
from functools import partial
from pathlib import Path

from mcp import ClientSession, StdioServerParameters, stdio_client

import inputs
import lcc
from growth_bench import GOAL, STASH
from loop_trimmers import FRAMEWORKS
from loops import texts_in
from timing import LCC, environment
from window import TOKENS, requests_of

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))

import codex_files
import sessions as formats
import stored

QUERY = "error in test"
QUICK = ("--provider", "recency")
"""For rows that are about a client or a stash. The ranking is the same for all, and has its own."""
LATER_REQUESTS = 5
LARGE_WINDOW = 365_000
"""A chain of logs shows no summary, so its window would be taken to be as large as itself."""


# Commands


def command(*words, after):
    """Return the work of one command, in the home that an earlier work has left."""

    def work(bench):
        bench.go_on_from(after)
        return bench.run(*words)

    return work


def compact(*options, content_of=lambda bench: bench.session):
    def work(bench):
        return bench.run("compact", bench.file("in", content_of(bench)), "-o", "out", *options)

    return work


def as_array(bench):
    return json.dumps(bench.messages).encode()


def as_text(bench):
    return inputs.text_of(bench.session)


def as_build_log(bench):
    """The session's outputs, with a time before each line."""
    lines = []
    for number, line in enumerate(as_text(bench).split(b"\n")):
        lines.append(time.strftime("%H:%M:%S ", time.gmtime(number // 10)).encode() + line)
    return b"\n".join(lines)


def repair(bench):
    bench.go_on_from("`compact`")
    shutil.rmtree(bench.home / STASH)
    return bench.run("stash", "repair", "in")


def collect_garbage(bench):
    bench.go_on_from("`compact`")
    for name in ("in", "out", "whole"):
        (bench.home / name).unlink(missing_ok=True)
    return bench.run("stash", "gc", "--apply", "--older-than", "0", "--untracked-older-than", "0")


def evaluate(bench):
    return bench.run("eval", bench.file("in", bench.session), "--provider", "rules")


def measure(bench):
    billed = bench.file("in", inputs.with_usage(bench.session))
    return bench.run("measure-session", billed, "--window", str(LARGE_WINDOW))


def in_stash(stash, after=""):
    """Return the work of a pass into a stash, or `after` that, of a restore from it."""

    def work(bench):
        if after:
            bench.go_on_from(after)
            words = ("restore", "out", "-o", "whole")
        else:
            words = ("compact", bench.file("in", bench.session), "-o", "out", "--provider", "rules")
        is_remote = "://" in stash and ":///" not in stash
        place = f"{stash}/{bench.home.parent.name}" if is_remote else stash
        return bench.run(*words, "--stash", place)

    return work


def command_works():
    search = ("search", QUERY, "--session", "out")
    return {
        "`compact`": compact(),
        "`explain`": command("explain", after="`compact`"),
        "`explain --html`": command("explain", "--html", "page.html", after="`compact`"),
        "the first `search`": command(*search, after="`compact`"),
        "a later `search`": command(*search, after="the first `search`"),
        "`restore`": command("restore", "out", "-o", "whole", after="`compact`"),
        "`stash verify`": command("stash", "verify", after="`compact`"),
        "`stash repair`": repair,
        "`stash gc --apply`": collect_garbage,
        "`compact --deep`": compact("--deep"),
        "a second pass over that": command(
            *("compact", "out", "-o", "again", "--deep", "--keep-share", "0.01"),
            after="`compact --deep`",
        ),
        "`restore` after both": command(
            "restore", "again", "-o", "whole", after="a second pass over that"
        ),
        "`compact`, a message array": compact(content_of=as_array),
        "`compact`, plain text": compact("-q", GOAL, "--mode", "blocks", content_of=as_text),
        "`compact`, a build log": compact("--max-tokens", "2000", content_of=as_build_log),
        "`eval --provider rules`": evaluate,
    }


def stash_works(stashes):
    works = {}
    for stash in ("files", "sqlite:///stash.db", *stashes):
        name = stash.partition(":")[0]
        works[f"`rules` into {name}"] = in_stash(stash)
        works[f"`restore` from {name}"] = in_stash(stash, after=f"`rules` into {name}")
    return works


# Clients


def in_claude_code(bench):
    path = bench.home / ".claude/projects/-benchmark" / f"{formats.SESSION}.jsonl"
    records = formats.records_in(bench.session)
    return formats.write([record | {"sessionId": formats.SESSION} for record in records], path)


def in_codex(bench):
    rollout = formats.as_lines(formats.codex(bench.plain_messages))
    return codex_files.place_in_home(rollout, bench.home)


def in_pi(bench):
    return stored.StoredPi(bench.plain_messages, project=bench.home).reference


def in_opencode(bench):
    return stored.StoredOpenCode1(bench.plain_messages, project=bench.home).reference


def checkpoint(store_session, bench):
    seconds = bench.run("compact", store_session(bench), *QUICK, "-r", "report.json")
    report = json.loads((bench.home / "report.json").read_bytes())
    if not (report["checkpoint"] and report["applied"]):
        raise RuntimeError("the pass added no checkpoint")
    return seconds


def claude_hook(bench):
    event = json.loads(inputs.hook_event(bench.session)) | {"limit": bench.window}
    seconds = bench.run("hook", "compact", stdin=json.dumps(event).encode())
    bench.require_a_pass()
    return seconds


def adapter_hook(client, bench):
    session = client(bench.plain_messages, project=bench.home)
    event = session.event(bench.window) | {"moment": "request"}
    words = (*QUICK, "hook", "pass", "--client", client.name)
    seconds = bench.run(*words, stdin=json.dumps(event).encode())
    bench.require_a_pass()
    return seconds


def client_works():
    return {
        "a checkpoint, Claude Code": partial(checkpoint, in_claude_code),
        "a checkpoint, Codex": partial(checkpoint, in_codex),
        "a checkpoint, pi": partial(checkpoint, in_pi),
        "a checkpoint, OpenCode": partial(checkpoint, in_opencode),
        "the hook's pass, Claude Code": claude_hook,
        "the hook's pass, pi": partial(adapter_hook, stored.StoredPi),
        "the hook's pass, OpenCode": partial(adapter_hook, stored.StoredOpenCode2),
    }


# Python


def python_compact(bench):
    bench.results["compact"], seconds = bench.timed(lcc.compact, bench.session)
    return seconds


def python_recall(bench):
    bench.go_on_from("Python `compact`")
    ids = [decision.id for decision in bench.results["compact"].report.decisions if decision.id]
    return bench.timed(lcc.recall, ids[0])[1]


def python_restore(bench):
    bench.go_on_from("Python `compact`")
    return bench.timed(lcc.restore, bench.results["compact"].content)[1]


def whole_session_in_a_window(bench):
    window = lcc.Window(TOKENS)

    def fit_all(requests):
        history = []
        for new in requests:
            history = window.fit(history + new)

    return bench.timed(fit_all, list(requests_of(bench.messages)))[1]


def timed_request(framework, bench):
    framework.prepare()
    return bench.timed(asyncio.run, framework.fit())[1]


def first_request(kind, bench):
    """A framework gives its whole history with each request, so that history is the input."""
    steps = bench.steps[:-LATER_REQUESTS]
    tokens = sum(len(text) for step in steps for text in texts_in(step)) // 4
    framework = kind(tokens, {"model": "gpt-5", "provider": "recency"})
    for step in steps:
        framework.add(step, 0)
    bench.results[kind] = framework
    seconds = timed_request(framework, bench)
    bench.require_a_pass()
    return seconds


def later_request(kind, bench):
    bench.go_on_from(f"{kind.names[0]}, a pass")
    framework = bench.results.pop(kind)
    taken = []
    for step in bench.steps[-LATER_REQUESTS:]:
        framework.add(step, 0)
        taken.append(timed_request(framework, bench))
    return sorted(taken)[LATER_REQUESTS // 2]


def python_works():
    works = {
        "Python `compact`": python_compact,
        "Python `recall`": python_recall,
        "Python `restore`": python_restore,
    }
    for kind in FRAMEWORKS:
        works[f"{kind.names[0]}, a pass"] = partial(first_request, kind)
        works[f"{kind.names[0]}, a later request"] = partial(later_request, kind)
    return works


# MCP

MCP_TOOLS = (
    "inspect",
    "compact",
    "compact_transcript",
    "recall",
    "search",
    "explain",
    "measure_session",
)


async def call_all_tools(bench):
    """Return each tool's wall time. One server answers all, since the last ones need its passes."""
    text = as_text(bench).decode()
    seconds = {}
    server = StdioServerParameters(command=str(LCC), args=["mcp"], env=environment(bench.home))
    async with stdio_client(server) as streams, ClientSession(*streams) as client:

        async def call(name, **arguments):
            started = time.perf_counter()
            result = await client.call_tool(name, arguments)
            seconds[name] = time.perf_counter() - started
            if result.is_error:
                raise RuntimeError(result.content)
            return result.content[0].text

        await client.initialize()
        await call("inspect", text="Loads the vocabulary.")
        await call("inspect", text=text, question=GOAL)
        await call("compact", text=text, question=GOAL)
        small = await call("compact_transcript", messages=bench.messages)
        await call("recall", id=re.search(r"lcc recall (\w{12})", small)[1])
        await call("search", query=QUERY)
        await call("explain")
        await call("measure_session", path=str(bench.home / bench.file("in.jsonl", bench.session)))
    return seconds


def mcp_tool(name, bench):
    if "mcp" not in bench.results:
        bench.results["mcp"] = asyncio.run(call_all_tools(bench))
    return bench.results["mcp"][name]


def all_works(stashes):
    """Return the works by name. A later one may spoil what an earlier one needs."""
    works = command_works() | stash_works(stashes) | client_works() | python_works()
    for name in MCP_TOOLS:
        works[f"MCP `{name}`"] = partial(mcp_tool, name)
    return works


WORKS_WITH_MANY_PASSES = {
    "`Window.fit`, every request of a session": whole_session_in_a_window,
    "`measure-session`, with its verdict": measure,
}
