"""Register the MCP server in Codex's `config.toml`, and leave the rest of the file as it is."""

from __future__ import annotations

import os
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from lcc._errors import InputError, LccError
from lcc._files import make_private_folder, write_output
from lcc._setup.programs import own_executable

# Codex starts a server with almost no environment, so what finds the stash must be named.
_PASSED_ON = (
    "LCC_STASH LCC_STASH_DIR LCC_DATA_DIR LCC_DISABLE_NETWORK XDG_CONFIG_HOME XDG_DATA_HOME "
    "CODEX_HOME AWS_PROFILE AWS_REGION AWS_ENDPOINT_URL AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY "
    "AWS_SESSION_TOKEN"
)


def config_path() -> Path:
    return Path(os.environ.get("CODEX_HOME") or "~/.codex", "config.toml").expanduser()


def _read() -> tomlkit.TOMLDocument:
    path = config_path()
    try:
        config = tomlkit.parse(path.read_bytes().decode("utf-8-sig") if path.exists() else "")
    except (TOMLKitError, ValueError) as error:
        raise InputError(f"{path} is not valid TOML, so it was left alone: {error}") from error
    if not isinstance(config.get("mcp_servers", {}), dict):
        raise InputError(f"mcp_servers in {path} is not a table")
    return config


def registration() -> dict[str, Any]:
    return dict(_read().get("mcp_servers", {}).get("lcc", {}))


def require_sdk() -> None:
    if not find_spec("mcp"):
        raise LccError("the MCP server needs the package mcp; install lcc-host's extra 'mcp'")


def install() -> Iterator[str]:
    require_sdk()
    config = _read()
    server = config.setdefault("mcp_servers", tomlkit.table(True)).setdefault("lcc", {})
    server.update(command=own_executable(), required=True, omit_tools_from=["deferred"])
    if "mcp" not in server.get("args", ()):
        server["args"] = ["mcp"]
    server.setdefault("env_vars", _PASSED_ON.split())
    make_private_folder(config_path().parent)
    write_output(config_path(), tomlkit.dumps(config).encode())
    yield f"Set [mcp_servers.lcc] in {config_path()} to run `{server['command']} mcp`."
    yield "Codex now lists recall and search from its first request, and asks no approval for them."
    yield "Codex will not start without that program: before you uninstall lcc, use --remove."


def remove() -> Iterator[str]:
    config = _read()
    if "lcc" in (servers := config.get("mcp_servers", {})):
        del servers["lcc"]
        write_output(config_path(), tomlkit.dumps(config).encode())
        yield f"Removed [mcp_servers.lcc] from {config_path()}."
