"""After `lcc setup codex`, the real Codex's own summary loses nothing that the agent looks for."""

import json
import re

import pytest

import codex_client as x
import sessions as s
from codex_files import compress

pytestmark = pytest.mark.clients

NOTE = "This is from lcc."


def approve_hook(codex):
    """What the user does with `/hooks`."""
    with codex.server() as server:
        [hook] = server.ask("hooks/list", cwds=[str(codex.work)])["data"][0]["hooks"]
        assert hook["trustStatus"] == "untrusted"
        state = {hook["key"]: {"trusted_hash": hook["currentHash"]}}
        edit = {"keyPath": "hooks.state", "value": state, "mergeStrategy": "upsert"}
        server.ask("config/batchWrite", edits=[edit])


def patch(*lines):
    text = "\n".join(["*** Begin Patch", *lines, "*** End Patch"])
    return x.script(f"text(await tools.apply_patch({json.dumps(text)}))")


def fill_context(codex):
    """A step after which Codex summarises, in the middle of its turn."""

    def step(body):
        codex.api.input_tokens = 255_000
        return [x.call("exec_command", cmd="true")]

    return step


def recall_hit(body):
    blob = re.search(r"([0-9a-f]{12}):\d+: rows_42 ", x.results(body)[-1])[1]
    return [x.call("recall", "mcp__lcc", id=blob)]


LOOK_UP = [x.call("search", "mcp__lcc", query="rows_42 wrote")], recall_hit


def lcc_notes(body):
    texts = [
        item["content"][0].get("text", "")
        for item in body["input"]
        if "role" in item and "content" in item
    ]
    return [text for text in texts if NOTE in text]


@pytest.mark.parametrize("form", ["local", "remote"])
def test_the_agent_is_told_of_search_and_finds_what_was_summarised(codex, program, form):
    config = codex.home / "config.toml"
    if form == "remote":
        config.write_text(config.read_text() + 'capabilities = { remote_compaction = "v2" }\n')
        (codex.home / "hooks.json").write_text('{"hooks": {"Stop": [{"hooks": []}]}}')
    before = config.read_text()
    assert "/hooks" in codex.run(program, "setup", "codex").stderr
    approve_hook(codex)
    assert "approved, in" in codex.run(program, "doctor").stdout

    (codex.work / "rows").write_text(s.log("rows", 250))
    work = [x.call("exec_command", cmd="cat rows"), patch("*** Add File: new.py", "+x = 1")]
    failing = [patch("*** Update File: absent.py", "@@", "-a", "+b")]
    codex.prompt("Look at the rows.", work, failing, fill_context(codex), *LOOK_UP)
    first, *_, summarised, _, last = codex.api.turns
    assert "Get back the exact text" in json.dumps(first) and not lcc_notes(first)
    assert "compact_transcript" not in json.dumps(first)
    assert "rows_42" not in json.dumps(summarised)
    kinds = [item["type"] for item in summarised["input"]]
    assert ("compaction" in kinds) == (form == "remote")
    [note] = lcc_notes(summarised)
    assert note.endswith('\n- "new.py"')
    assert s.log("rows", 250) in x.results(last)[-1]

    parent = codex.file
    codex.prompt("Try another way.", verb="fork")
    assert lcc_notes(codex.api.turns[-1]) == [note]
    compress(parent)
    codex.prompt("What were the rows?", fill_context(codex), *LOOK_UP)
    assert len(codex.api.summaries) == 2
    assert lcc_notes(codex.api.turns[-1]) == [note]
    assert s.log("rows", 250) in x.results(codex.api.turns[-1])[-1]

    codex.run(program, "setup", "codex", "--remove")
    assert config.read_text().startswith(before)
    assert "lcc" not in config.read_text() and "hooks" not in config.read_text()


def test_codex_works_on_when_lcc_is_gone(codex, program):
    codex.run(program, "setup", "codex")
    config = codex.home / "config.toml"
    config.write_text(config.read_text().replace(program, str(codex.work / "uninstalled")))
    approve_hook(codex)
    codex.prompt("Go.", fill_context(codex), [x.call("exec_command", cmd="echo $((6 * 7))th")])
    assert len(codex.api.summaries) == 1 and not lcc_notes(codex.api.turns[-1])
    assert "42th" in x.results(codex.api.turns[-1])[-1]
