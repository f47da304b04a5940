"""Score search on questions in plain words, and time it on 1,000 and 10,000 stashed outputs.

python benchmarks/search.py SESSIONS
"""

import json
import os
import random
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import inputs
import lcc
from lcc._analysis.call_searches import index_of_history
from lcc._core.source import Source
from lcc._plugins.host import Host
from lcc._plugins.readers import read
from lcc._stash.search.find import INEXACT, search_indexes
from lcc._stash.search.hits import format_hits
from lcc._stash.search.index import Filters
from lcc._stash.search.ranking import Query
from lcc.plugin import estimate_tokens
from timing import LCC, once, row

QUERIES = ("why did the tests fail", "import", "./job 17", "no_such_word")


def score(folder, questions):
    """Return how many questions have a right call among their first three, and the tokens."""
    indexes = {}
    found = 0
    tokens = []
    for question in questions:
        path = Path(folder, question["client"], f"{question['log']}.jsonl")
        if path not in indexes:
            history = read(Host(), Source(path)).history()
            indexes[path] = index_of_history(stretch.transcript for stretch in history)
        query = Query(question["question"], Filters())
        hits, entries, _ = search_indexes(query, [indexes[path]])
        found += any(entry.call and entry.call.id in question["calls"] for entry in entries[:3])
        tokens.append(estimate_tokens(INEXACT + format_hits(hits)))
    return found, median(tokens)


def session_line(number, role, block):
    message = {"role": role, "content": [block]}
    links = {"uuid": f"u{number}", "parentUuid": f"u{number - 1}" if number else None}
    return json.dumps({"type": role, "sessionId": "s", "message": message} | links) + "\n"


def calls(lines, start, count):
    """Yield the lines of a session, with outputs that are runs of real lines."""
    chance = random.Random(start)
    for number in range(start, start + count):
        first = chance.randrange(len(lines) - 30)
        output = f"job {number}\n" + "\n".join(lines[first : first + 30])
        call = {"id": f"t{number}", "name": "Bash", "input": {"command": f"./job {number}"}}
        result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": output}
        yield session_line(2 * number + 1, "assistant", {"type": "tool_use"} | call)
        yield session_line(2 * number + 2, "user", result)


def timed(call, *arguments):
    started = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - started


def time_searches(lines, count, home):
    """Return the seconds of a first search, and then the slowest query's in each way."""
    os.environ["LCC_DATA_DIR"] = str(home / ".local/share/lcc")
    prompt = session_line(0, "user", {"type": "text", "text": "Begin."})
    path = home / "session.jsonl"
    lcc.compact(
        "".join([prompt, *calls(lines, 0, count)]).encode(),
        output=path,
        provider="recency",
        reduce=1,
    )

    def by_command(query):
        return once([LCC, "search", "--session", path, query], home).seconds

    def slowest(search):
        return max(median(search(query) for _ in range(5)) for query in QUERIES)

    def after_growth(query):
        nonlocal count
        with path.open("a") as file:
            file.writelines(calls(lines, count, 1))
        count += 1
        return by_command(query)

    first = by_command(QUERIES[0])
    in_python = slowest(lambda query: timed(lcc.search, query, path))
    return first, slowest(by_command), in_python, slowest(after_growth)


def main(scratch, folder):
    questions = json.loads(Path(__file__).with_name("questions.json").read_bytes())
    for name in ("tuning", "unseen"):
        found, tokens = score(folder, questions[name])
        print(f"{name}: {found} of {len(questions[name])}, in a median of {tokens:.0f} tokens")

    os.environ["LCC_DATA_DIR"] = str(scratch)
    lines = inputs.text_of(inputs.sessions(folder, [10])[10]).decode().split("\n")
    seconds = []
    for count in (1000, 10_000):
        (scratch / str(count)).mkdir()
        seconds.append(time_searches(lines, count, scratch / str(count)))
    row("Search", "1,000 outputs", "10,000", "Ratio")
    row(*["---"] * 4)
    names = (
        "The first, which builds the index",
        "`lcc search`",
        "Python",
        "`lcc search`, after a new call",
    )
    for name, small, large in zip(names, *seconds, strict=True):
        row(name, f"{small:.3f} s", f"{large:.3f} s", f"{large / small:.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), *sys.argv[1:])
