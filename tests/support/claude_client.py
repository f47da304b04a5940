"""The real Claude Code, in an empty environment, against a scripted Messages API."""

import hashlib
import json
import queue
import re
import subprocess
import threading
import uuid
from collections import deque

from loopback import Reply, event_stream

UNBOUND = "unbound"


def say(text):
    return {"type": "text", "text": text}


def think(text="Weighing the next step."):
    return {"type": "thinking", "thinking": text}


def use(name, /, **arguments):
    return {
        "type": "tool_use",
        "id": f"toolu_{uuid.uuid4().hex[:20]}",
        "name": name,
        "input": arguments,
    }


def blocks(body, kind):
    lists = (m["content"] for m in body["messages"] if isinstance(m["content"], list))
    return [block for content in lists for block in content if block["type"] == kind]


def result_text(block):
    content = block.get("content", "")
    return content if isinstance(content, str) else "\n".join(b.get("text", "") for b in content)


def own_output(block):
    """A result's text, without the reminders that the client may have appended."""
    return result_text(block).partition("<system-reminder>")[0].strip()


def content_of(message):
    content = message["content"]
    return [say(content)] if isinstance(content, str) else content


def texts(body):
    found = []
    for message in body["messages"]:
        found += [block["text"] for block in content_of(message) if block["type"] == "text"]
    return found


def results(body):
    return [result_text(block) for block in blocks(body, "tool_result")]


def size_of(body):
    """Stands in for the API's count of a request's tokens."""
    return len(json.dumps([body.get(key) for key in ("system", "tools", "messages")])) // 3


def _fingerprint(messages):
    """Stands in for a thinking signature: it binds the calls and results before the block."""
    body = {"messages": messages}
    traffic = [b["input"] for b in blocks(body, "tool_use")] + [
        text[:200] for text in results(body)
    ]
    return hashlib.sha256(json.dumps(traffic, sort_keys=True).encode()).hexdigest()


def binds_thinking(model):
    major, minor = re.match(r"claude-[a-z]+-(\d+)(?:-(\d)\b)?", model).groups("0")
    return (int(major), int(minor)) >= (5, 1)


def _signature(body):
    return _fingerprint(body["messages"]) if binds_thinking(body["model"]) else UNBOUND


def _turn_under_way(turns):
    """The assistant's messages since the last prompt, if the request ends with results."""
    responses = []
    for message in reversed(turns):
        if message["role"] == "assistant":
            responses.insert(0, message)
        elif not blocks({"messages": [message]}, "tool_result"):
            break
    return responses


def _fault(body):
    """What the real API would refuse."""
    turns = [m for m in body["messages"] if m["role"] != "system"]
    if body.get("thinking", {}).get("type") == "enabled":
        for opening in _turn_under_way(turns)[:1]:
            if opening["content"][0]["type"] != "thinking":
                return "Expected `thinking` or `redacted_thinking` at the start of the final turn"
    pending = set()
    for n, message in enumerate(turns):
        one = {"messages": [message]}
        answered = [block["tool_use_id"] for block in blocks(one, "tool_result")]
        if sorted(answered) != sorted(pending):
            return "tool_use ids were found without tool_result blocks immediately after"
        pending = {block["id"] for block in blocks(one, "tool_use")}
        for block in blocks(one, "thinking"):
            if block["signature"] not in (UNBOUND, _fingerprint(turns[:n])):
                return "Invalid `signature` in `thinking` block"
    return None


class MessagesApi:
    """Plays `script`, one step a request. A step is a list of blocks or a function of the body."""

    def __init__(self):
        self.script = deque()
        self.input_tokens = 1000
        """What each response reports. With `None`, that is the size of its request."""
        self.longest_prompt = None
        self.too_long = []
        self.turns, self.summaries, self.refusals = [], [], []

    def __call__(self, request):
        if "count_tokens" in request.path:
            return Reply({"input_tokens": 100})
        if not request.path.startswith("/v1/messages"):
            return Reply(status=404)
        body = request.body
        if fault := _fault(body):
            self.refusals.append(fault)
            error = {"type": "invalid_request_error", "message": fault}
            return Reply({"type": "error", "error": error}, status=400)
        if self.longest_prompt and size_of(body) > self.longest_prompt:
            self.too_long.append(body)
            message = f"prompt is too long: {size_of(body)} tokens > {self.longest_prompt} maximum"
            error = {"type": "invalid_request_error", "message": message}
            return Reply({"type": "error", "error": error}, status=400)
        if "TEXT ONLY" in (tail := json.dumps(body["messages"][-2:])) and "</summary>" in tail:
            self.summaries.append(body)
            self.input_tokens = self.input_tokens and 1000
            return self._stream(body, [say("<summary>The agent read some logs.</summary>")])
        if not body.get("tools"):
            return self._stream(body, [say("A title")])
        self.turns.append(body)
        step = self.script.popleft() if self.script else [say("Done.")]
        return self._stream(body, step(body) if callable(step) else step)

    def _stream(self, body, content):
        usage = {"input_tokens": self.input_tokens or size_of(body), "output_tokens": 1}
        message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant"}
        message |= {"model": body["model"], "content": [], "usage": usage}
        events = [{"type": "message_start", "message": message}]
        for index, block in enumerate(content):
            if block["type"] == "text":
                start, deltas = say(""), [{"type": "text_delta", "text": block["text"]}]
            elif block["type"] == "thinking":
                signature = _signature(body)
                start = think("")
                deltas = [
                    {"type": "thinking_delta", "thinking": block["thinking"]},
                    {"type": "signature_delta", "signature": signature},
                ]
            else:
                start = {**block, "input": {}}
                deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
            events.append({"type": "content_block_start", "index": index, "content_block": start})
            events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
            events.append({"type": "content_block_stop", "index": index})
        stop = "tool_use" if content[-1]["type"] == "tool_use" else "end_turn"
        events.append(
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 5}}
        )
        return event_stream([*events, {"type": "message_stop"}])


HEADLESS = [
    *("-p", "--output-format", "stream-json", "--verbose", "--permission-mode", "manual"),
    *("--allowedTools", "Bash,Read,Write,Edit,Agent"),
]


class Claude:
    def __init__(self, root, path, url, api):
        self.api = api
        self.work, self.config = root / "project", root / "home" / ".claude"
        for folder in (self.work, self.config, root / "tmp"):
            folder.mkdir(parents=True, exist_ok=True)
        self.env = {
            "PATH": path,
            "HOME": str(root / "home"),
            "CLAUDE_CONFIG_DIR": str(self.config),
            "TMPDIR": str(root / "tmp"),
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_ERROR_REPORTING": "1",
        }
        self.session = None

    def run(self, *command, stdin=""):
        done = subprocess.run(
            command,
            input=stdin,
            env=self.env,
            cwd=self.work,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
        return done

    def _session_arguments(self):
        if self.session:
            return ["--resume", self.session]
        self.session = str(uuid.uuid4())
        return ["--session-id", self.session]

    def prompt(self, text, *steps, options=()):
        """One process, one prompt. Returns its events."""
        self.api.script.extend(steps)
        done = self.run("claude", *HEADLESS, *self._session_arguments(), *options, stdin=text)
        return [json.loads(line) for line in done.stdout.split("\n") if line]

    def live(self, *options):
        command = ["claude", *HEADLESS, "--input-format", "stream-json", *self._session_arguments()]
        return LiveSession(self, [*command, *options])

    def with_plugin(self, module):
        """Write a plugin with this JavaScript, and return the options that load it."""
        folder = self.work.parent / "plugin"
        files = {
            ".claude-plugin/plugin.json": '{"name": "aid", "version": "1.0.0"}',
            "hooks/hooks.json": '{"modules": ["./aid.mjs"]}',
            "hooks/aid.mjs": module,
        }
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        return "--plugin-dir", str(folder)

    @property
    def file(self):
        return next(self.config.glob(f"projects/*/{self.session}.jsonl"))


class LiveSession:
    """Several turns in one process."""

    def __init__(self, claude, command):
        self.api = claude.api
        self.events = []
        self._incoming = queue.Queue()
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=claude.env,
            cwd=claude.work,
            text=True,
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        for line in self._process.stdout:
            self._incoming.put(json.loads(line))

    def type(self, content):
        message = {"type": "user", "message": {"role": "user", "content": content}}
        self._process.stdin.write(json.dumps(message) + "\n")
        self._process.stdin.flush()

    def wait_for(self, kind):
        while True:
            self.events.append(event := self._incoming.get(timeout=60))
            if kind in (event["type"], event.get("subtype")):
                return event

    def prompt(self, content, *steps):
        self.api.script.extend(steps)
        self.type(content)
        return self.wait_for("result")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.stdin.close()
        try:
            self._process.wait(20)
        finally:
            self._process.kill()
            self._reader.join()
            self._process.stdout.close()


def reporting(claude, tokens, step):
    """A scripted step, with which the API reports a context of so many tokens."""

    def respond(_body):
        claude.api.input_tokens = tokens
        return step

    return respond


def calls_and_results(body, other):
    """A request's calls and results in order, with what `other` lists for each other block."""
    found = []
    for message in body["messages"]:
        for block in content_of(message):
            if block["type"] == "tool_use":
                found.append((block["id"], block["input"]))
            elif block["type"] == "tool_result":
                found.append((block["tool_use_id"], own_output(block)))
            else:
                found += other(message["role"], block)
    return found
