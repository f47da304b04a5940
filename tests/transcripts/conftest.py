import json
import os
import socket
import sys
from pathlib import Path

import pytest

from claude_client import Claude, MessagesApi
from codex_client import Codex, ResponsesApi
from coding_agents import AgentApi, OpenCode1, OpenCode2, Pi
from loopback import Server
from sessions import SESSION


@pytest.fixture
def hook(cli):
    """Sends `lcc hook` a whole event, or one with these fields, and returns the reply."""

    def ask(name, event=None, **fields):
        stdin = event or json.dumps({"session": SESSION, "options": {}} | fields)
        return json.loads(cli("hook", name, stdin=stdin).stdout)

    return ask


@pytest.fixture
def client_path():
    """The clients and the system's tools, but not lcc."""
    interfaces = [name for _, name in socket.if_nameindex()]
    assert interfaces == ["lo"], "run these under `unshare -n`, as .ci/run does"
    return os.pathsep.join([os.environ["LCC_TEST_CLIENTS"], "/usr/bin", "/bin"])


@pytest.fixture
def program():
    return str(Path(sys.executable).with_name("lcc"))


@pytest.fixture
def claude(tmp_path, client_path):
    with Server(api := MessagesApi()) as server:
        yield Claude(tmp_path, client_path, server.url, api)
    assert api.refusals == []


@pytest.fixture
def codex(tmp_path, client_path):
    with Server(api := ResponsesApi()) as server:
        yield Codex(tmp_path, client_path, server.url, api)
    assert api.refusals == []


@pytest.fixture
def pi(tmp_path, client_path):
    with Server(api := AgentApi()) as server:
        yield Pi(tmp_path, server.url, api)
    assert api.refusals == []


@pytest.fixture(params=[OpenCode1, OpenCode2])
def opencode(request, tmp_path, client_path):
    with Server(api := AgentApi()) as server:
        yield request.param(tmp_path, server.url, api)
    assert api.refusals == []
