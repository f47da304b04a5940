"""`lcc setup codex` edits only its own part of Codex's configuration."""

import json
import os
import shlex
import tomllib

import pytest

from lcc_transcripts.codex.hook_entry import hook_command

MY_GROUP = {"hooks": [{"type": "command", "command": "echo ], é"}]}
MY_HOOK = '[[hooks.SessionStart]]\n[[hooks.SessionStart.hooks]]\ntype = "command"\ncommand = "x"\n'
CONFIGS = {
    "empty": "",
    "comments": '# mine\nmodel = "m"\n\n# one\n[mcp_servers.a]\ncommand = "x"  # too\n# end\n',
    "no last line break": 'model = "m"',
    "windows": '\ufeffmodel = "m"\r\n\r\n[tui]\r\na = 1\r\n\r\n',
    "scattered": f'[mcp_servers.a]\n{MY_HOOK}[tui]\n[mcp_servers.b]\nurl = "b"\n{MY_HOOK}',
    "like headers": 'a = """\n[mcp_servers.lcc]\n# """\nb = [\n[1],\n]\n',
    "inline servers": 'mcp_servers = {a = {url = "a"}}\n',
    "inline hooks": "[hooks]\nSessionStart = [{hooks = []}]\n",
    "schema": "#:schema config.json\n\n[tui]\n",
    "own wait": "mcp_optional_startup_grace_ms = 0\n",
}


@pytest.fixture
def config(home, monkeypatch):
    monkeypatch.setenv("PATH", "")
    (home / ".codex").mkdir()
    return home / ".codex" / "config.toml"


@pytest.fixture
def hooks_file(config):
    return config.with_name("hooks.json")


def parsed(config):
    return tomllib.loads(config.read_bytes().decode("utf-8-sig"))


def append(path, text):
    path.write_text(path.read_text() + text)


@pytest.mark.parametrize("mine", CONFIGS.values(), ids=CONFIGS)
def test_setup_and_its_removal_keep_every_other_byte(cli, config, hooks_file, mine):
    config.write_bytes(mine.encode())
    cli("setup", "codex")
    once = config.read_bytes()
    server = parsed(config)["mcp_servers"]["lcc"]
    assert server["enabled_tools"] == ["recall", "search"] and "required" not in server
    assert parsed(config)["hooks"]["SessionStart"][-1]["matcher"] == "compact"
    assert parsed(config)["mcp_optional_startup_grace_ms"] == (0 if "grace" in mine else 10_000)
    assert once.startswith(b"#:schema") == mine.startswith("#:schema")
    cli("setup", "codex")
    assert config.read_bytes() == once
    cli("setup", "codex", "--remove")
    assert config.read_bytes() == mine.encode() and not hooks_file.exists()
    assert "Nothing to change" in cli("setup", "codex", "--remove").said


def test_removal_keeps_what_the_user_added_since(cli, config):
    config.write_text('model = "m"\n')
    cli("setup", "codex")
    append(config, f'\n[mcp_servers.lcc.env]\nA = "b"\n\n# my hook\n{MY_HOOK}')
    assert "approve them again" in cli("setup", "codex", "--remove").said
    assert config.read_text() == f'model = "m"\n\n# my hook\n{MY_HOOK}'


@pytest.mark.parametrize("event", ["SessionStart", "Stop"])
@pytest.mark.parametrize("indent", [None, "\t"])
def test_the_hook_joins_those_in_hooks_json(cli, config, hooks_file, event, indent):
    mine = json.dumps({"hooks": {event: [MY_GROUP]}, "description": "x"}, indent=indent)
    hooks_file.write_text(mine)
    cli("setup", "codex")
    once = hooks_file.read_text()
    hooks = json.loads(once)["hooks"]
    assert hooks[event][0] == MY_GROUP and hooks["SessionStart"][-1]["matcher"] == "compact"
    cli("setup", "codex")
    assert hooks_file.read_text() == once and "hooks" not in parsed(config)
    cli("setup", "codex", "--remove")
    assert hooks_file.read_text() == mine


@pytest.mark.parametrize(
    ("name", "text"),
    [("config.toml", "[broken"), ("hooks.json", "{"), ("hooks.json", '{"hooks": []}')],
)
def test_nothing_is_written_if_a_file_is_broken(cli, config, name, text):
    broken = config.with_name(name)
    broken.write_text(text)
    assert "left alone" in cli("setup", "codex", code=2).said
    assert list(config.parent.iterdir()) == [broken] and broken.read_text() == text


def test_a_hook_of_the_users_in_the_same_group_is_not_removed(cli, config):
    cli("setup", "codex")
    shared = config.read_text().replace("hooks = [", 'hooks = [{command = "mine"}, ')
    config.write_text(shared)
    assert "shares a group" in cli("setup", "codex", "--remove", code=2).said
    assert config.read_text() == shared


def test_setup_repairs_a_required_server_and_a_moved_program(cli, config):
    cli("setup", "codex")
    good = parsed(config)
    as_in_toml = json.dumps(good["mcp_servers"]["lcc"]["command"], ensure_ascii=False).strip('"')
    moved = config.read_text().replace(as_in_toml, "/moved/lcc")
    config.write_text(moved)
    assert "runs another lcc" in cli("doctor", code=1).stdout
    cli("setup", "codex")
    config.write_text(config.read_text().replace("args =", "required = true\nargs ="))
    assert "would not start without lcc" in cli("doctor", code=1).stdout
    cli("setup", "codex")
    assert parsed(config) == good


def test_the_user_is_told_to_approve_the_hook(cli, config):
    assert "/hooks" in cli("setup", "codex").said
    assert "state" not in parsed(config)["hooks"]
    name = json.dumps(f"{config}:session_start:0:0")
    append(config, f'[hooks.state.{name}]\ntrusted_hash = "sha256:of another hook"\n')
    assert "not approved yet" in cli("doctor").stdout
    append(config, "enabled = false\n")
    assert "turned off" in cli("doctor").stdout


def test_a_program_with_an_odd_path_is_quoted():
    if os.name == "nt":
        assert hook_command(r"C:\my tools\lcc.exe").startswith(
            r'cmd /d /c call "C:\my tools\lcc.exe" hook'
        )
    else:
        assert shlex.split(hook_command("/my $tools/it's/lcc"))[:2] == [
            "/my $tools/it's/lcc",
            "hook",
        ]
