"""Read and write Codex's `config.toml` and `hooks.json`."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lcc import InputError, LccError
from lcc.plugin import make_private_folder, write_output
from lcc_transcripts.codex.files import codex_home

Registration = Mapping[str, Any]
"""The table `[mcp_servers.lcc]`. The user may have edited it."""

_BYTE_ORDER_MARK = "\ufeff"


class SettingsFile:
    """One of the two files. Edits go to `text`, and reach the disk with `save`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_json = path.suffix == ".json"
        try:
            self._saved = path.read_bytes().decode() if path.exists() else ""
            self.text = self._saved.removeprefix(_BYTE_ORDER_MARK)
            self.data()
        except ValueError as error:
            form = "JSON" if self.is_json else "TOML"
            raise InputError(
                f"{path} is not valid {form}, so it was left alone: {error}"
            ) from error

    def data(self) -> Any:
        """What the text says. That of a missing file is empty."""
        if self.is_json:
            return json.loads(self.text.strip() or "{}")
        return tomllib.loads(self.text)

    def edit(self, text: str) -> bool:
        """Take a new text, and return whether it differs."""
        has_changed = text != self.text
        self.text = text
        try:
            self.data()
        except ValueError as error:
            message = f"lcc cannot edit {self.path} as it is laid out, so it was left alone"
            raise InputError(f"{message}: {error}") from error
        return has_changed

    def save(self) -> None:
        text = self.text
        if self._saved.startswith(_BYTE_ORDER_MARK):
            text = _BYTE_ORDER_MARK + text
        if text != self._saved:
            if SettingsFile(self.path)._saved != self._saved:
                raise LccError(f"{self.path} changed while lcc read it; try again")
            make_private_folder(self.path.parent)
            write_output(self.path, text.encode())


def config_path() -> Path:
    return codex_home() / "config.toml"


def open_config() -> SettingsFile:
    return SettingsFile(config_path())


def open_hooks_file() -> SettingsFile:
    return SettingsFile(codex_home() / "hooks.json")


def registration_in(config: SettingsFile) -> Registration:
    """The registration of lcc's server, which is empty if there is none."""
    servers = config.data().get("mcp_servers", {})
    if not (isinstance(servers, dict) and isinstance(servers.get("lcc", {}), dict)):
        raise InputError(f"mcp_servers in {config.path} is not a table of tables")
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
