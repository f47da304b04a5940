"""The real pi and OpenCode, in an empty environment, against a scripted Messages API."""

import json
import os
import re
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import sessions as s
from claude_client import MessagesApi, content_of, results, say, size_of, texts, think, use

MODEL = "claude-sonnet-5-5"
"""Its thinking is bound to the history, which the scripted API checks."""
LCC = str(Path(sys.executable).with_name("lcc"))
_ONLINE_FEATURES = (
    *("AUTOUPDATE", "MODELS_FETCH", "CLAUDE_CODE"),
    *("DEFAULT_PLUGINS", "LSP_DOWNLOAD", "FREE_MODELS"),
)


class AgentApi(MessagesApi):
    """Counts each request's real size, and knows the summary requests of these clients."""

    def __init__(self):
        super().__init__()
        self.input_tokens = None

    def __call__(self, request):
        body = request.body
        if body.get("tools") and "<template>" not in json.dumps(body["messages"][-1]):
            return super().__call__(request)
        self.summaries.append(body)
        return self._stream(body, [say("## Objective\nThe agent read some logs.")])


class Agent:
    name = ""
    window = 64_000
    most_output = 4000

    def __init__(self, root, url, api, programs):
        self.api = api
        self.home, self.work = root / "home", root / "project"
        self.work.mkdir()
        path = os.pathsep.join([str(programs), "/usr/bin", "/bin"])
        self.env = {"PATH": path, "HOME": str(self.home), "PWD": str(self.work)}

    def run(self, *words, code=0):
        done = subprocess.run(
            words,
            env=self.env,
            cwd=self.work,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == code, done.stdout[-2000:] + done.stderr[-2000:]
        return done

    def lcc(self, *words, code=0):
        return self.run(LCC, *map(str, words), code=code)

    def run_example(self, number):
        """Runs the lines of a shell example in this client's page of the manual."""
        page = (s.ROOT / "docs" / f"{self.name}.md").read_text("utf-8")
        said = ""
        for line in re.findall(r"```sh\n(.*?)```", page, re.DOTALL)[number].splitlines():
            program, *words = shlex.split(line, comments=True)
            assert program == "lcc"
            done = self.lcc(*words)
            said += done.stdout + done.stderr
        return said

    def step(self, number, lines=300):
        """A response that prints a log of about 13 tokens a line."""
        (self.work / f"{number}.log").write_text(s.log(f"step{number}", lines))
        remark = [say(f"Now for log {number}.")] if number % 3 == 0 else []
        opening = [think()] if number % 2 == 0 else []
        return [*opening, *remark, self.shell(f"sort -s -k9 {number}.log")]

    def count_passes(self):
        with closing(sqlite3.connect(self.home / ".local/share/lcc/ledger.db")) as ledger:
            query = "SELECT count(*) FROM passes WHERE outcome = 'COMPACTED'"
            return ledger.execute(query).fetchone()[0]

    def replace_lcc(self, script):
        """Makes the adapter run this shell script, or with `None`, a file that is missing."""
        stand_in = self.home / "stand-in"
        if script:
            stand_in.write_text(f"#!/bin/sh\n{script}\n")
            stand_in.chmod(0o700)
        self.adapter.write_text(self.adapter.read_text().replace(LCC, str(stand_in)))


class Pi(Agent):
    name = "pi"

    def __init__(self, root, url, api):
        super().__init__(root, url, api, Path(os.environ["LCC_TEST_AGENTS"], ".bin"))
        self.env["PI_OFFLINE"] = "1"
        self.folder = self.home / ".pi" / "agent"
        self.folder.mkdir(parents=True)
        self.adapter = self.folder / "extensions" / "lcc.js"
        model = {"id": MODEL, "contextWindow": self.window, "maxTokens": self.most_output}
        model |= {"reasoning": True, "input": ["text", "image"]}
        provider = {"baseUrl": url, "api": "anthropic-messages", "apiKey": "dummy"}
        provider |= {"compat": {"forceAdaptiveThinking": True}, "models": [model]}
        (self.folder / "models.json").write_text(json.dumps({"providers": {"mock": provider}}))
        settings = {"cacheWarming": "off", "retry": {"enabled": False}}
        settings |= {"defaultProvider": "mock", "defaultModel": MODEL}
        settings |= {"compaction": {"keepRecentTokens": 4000, "reserveTokens": 8192}}
        (self.folder / "settings.json").write_text(json.dumps(settings))

    def shell(self, command):
        return use("bash", command=command)

    def read(self, path):
        return use("read", path=path)

    def write(self, path, content):
        return use("write", path=path, content=content)

    def ask(self, prompt, *flags):
        """Runs a turn of the folder's one session."""
        return self.run("pi", "--continue", *flags, "-p", prompt)

    @property
    def reference(self):
        (path,) = (self.folder / "sessions").rglob("*.jsonl")
        return path


class OpenCode1(Agent):
    name = "opencode"
    window = 80_000
    package = "opencode-linux-*"
    flags = ()
    import_words = ("import",)
    path_key = "filePath"

    def __init__(self, root, url, api):
        (programs,) = Path(os.environ["LCC_TEST_AGENTS"]).glob(f"{self.package}/bin")
        super().__init__(root, url, api, programs)
        for feature in _ONLINE_FEATURES:
            self.env[f"OPENCODE_DISABLE_{feature}"] = "1"
        self.session = None
        folder = self.home / ".config" / "opencode"
        self.adapter = folder / "plugins" / "lcc.js"
        # With these two, OpenCode 1 does not try to install its plugin package.
        (folder / "node_modules").mkdir(parents=True)
        lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        (folder / "package-lock.json").write_text(json.dumps(lock))
        model = {"reasoning": True, "limit": {"context": self.window, "output": self.most_output}}
        model |= {
            "attachment": True,
            "modalities": {"input": ["text", "image"], "output": ["text"]},
        }
        provider = {"npm": "@ai-sdk/anthropic", "models": {MODEL: model}}
        provider["options"] = {"baseURL": f"{url}/v1", "apiKey": "dummy"}
        config = {"model": f"mock/{MODEL}", "provider": {"mock": provider}}
        config |= {"autoupdate": False, "share": "disabled", "snapshot": False}
        (folder / "opencode.json").write_text(json.dumps(config | {"enabled_providers": ["mock"]}))

    def shell(self, command):
        return use("bash", command=command, description="Runs it")

    def read(self, path):
        return use("read", **{self.path_key: path})

    def write(self, path, content):
        return use("write", content=content, **{self.path_key: path})

    def ask(self, prompt, *flags):
        """Runs a turn of one session."""
        which = ("--session", self.session) if self.session else ("--title", "A test")
        done = self.run("opencode", "run", *self.flags, "--format", "json", *which, prompt, *flags)
        self.session = json.loads(done.stdout.splitlines()[-1])["sessionID"]
        return done

    @property
    def reference(self):
        return f"opencode:{self.session}"


class OpenCode2(OpenCode1):
    window = 100_000
    package = "@opencode/cli-linux-*"
    flags = ("--standalone", "--auto")
    import_words = ("session", "import", "--standalone")
    path_key = "path"

    def shell(self, command):
        return use("shell", command=command)


def sent(body):
    """A request's blocks in order, without the marks of the prompt cache."""
    found = []
    for message in body["messages"]:
        for block in content_of(message):
            found.append(
                (message["role"], {k: v for k, v in block.items() if k != "cache_control"})
            )
    return found


def extends(body, earlier):
    return sent(body)[: len(sent(earlier))] == sent(earlier)


def changes_of_prefix(bodies):
    return sum(not extends(body, earlier) for earlier, body in pairwise(bodies))


def first_note(body):
    return next(text for text in texts(body) if text.startswith("[lcc stashed"))


def notes_with_roles(body):
    return [role for role, block in sent(body) if block.get("text", "").startswith("[lcc stashed")]


def work_through_five_windows(agent):
    """Has the agent read five windows of logs in two turns, and checks all that it sent."""
    api = agent.api
    api.longest_prompt = agent.window
    count = 5 * agent.window // (len(s.log("step0", 300)) // 3) + 1
    api.script += [*map(agent.step, range(count // 2)), [say("Half of it is read.")]]
    agent.ask("Read the first logs.")
    api.script += map(agent.step, range(count // 2, count))
    api.script.append([use("search", query="step1_299 wrote")])
    api.script.append(
        lambda body: [use("recall", id=re.search(r"(\w{12}):\d", results(body)[-1])[1])]
    )
    api.script.append([say("All is read.")])
    done = agent.ask("Read the other logs.")

    assert "All is read." in done.stdout
    assert (api.summaries, api.too_long, list(api.script)) == ([], [], [])
    assert max(map(size_of, api.turns)) + agent.most_output <= agent.window
    last = api.turns[-1]
    remarks = [f"Now for log {number}." for number in range(0, count, 3)]
    for text in ("Read the first logs.", "Half of it is read.", "Read the other logs.", *remarks):
        assert any(text in each for each in texts(last)), text
    assert set(notes_with_roles(last)) == {"user"}
    assert s.log("step1", 300).strip() in results(last)[-1]
    assert "step1_299 " not in json.dumps(api.turns[-3])

    assert changes_of_prefix(api.turns) == agent.count_passes() >= 5

    passes = agent.count_passes()
    agent.ask("Go on.")
    if agent.count_passes() > passes:  # one was due at the end of the turn
        agent.ask("Go on again.")
    assert extends(api.turns[-1], api.turns[-2])
    assert api.turns[-1]["tools"] == last["tools"]
