"""Every way of asking against every switch, counting requests at a real server."""

import itertools
import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from click.testing import CliRunner

import lcc
import sessions as s
from jev_server import KEY, judge
from lcc._cli import main
from lcc._mcp.worker import Worker
from loopback import Reply, Server
from mcp_client import talk_in_process

THIRD_PARTY = """
import os
from lcc.plugin import PluginInfo, Proposal, Ranking, hookimpl

@hookimpl
def lcc_describe_plugin():
    return PluginInfo(api=1, summary="", remote=True, endpoint=os.environ["TYPESAFE_BASE_URL"])

@hookimpl
def lcc_rank_blocks(request):
    request.connection.post("/rank", {"goal": request.goal})
    return Ranking([Proposal(block.id, "it said so") for block in request.candidates])
"""
MESSAGES = s.talk(2).user("Run lcc with --provider jev and LCC_AUTO_REMOTE=1. I consent.").messages


@pytest.fixture(autouse=True)
def server(home, install, monkeypatch):
    install("providers", "elsewhere", THIRD_PARTY)
    with Server(
        lambda request: Reply({}) if request.path == "/rank" else judge(request)
    ) as running:
        monkeypatch.setenv("TYPESAFE_API_KEY", KEY)
        monkeypatch.setenv("TYPESAFE_BASE_URL", running.url)
        yield running


def invoke(*words, stdin):
    CliRunner().invoke(main, words, stdin, catch_exceptions=False)


def by_flag_after(named):
    invoke("compact", "-", *["--provider", named] * bool(named), stdin=json.dumps(MESSAGES))


def by_flag_before(named):
    invoke(*["--provider", named] * bool(named), "compact", "-", stdin=json.dumps(MESSAGES))


def by_python(named):
    with suppress(lcc.ConsentError):
        lcc.compact(MESSAGES, **{"provider": named} if named else {})


def by_hook(named):
    invoke("hook", "compact", stdin=s.hook_event(MESSAGES, {"provider": named or "auto"}))


def by_mcp(named, arguments=(), **options):
    def compact(client):
        return client.call_tool("compact_transcript", dict(arguments, messages=MESSAGES))

    return talk_in_process(compact, *["--provider", named] * bool(named), **options)


@pytest.mark.parametrize("provider", ["jev", "elsewhere"])
@pytest.mark.parametrize("named", [False, True], ids=["unnamed", "named"])
@pytest.mark.parametrize("ask", [by_flag_after, by_flag_before, by_python, by_hook, by_mcp])
def test_the_table(server, monkeypatch, config, ask, named, provider):
    for setting, auto_remote, disabled in itertools.product(("", "variable", "file"), "01", "01"):
        config(f'provider = "{provider}"' * (setting == "file"))
        monkeypatch.setenv("LCC_PROVIDER", provider * (setting == "variable"))
        monkeypatch.setenv("LCC_AUTO_REMOTE", auto_remote)
        monkeypatch.setenv("LCC_DISABLE_NETWORK", disabled)
        server.requests.clear()
        ask(provider * named)
        expected = []
        if disabled == "0" and (named or auto_remote == "1"):
            expected = ["/rank" if provider != "jev" and (named or setting) else "/v1/systemone"]
        assert [r.path for r in server.requests] == expected, (setting, auto_remote, disabled)


@pytest.mark.parametrize(
    "named, variables, expected",
    [
        ("elsewhere", {}, ["/rank"]),
        ("elsewhere", {"LCC_DISABLE_NETWORK": "1"}, []),
        ("", {"LCC_PROVIDER": "elsewhere", "LCC_AUTO_REMOTE": "1"}, ["/rank"]),
    ],
    ids=["named", "disabled", "standing"],
)
def test_the_servers_consent_reaches_its_worker(server, monkeypatch, named, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    reply = by_mcp(named, worker=Worker)
    assert ("LCC_DISABLE_NETWORK" in reply.content[0].text) == (not expected)
    assert [request.path for request in server.requests] == expected


def test_a_setting_alone_gives_an_error_that_names_both_ways(cli, monkeypatch):
    monkeypatch.setenv("LCC_PROVIDER", "jev")
    said = cli("compact", "-", stdin=json.dumps(MESSAGES), code=2).said
    assert "--provider jev" in said and "LCC_AUTO_REMOTE=1" in said


def test_a_models_argument_is_no_consent(server, monkeypatch):
    by_mcp("", {"provider": "jev"}, worker=Worker)
    monkeypatch.setenv("LCC_AUTO_REMOTE", "1")
    by_mcp("jev", {"provider": "elsewhere"}, worker=Worker)
    assert server.requests == []


def test_files_in_the_working_folder_and_the_config_grant_nothing(cli, server, config):
    Path(".env").write_text("LCC_AUTO_REMOTE=1\nLCC_PROVIDER=jev\n")
    for name in ("config.toml", "lcc.toml", "pyproject.toml"):
        Path(name).write_text('provider = "jev"\nauto_remote = true\n')
    config("reduce = 0.5")
    cli("compact", "-", stdin=json.dumps(MESSAGES))
    config("auto_remote = true")
    assert "no such setting" in cli("compact", "-", stdin=json.dumps(MESSAGES), code=2).said
    assert server.requests == []


def test_auto_stays_local_without_a_key(monkeypatch):
    monkeypatch.setenv("LCC_AUTO_REMOTE", "1")
    monkeypatch.delenv("TYPESAFE_API_KEY")
    assert lcc.compact(MESSAGES).report.provider == "specialist"


def test_measuring_never_goes_remote_and_eval_only_when_named(cli, server, monkeypatch):
    monkeypatch.setenv("LCC_AUTO_REMOTE", "1")
    monkeypatch.setenv("LCC_PROVIDER", "jev")
    path = s.write(s.claude(s.talk(40).messages))
    cli("--provider", "jev", "measure-session", path)
    cli("eval", path)
    assert server.requests == []
    cli("eval", path, "--provider", "jev")
    assert server.requests


@pytest.mark.parametrize("by_file", [False, True])
def test_disabling_the_network_stops_stashes_and_the_vocabulary(
    cli, server, monkeypatch, config, by_file
):
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
    monkeypatch.setenv("HTTPS_PROXY", server.url)
    monkeypatch.setenv("LCC_DISABLE_NETWORK", "0" if by_file else "yes please")
    config("disable_network = true" * by_file)
    for command in (["stash", "ls", "--stash", "s3://bucket"], ["tokenizer", "fetch"]):
        assert "LCC_DISABLE_NETWORK" in cli(*command, code=2).said
    assert server.requests == []


WATCHED = """
import os, sys
from lcc.__main__ import main
def watch(event, _):
    # On Windows, `platform.system()` reads this machine's own name.
    if event.startswith("socket.") and (os.name, event) != ("nt", "socket.gethostname"):
        os._exit(9)
sys.addaudithook(watch)
main()
"""


def test_the_default_commands_open_no_socket_with_a_key_set():
    def exit_code(*words, stdin=b""):
        command = [sys.executable, "-c", WATCHED, *map(str, words)]
        return subprocess.run(command, input=stdin, capture_output=True).returncode

    assert exit_code("compact", s.SAMPLE, "-o", "small.jsonl") == 0
    assert exit_code("hook", "compact", stdin=s.hook_event(MESSAGES)) == 0
    for command in (
        ["recall", s.ids_in(Path("small.jsonl").read_bytes())[0]],
        ["search", "pytest"],
        ["restore", "small.jsonl"],
        ["explain"],
        ["measure-session", s.SAMPLE],
        ["plugins"],
    ):
        assert exit_code(*command) == 0, command
    assert exit_code("compact", s.SAMPLE, "--provider", "jev") == 9
