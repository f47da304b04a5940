"""Register the MCP server in Codex's `config.toml`, and leave the rest of the file as it is."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from lcc._core.errors import InputError, LccError
from lcc._core.files import make_private_folder, write_output
from lcc._setup.codex_variables import S3_ENDPOINT, needed_variables
from lcc._setup.programs import own_executable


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


def _passed_on(server: Mapping[str, Any]) -> set[str]:
    """The variables that a registration passes on or sets."""
    env_vars, env = server.get("env_vars", []), server.get("env", {})
    if not (isinstance(env_vars, list) and isinstance(env, dict)):
        raise InputError(f"[mcp_servers.lcc] in {config_path()} has a malformed env or env_vars")
    names = set(env)
    for entry in env_vars:
        names.add(str(entry.get("name") if isinstance(entry, dict) else entry))
    return names


def missing_variables(server: Mapping[str, Any]) -> list[str]:
    """The variables that the server needs and that its registration keeps from it."""
    passed_on = _passed_on(server)
    return [name for name in needed_variables() if name not in passed_on]


def may_hide_s3_endpoint() -> bool:
    """Whether Codex started this process without the variables that choose an S3 endpoint."""
    if os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL"):
        return False
    try:
        server = registration()
        passed_on = _passed_on(server)
    except (InputError, OSError):
        server, passed_on = {}, set()
    # Codex does not name itself to a server. It puts a folder of its own on the PATH where it
    # can, and it leaves out what a shell sets.
    on_path = any(Path(folder).name.startswith("codex-arg0") for folder in os.get_exec_path())
    started_by_codex = on_path or (bool(server) and "PWD" not in os.environ)
    return started_by_codex and not passed_on.issuperset(S3_ENDPOINT)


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
    missing = missing_variables(server)
    if missing:
        server.setdefault("env_vars", tomlkit.array().multiline(True))
        server["env_vars"].extend(missing)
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
