"""Register the MCP server in Codex's `config.toml`, and leave the rest of the file as it is."""

from __future__ import annotations

from collections.abc import Iterator
from importlib.util import find_spec

import tomlkit

from lcc import LccError
from lcc.plugin import Services, make_private_folder, write_output
from lcc_transcripts.codex.config import config_path, read_config
from lcc_transcripts.codex.variables import missing_variables


def require_mcp_package() -> None:
    """Raise if the server could not start. Codex would then refuse to start as well."""
    if not find_spec("mcp"):
        raise LccError("the MCP server needs the package mcp; install lcc-host's extra 'mcp'")


def register_server(services: Services) -> Iterator[str]:
    """Add or complete the registration, and yield sentences that say what changed."""
    require_mcp_package()
    config = read_config()
    servers = config.setdefault("mcp_servers", tomlkit.table(is_super_table=True))
    server = servers.setdefault("lcc", {})
    server.update(command=services.executable(), required=True, omit_tools_from=["deferred"])
    if "mcp" not in server.get("args", ()):
        server["args"] = ["mcp"]
    missing = missing_variables(server, services)
    if missing:
        server.setdefault("env_vars", tomlkit.array().multiline(True))
        server["env_vars"].extend(missing)
    make_private_folder(config_path().parent)
    write_output(config_path(), tomlkit.dumps(config).encode())
    yield f"Set [mcp_servers.lcc] in {config_path()} to run `{server['command']} mcp`."
    yield "Codex now lists recall and search from its first request, and asks no approval for them."
    yield "Codex will not start without that program: before you uninstall lcc, use --remove."


def unregister_server() -> Iterator[str]:
    """Remove the registration, and yield a sentence if there was one."""
    config = read_config()
    servers = config.get("mcp_servers", {})
    if "lcc" in servers:
        del servers["lcc"]
        write_output(config_path(), tomlkit.dumps(config).encode())
        yield f"Removed [mcp_servers.lcc] from {config_path()}."
