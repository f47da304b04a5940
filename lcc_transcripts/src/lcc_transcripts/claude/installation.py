"""Ask Claude Code what is installed: its own version, our plugin, and that plugin's options."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from lcc import InputError, LccError
from lcc_transcripts._shared.programs import run_program
from lcc_transcripts._shared.records import Record, as_dict, as_list, as_str
from lcc_transcripts.claude.folder import config_folder
from lcc_transcripts.claude.hook_events import Options

if TYPE_CHECKING:
    from lcc.plugin import Services

PLUGIN = "lcc@lcc"
MARKETPLACE = "lcc"
_OLDEST_VERSION = (2, 1, 287)


class InstalledPlugin(NamedTuple):
    enabled: bool
    folder: Path
    """The one from which the client loads it."""


def check_version() -> str:
    """Return the client's version, or raise if it is too old for the plugin."""
    printed = run_program("claude", "--version")
    version = tuple(map(int, re.findall(r"\d+", printed)[:3]))
    if version < _OLDEST_VERSION:
        oldest = _dotted(_OLDEST_VERSION)
        raise LccError(f"Claude Code {printed.strip()} is older than {oldest}; run `claude update`")
    return _dotted(version)


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


def _listing(*words: str) -> list[Record]:
    """The entries that `claude plugin WORDS --json` prints."""
    printed = run_program("claude", "plugin", *words, "--json")
    try:
        return list(map(as_dict, as_list(json.loads(printed))))
    except ValueError as error:
        raise LccError(f"`claude plugin {' '.join(words)} --json` gave no JSON") from error


def installed_plugin() -> InstalledPlugin | None:
    for entry in _listing("list"):
        if entry.get("id") == PLUGIN:
            # A client that reads a local marketplace in place never refreshes its own copy.
            folder = Path(as_str(entry.get("readFromFolder") or entry.get("installPath")))
            return InstalledPlugin(bool(entry.get("enabled")), folder)
    return None


def has_marketplace() -> bool:
    return any(entry.get("name") == MARKETPLACE for entry in _listing("marketplace", "list"))


def user_settings() -> Record:
    path = config_folder() / "settings.json"
    if not path.exists():
        return {}
    try:
        return as_dict(json.loads(path.read_bytes()))
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error


def configured_options() -> Record:
    """The plugin's options in the user's settings, by the names that the user types."""
    configs = as_dict(user_settings().get("pluginConfigs"))
    return as_dict(as_dict(configs.get(PLUGIN)).get("options"))


def check_options(services: Services, options: Record) -> None:
    """Raise if every pass would fail with these options."""
    settings = msgspec.convert(options, Options).pass_settings()
    services.with_options(**settings).check_options()
