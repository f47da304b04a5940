"""Write a made-up Claude Code session that outgrows its window, with usage and summaries.

python docs/long_session.py long-session.jsonl
lcc measure-session long-session.jsonl --plot docs/long-session.svg
"""

import json
import random
import sys
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

from lcc.plugin import estimate_tokens

MODEL = "claude-opus-4-6"
TOKENS_FOR_AN_ESTIMATED_ONE = 1.2
CALL_TOKENS = 105
CACHE_SECONDS = 3600
NOUNS = [
    "order",
    "parcel",
    "zone",
    "tariff",
    "invoice",
    "route",
    "depot",
    "carrier",
    "label",
    "refund",
    "batch",
    "quote",
]
VERBS = ["load", "price", "check", "merge", "split", "render", "store", "match", "close", "count"]


class Log:
    """A session as the client logs it. It summarises when a request would not fit `window`."""

    def __init__(self, window=167_000, system_prompt=25_000, model=MODEL):
        self.records = []
        self.window = window
        self.system_prompt = system_prompt
        self.model = model
        self.size = system_prompt
        self.cached = 0
        self.time = datetime(2026, 3, 2, 9, tzinfo=UTC)

    def _add(self, kind, **fields):
        record = {
            "type": kind,
            "uuid": str(uuid.UUID(int=len(self.records) + 1)),
            "parentUuid": self.records[-1]["uuid"] if self.records else None,
            "sessionId": str(uuid.UUID(int=0)),
            "timestamp": self.time.isoformat(),
        }
        self.records.append(record | fields)

    def _grow(self, text):
        tokens = round(TOKENS_FOR_AN_ESTIMATED_ONE * estimate_tokens(text))
        self.size += tokens
        return tokens

    def wait(self, seconds):
        self.time += timedelta(seconds=seconds)
        if seconds >= CACHE_SECONDS:
            self.cached = 0

    def prompt(self, text, **fields):
        self._add("user", message={"role": "user", "content": text}, **fields)
        self._grow(text)

    def summarise(self, trigger="auto", text="The work so far went well.\n" * 1000):
        self.wait(100)
        metadata = {"trigger": trigger, "preTokens": self.size, "durationMs": 100_000}
        self._add("system", subtype="compact_boundary", parentUuid=None, compactMetadata=metadata)
        self.size = self.system_prompt
        self.cached = min(self.cached, self.system_prompt)
        self.prompt(f"Summary at {self.time}:\n{text}", isCompactSummary=True)

    def _respond(self, block, text):
        if self.size >= self.window:
            self.summarise()
        self.wait(15)
        written = self.size - self.cached
        usage = {
            "input_tokens": 0,
            "cache_read_input_tokens": self.cached,
            "cache_creation_input_tokens": written,
            "cache_creation": {"ephemeral_1h_input_tokens": written},
        }
        self.cached = self.size
        usage["output_tokens"] = self._grow(text)
        message = {"id": f"msg_{len(self.records)}", "role": "assistant", "model": self.model}
        self._add("assistant", message=message | {"content": [block], "usage": usage})

    def answer(self, text):
        self._respond({"type": "text", "text": text}, text)

    def call(self, tool, output, **arguments):
        call_id = f"toolu_{len(self.records)}"
        use = {"type": "tool_use", "id": call_id, "name": tool, "input": arguments}
        self._respond(use, "\n".join(arguments.values()))
        result = {"type": "tool_result", "tool_use_id": call_id, "content": output}
        self._add("user", message={"role": "user", "content": [result]})
        self._grow(output)
        self.size += CALL_TOKENS

    def write(self, path):
        lines = [json.dumps(record) + "\n" for record in self.records]
        Path(path).write_text("".join(lines), "utf-8")
        return path


def name(chance):
    return f"{chance.choice(VERBS)}_{chance.choice(NOUNS)}_{chance.randrange(1000)}"


def function(chance):
    noun = chance.choice(NOUNS)
    return (
        f"def {name(chance)}({noun}):\n"
        f"    found = {name(chance)}({noun}, limit={chance.randrange(500)})\n"
        f"    return {name(chance)}(found)\n"
    )


def work_on_a_task(log, chance):
    """Read some files, and then edit them and run the tests in turn."""
    log.prompt(f"The {chance.choice(NOUNS)} totals are off after {name(chance)}. Find out why.")
    files = {}
    for _ in range(chance.randint(3, 7)):
        path = f"/srv/shop/{name(chance)}.py"
        files[path] = [function(chance) for _ in range(chance.randint(15, 110))]
        log.call("Read", "\n".join(files[path]), file_path=path)
    for _ in range(chance.randint(6, 14)):
        path = chance.choice(list(files))
        old, new = chance.choice(files[path]), function(chance)
        log.call("Edit", "The file is updated.", file_path=path, old_string=old, new_string=new)
        tests = [f"test_{name(chance)} PASSED" for _ in range(chance.randint(5, 150))]
        log.call("Bash", "\n".join(tests), command=f"pytest -v -k {chance.choice(NOUNS)}")
    log.answer(f"The cause was in {name(chance)}. I have changed it, and the tests pass.")
    log.wait(chance.randint(60, 400))


def long_session():
    log = Log()
    chance = random.Random(1)
    for _ in range(16):
        work_on_a_task(log, chance)
    return log


if __name__ == "__main__":
    long_session().write(sys.argv[1])
