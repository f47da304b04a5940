"""The real Codex CLI, in an empty environment, against a scripted Responses API."""

import json
import shutil
import subprocess
import uuid
from collections import deque
from contextlib import contextmanager
from pathlib import Path

import sessions
from loopback import Reply, event_stream

CONFIG = """\
model_provider = "mock"
check_for_update_on_startup = false
[analytics]
enabled = false
[feedback]
enabled = false
[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "MOCK_KEY"
request_max_retries = 0
stream_max_retries = 0
"""
HEADLESS = ["exec", "--json", "--skip-git-repo-check", "-s", "danger-full-access"]
NOTE_START = "<external_lcc>[lcc stashed "
CLIENT = {"name": "tests", "version": "1"}


def say(text):
    return {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": text}],
    }


def reason():
    return {"type": "reasoning", "summary": [], "encrypted_content": uuid.uuid4().hex}


def call(name, namespace=None, **arguments):
    item = {"type": "function_call", "name": name, "call_id": f"call_{uuid.uuid4().hex[:20]}"}
    return (
        item
        | {"arguments": json.dumps(arguments)}
        | ({"namespace": namespace} if namespace else {})
    )


def script(source):
    return {
        "type": "custom_tool_call",
        "name": "exec",
        "call_id": f"call_{uuid.uuid4().hex[:20]}",
        "input": source,
    }


def results(body):
    outputs = (i["output"] for i in body["input"] if i.get("type", "").endswith("call_output"))
    return [o if isinstance(o, str) else "\n".join(p.get("text", "") for p in o) for o in outputs]


def is_note(item):
    return item.get("role") == "user" and item["content"][0].get("text", "").startswith(NOTE_START)


def notes(body):
    return [item["content"][0]["text"] for item in body["input"] if is_note(item)]


class ResponsesApi:
    """Plays `script`, one step a request. A step is a list of items or a function of the body."""

    def __init__(self):
        self.script = deque()
        self.input_tokens = 1000
        self.turns, self.summaries, self.refusals = [], [], []
        self.subagent_turns = []

    def __call__(self, request):
        if not request.path.endswith("/responses"):
            return Reply(status=404)
        body = request.body
        calls, outputs = (
            sorted(i["call_id"] for i in body["input"] if i.get("type", "").endswith(suffix))
            for suffix in ("_call", "_call_output")
        )
        if calls != outputs:
            self.refusals.append("No tool output found for function call")
            return Reply({"error": {"message": self.refusals[-1]}}, status=400)
        metadata = json.loads(request.headers.get("x-codex-turn-metadata", "{}"))
        if metadata.get("request_kind") == "compaction":
            self.summaries.append(body)
            self.input_tokens = 1000
            items = [say("The agent read some logs.")]
            if body["input"][-1]["type"] == "compaction_trigger":  # the server is to summarise
                items = [{"type": "compaction", "encrypted_content": uuid.uuid4().hex}]
        elif "x-openai-subagent" in request.headers:
            self.subagent_turns.append(body)
            items = [say("At your service.")]
        else:
            self.turns.append(body)
            step = self.script.popleft() if self.script else [say("Done.")]
            items = step(body) if callable(step) else step
        response = {"id": f"resp_{uuid.uuid4().hex}"}
        usage = {
            "input_tokens": self.input_tokens,
            "output_tokens": 5,
            "total_tokens": self.input_tokens + 5,
        }
        return event_stream(
            [
                {"type": "response.created", "response": response},
                *({"type": "response.output_item.done", "item": item} for item in items),
                {"type": "response.completed", "response": response | {"usage": usage}},
            ]
        )


class AppServer:
    """The server behind the interactive client, which has the commands that `exec` lacks."""

    def __init__(self, process):
        self.process, self.asked = process, 0
        self.ask("initialize", clientInfo=CLIENT, capabilities={"experimentalApi": True})

    def ask(self, method, **params):
        self.asked += 1
        print(
            json.dumps({"id": self.asked, "method": method, "params": params}),
            file=self.process.stdin,
            flush=True,
        )
        reply = self.wait_for(id=self.asked)
        assert "error" not in reply, reply
        return reply["result"]

    @property
    def pid(self):
        """That of the program itself, which npm's launcher starts."""
        children = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children")
        return int(children.read_text())

    def wait_for(self, **fields):
        for line in self.process.stdout:
            message = json.loads(line)
            if fields.items() <= message.items():
                return message
        raise AssertionError(f"the server ended before it sent {fields}")


class Codex:
    def __init__(self, root, path, url, api):
        self.api = api
        self.work, self.home = root / "project", root / "home" / ".codex"
        for folder in (self.work, self.home, root / "tmp"):
            folder.mkdir(parents=True, exist_ok=True)
        (self.home / "config.toml").write_text(CONFIG.format(url=url))
        self.env = {
            "PATH": path,
            "HOME": str(root / "home"),
            "CODEX_HOME": str(self.home),
            "TMPDIR": str(root / "tmp"),
            "MOCK_KEY": "dummy",
        }
        self.thread = None

    def run(self, *command, code=0):
        done = subprocess.run(
            command,
            input="",
            env=self.env,
            cwd=self.work,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == code, done.stdout[-2000:] + done.stderr[-2000:]
        return done

    def prompt(self, text, *steps, verb="resume"):
        self.api.script.extend(steps)
        done = self.run("codex", *HEADLESS, *([verb, self.thread] if self.thread else []), text)
        self.thread = json.loads(done.stdout.split("\n")[0])["thread_id"]

    @contextmanager
    def server(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(
            ["codex", "app-server"], env=self.env, cwd=self.work, text=True, **pipes
        ) as process:
            yield AppServer(process)

    def summarise(self):
        """What `/compact` does."""
        with self.server() as server:
            server.ask("thread/resume", threadId=self.thread)
            server.ask("thread/compact/start", threadId=self.thread)
            server.wait_for(method="turn/completed")

    @contextmanager
    def undone(self):
        """Put Codex's home and the current thread back afterwards."""
        saved, thread = self.home.with_name("saved"), self.thread
        shutil.copytree(self.home, saved, symlinks=True)
        yield
        shutil.rmtree(self.home)
        saved.rename(self.home)
        self.thread = thread

    def start_from(self, records):
        """Replace the rollout, and delete the indexes that Codex made of the old one."""
        sessions.write(records, self.file)
        for index in self.home.glob("*.sqlite*"):
            index.unlink()

    @property
    def file(self):
        return next(self.home.glob(f"sessions/**/rollout-*{self.thread}.jsonl"))
