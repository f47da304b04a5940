"""Register the MCP server and the hook with Codex, and leave the user's settings as they are."""

from __future__ import annotations

import json
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import tomlkit

from lcc import LccError
from lcc.plugin import Services, digest_of, make_private_folder, write_whole
from lcc_transcripts.codex.config import (
    Registration,
    SettingsFile,
    config_path,
    open_config,
    open_hooks_file,
    registration_in,
)
from lcc_transcripts.codex.hook_entry import (
    Entry,
    add_entry,
    approval_of,
    find_entry,
    hook_command,
    remove_entry,
)
from lcc_transcripts.codex.toml_text import TomlText
from lcc_transcripts.codex.variables import missing_variables, usual_variables

HOW_TO_APPROVE = "start Codex, type /hooks, and trust lcc's SessionStart hook"
WAIT_SETTING = "mcp_optional_startup_grace_ms"
"""How long Codex waits for servers that are not required. Its one second is too short for lcc's."""

_WAIT_SECONDS = 10
_WAIT_LINE = f"{WAIT_SETTING} = {_WAIT_SECONDS * 1000}  # added by `lcc setup codex`"
_SERVER = ("mcp_servers", "lcc")
_TOOLS = ["recall", "search"]
_NEVER_DEFERRED = {"omit_tools_from": ["deferred"]}


def require_mcp_package() -> None:
    """Raise if the server could not start."""
    if not find_spec("mcp"):
        raise LccError("the MCP server needs the package mcp; install lcc-host's extra 'mcp'")


def install(services: Services) -> Iterator[str]:
    """Add what is missing, and yield sentences that say what changed and what is left to do."""
    require_mcp_package()
    config, hooks_file = open_config(), open_hooks_file()
    changes = [
        *_wait_for_server(config),
        *_register_server(config, services),
        *_register_hook(config, hooks_file, hook_command(services.executable())),
    ]
    config.save()
    hooks_file.save()
    make_private_folder(_stamp_file(services).parent)
    write_whole(_stamp_file(services), _stamp(services), durable=False)
    yield from changes
    entry = find_entry([config, hooks_file])
    if entry and not approval_of(entry, config).is_given:
        yield f"Codex runs a hook only once you have approved it: {HOW_TO_APPROVE}."
        yield "Recall and search work without the hook."


def remove(services: Services) -> Iterator[str]:
    """Take out all that `install` added, and yield sentences that say what there was."""
    config, hooks_file = open_config(), open_hooks_file()
    changes: list[str] = []
    entry = find_entry([config, hooks_file])
    if entry:
        changes += _unregister_hook(entry, config)
    text = TomlText(config.text)
    text.remove_table(_SERVER)
    if config.edit(str(text)):
        changes.append(f"Removed [mcp_servers.lcc] from {config.path}.")
    text.remove_setting(_WAIT_LINE)
    if config.edit(str(text)):
        changes.append(f"Removed {WAIT_SETTING} from {config.path}.")
    hooks_file.save()
    config.save()
    _stamp_file(services).unlink(missing_ok=True)
    yield from changes


def is_up_to_date(services: Services) -> bool:
    """Whether the last setup registered what this one would. The user may have edited it since."""
    path = _stamp_file(services)
    return path.exists() and path.read_bytes() == _stamp(services)


def is_written_by_setup(server: Registration, services: Services) -> bool:
    """Whether a registration is one that some version's setup made for this `lcc`."""
    has_marks = "env_vars" in server and _NEVER_DEFERRED.items() <= server.items()
    return has_marks and server.get("command") == services.executable()


def _stamp(services: Services) -> bytes:
    """A digest of all that setup registers."""
    hook = hook_command(services.executable())
    parts = [_WAIT_LINE, _NEVER_DEFERRED, _TOOLS, usual_variables(services), hook]
    return digest_of(json.dumps(parts).encode()).encode()


def _stamp_file(services: Services) -> Path:
    """Each home of Codex has its own."""
    return services.data_folder / "codex-setups" / digest_of(bytes(config_path().resolve()))[:16]


def _wait_for_server(config: SettingsFile) -> Iterator[str]:
    if WAIT_SETTING in config.data():
        return
    text = TomlText(config.text)
    text.add_setting(_WAIT_LINE)
    config.edit(str(text))
    yield f"Set {WAIT_SETTING}, so that Codex waits up to {_WAIT_SECONDS} seconds for its servers."


def _register_server(config: SettingsFile, services: Services) -> Iterator[str]:
    registered = registration_in(config)
    wanted: dict[str, object] = {"command": services.executable(), **_NEVER_DEFERRED}
    if "mcp" not in registered.get("args", ()):
        wanted["args"] = ["mcp"]
    if "enabled_tools" not in registered:
        wanted["enabled_tools"] = _TOOLS
    missing = missing_variables(registered, services)
    text = TomlText(config.text)
    with text.table(_SERVER) as server:
        server.pop("required", None)  # Codex would not start once lcc is uninstalled
        for name, value in wanted.items():
            if registered.get(name) != value:
                server[name] = value
        if missing:
            server.setdefault("env_vars", tomlkit.array().multiline(True))
            server["env_vars"].extend(missing)
    if config.edit(str(text)):
        yield f"Set [mcp_servers.lcc] in {config.path} to run `{wanted['command']} mcp`."
        yield "Codex now lists recall and search, and asks no approval for them."


def _register_hook(config: SettingsFile, hooks_file: SettingsFile, command: str) -> Iterator[str]:
    entry = find_entry([config, hooks_file])
    if entry and entry.handler["command"] == command:
        return
    if entry:
        yield from _unregister_hook(entry, config)
    file = add_entry(config, hooks_file, command)
    yield f"Added a hook to {file.path}. After a summary, it reminds the agent of those tools."


def _unregister_hook(entry: Entry, config: SettingsFile) -> Iterator[str]:
    was_last = entry.is_last
    remove_entry(entry, config)
    yield f"Removed lcc's hook from {entry.file.path}."
    if not was_last:
        yield "Your later SessionStart hooks have moved up, so approve them again with /hooks."
