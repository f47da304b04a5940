"""Read Codex's `config.toml`, in which lcc's MCP server is registered."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from lcc import InputError
from lcc_transcripts.codex.files import codex_home

Registration = Mapping[str, Any]
"""The table `[mcp_servers.lcc]`. The user may have edited it."""


def config_path() -> Path:
    return codex_home() / "config.toml"


def read_config() -> tomlkit.TOMLDocument:
    """Parse the file in a way that keeps its comments and layout. A missing file is empty."""
    path = config_path()
    if not path.exists():
        return tomlkit.document()
    try:
        config = tomlkit.parse(path.read_bytes().decode("utf-8-sig"))
    except (TOMLKitError, ValueError) as error:
        raise InputError(f"{path} is not valid TOML, so it was left alone: {error}") from error
    if not isinstance(config.get("mcp_servers", {}), dict):
        raise InputError(f"mcp_servers in {path} is not a table")
    return config


def read_registration() -> Registration:
    """The registration of lcc's server, which is empty if there is none."""
    servers = read_config().get("mcp_servers", {})
    return dict(servers.get("lcc", {}))


def variables_passed_on(server: Registration) -> set[str]:
    """The names of the variables that a registration passes on or sets."""
    env_vars = server.get("env_vars", [])
    env = server.get("env", {})
    if not (isinstance(env_vars, list) and isinstance(env, dict)):
        raise InputError(f"[mcp_servers.lcc] in {config_path()} has a malformed env or env_vars")
    names = set(env)
    for entry in env_vars:
        if isinstance(entry, dict):
            names.add(str(entry.get("name")))
        else:
            names.add(str(entry))
    return names
