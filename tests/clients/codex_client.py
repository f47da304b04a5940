"""The real Codex CLI, in an empty environment, against a scripted Responses API."""

import json
import subprocess
import uuid
from collections import deque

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


class ResponsesApi:
    """Plays `script`, one step a request. A step is a list of items or a function of the body."""

    def __init__(self):
        self.script = deque()
        self.input_tokens = 1000
        self.turns, self.summaries, self.refusals = [], [], []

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

    def run(self, *command):
        done = subprocess.run(
            command,
            input="",
            env=self.env,
            cwd=self.work,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
        return done

    def prompt(self, text, *steps, verb="resume"):
        self.api.script.extend(steps)
        done = self.run("codex", *HEADLESS, *([verb, self.thread] if self.thread else []), text)
        self.thread = json.loads(done.stdout.split("\n")[0])["thread_id"]

    @property
    def file(self):
        return next(self.home.glob(f"sessions/**/rollout-*{self.thread}.jsonl"))
