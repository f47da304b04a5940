"""What `lcc setup` has installed follows an upgrade of lcc, or the user is told what to run."""

import json
import re
import shutil
import tomllib
from pathlib import Path

import pytest

import conversations as c
import sessions as s
import stored
from lcc._mcp import server
from lcc_transcripts.claude.plugin_files import SHIPPED_FOLDER

# Claude Code


@pytest.fixture
def plugin_copy(stash):
    """The copy that setup leaves, from a version that differs in its module alone."""
    folder = stash.parent / "claude-marketplace" / "lcc"
    shutil.copytree(SHIPPED_FOLDER, folder)
    (folder / "hooks/lcc.mjs").write_bytes(b"// of an earlier version")
    return folder


@pytest.mark.parametrize("names_its_folder", [True, False])
def test_the_start_of_a_session_renews_the_plugin(hook, plugin_copy, names_its_folder):
    reply = hook("tools", root=str(plugin_copy)) if names_its_folder else hook("tools")
    assert len(reply["tools"]) == 2 and "notice" not in reply
    module = plugin_copy / "hooks/lcc.mjs"
    assert module.read_bytes() == (SHIPPED_FOLDER / "hooks/lcc.mjs").read_bytes()
    written = module.stat()
    hook("tools", root=str(plugin_copy))
    assert module.stat().st_ino == written.st_ino


def test_a_plugin_that_setup_did_not_write_is_left_and_the_user_is_told(hook, plugin_copy, home):
    elsewhere = plugin_copy.rename(home / "cache")
    reply = hook("tools", root=str(elsewhere))
    assert len(reply["tools"]) == 2 and "`lcc setup claude`" in reply["notice"]
    assert (elsewhere / "hooks/lcc.mjs").read_bytes() == b"// of an earlier version"
    assert not plugin_copy.exists()
    assert "notice" not in hook("tools", root=str(SHIPPED_FOLDER))


def test_the_released_plugin_gets_a_pass_and_one_message(hook):
    messages = s.talk().messages
    reply = hook("compact", s.hook_event(messages, turnEnd=False))
    assert s.ids_in(reply["rows"]) and reply["toast"].count("restart Claude Code") == 1
    assert "restart" not in hook("compact", s.hook_event(messages, session="other"))["toast"]


def test_the_released_plugin_is_not_asked_for_a_partial_summary(hook, cli):
    event = s.hook_event(s.talk().messages, {"provider": "unknown"}, turnEnd=False)
    reply = hook("compact", event)
    assert list(reply) == ["toast"] and "Your prompts stay" not in reply["toast"]
    assert "0 blobs" not in cli("doctor").stdout


# pi and OpenCode


@pytest.fixture(params=[stored.StoredPi, stored.StoredOpenCode1])
def client(request, monkeypatch):
    monkeypatch.setenv("PATH", "")
    return request.param


@pytest.fixture
def send(cli, client):
    event = json.dumps(client(c.conversation(c.work(2))).event(1_000_000))
    return lambda name: cli("hook", name, "--client", client.name, stdin=event)


@pytest.fixture
def adapter(cli, client, send, home):
    cli("setup", client.name, "--config", "timeout=90")
    return home / client.adapter


def as_of_another_version(text):
    return re.sub(r'"edition": "\w+"', '"edition": "earlier"', text) + "// earlier"


@pytest.mark.parametrize("event", ["marks", "pass"])
def test_a_session_renews_the_adapter_and_keeps_its_option(send, adapter, event):
    current = adapter.read_bytes()
    adapter.write_bytes(as_of_another_version(current.decode()).encode())
    send(event)
    assert adapter.read_bytes() == current


def test_an_adapter_with_the_line_ends_of_windows_is_still_lccs(cli, adapter):
    adapter.write_bytes(adapter.read_bytes().replace(b"\n", b"\r\n"))
    assert "installed, and runs" in cli("doctor").stdout


def test_an_adapter_is_renewed_even_if_its_event_is_refused(cli, client, adapter):
    current = adapter.read_bytes()
    adapter.write_bytes(as_of_another_version(current.decode()).encode())
    cli("hook", "marks", "--client", client.name, stdin='{"session": 7}', code=2)
    assert adapter.read_bytes() == current


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text + "// an edit",
        lambda text: as_of_another_version(text).replace('"command": "', '"command": "/other'),
        lambda text: "// mine\n" + as_of_another_version(text),
    ],
    ids=["edited", "of another lcc", "the user's own"],
)
def test_no_other_adapter_is_touched(send, adapter, change):
    changed = change(adapter.read_bytes().decode()).encode()
    adapter.write_bytes(changed)
    send("marks")
    assert adapter.read_bytes() == changed


# Codex

RELEASED_ENTRY = """\
model = "mine"  # stays

[mcp_servers.lcc]
command = {command}
required = true
omit_tools_from = ["deferred"]
args = ["mcp"]
env_vars = ["LCC_STASH", "CODEX_HOME"]
"""


@pytest.fixture
def start_server(cli, monkeypatch):
    monkeypatch.setattr(server, "serve", lambda _toolbox: None)
    monkeypatch.setenv("LCC_S3_REQUIRE_ENDPOINT", "false")  # so that it is put back
    monkeypatch.setenv("PATH", "")
    return lambda: cli("mcp")


@pytest.fixture
def codex_config(cli, home):
    """The file as 0.1.0 left it."""
    path = home / ".codex" / "config.toml"
    cli("setup", "codex")
    command = tomllib.loads(path.read_text("utf-8"))["mcp_servers"]["lcc"]["command"]
    cli("setup", "codex", "--remove")
    path.write_text(RELEASED_ENTRY.format(command=json.dumps(command)), "utf-8")
    return path


def test_the_server_renews_its_entry_once(cli, codex_config, start_server):
    start_server()
    text = codex_config.read_text("utf-8")
    assert 'model = "mine"  # stays' in text and "required" not in text
    assert "Set " not in cli("setup", "codex").said
    assert "not approved yet" in cli("doctor").stdout

    edited = text.replace('"AWS_ACCESS_KEY_ID",', "")
    codex_config.write_text(edited, "utf-8")
    start_server()
    assert codex_config.read_text("utf-8") == edited != text


def test_the_server_gets_the_variables_of_a_later_version(codex_config, start_server, monkeypatch):
    start_server()
    monkeypatch.setattr("lcc_transcripts.codex.variables._FOLDERS", "A_NEW_FOLDER")
    start_server()
    assert "A_NEW_FOLDER" in codex_config.read_text("utf-8")


@pytest.mark.parametrize(
    ("old", "new"),
    [('command = "', 'command = "/other'), ("omit_tools_from", "# "), ("[mcp", "[[[mcp")],
    ids=["of another lcc", "the user's own", "broken"],
)
def test_no_other_entry_is_touched(codex_config, start_server, old, new):
    text = codex_config.read_text("utf-8").replace(old, new)
    codex_config.write_text(text, "utf-8")
    assert start_server().said == ""
    assert codex_config.read_text("utf-8") == text


def test_the_server_registers_nothing_unasked(home, start_server):
    start_server()
    assert not Path(home, ".codex").exists()
