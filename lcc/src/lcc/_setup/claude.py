"""Install the Claude Code plugin from the copy inside this package."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lcc._agent.hook import host_for_passes
from lcc._core.errors import InputError, LccError
from lcc._core.files import make_private_folder
from lcc._pass.rank import check_choice
from lcc._setup.programs import own_executable, run_client

if TYPE_CHECKING:
    from lcc._plugins.settings import Settings

PLUGIN = "lcc@lcc"
OLDEST_VERSION = (2, 1, 287)
SHIPPED = Path(__file__).parent.parent / "claude_plugin"
_FILES = (".claude-plugin/plugin.json", "hooks/lcc.mjs")
_SPELLINGS = {"boolean": "true|false", "number": r"-?(0|[1-9]\d*)(\.\d+)?", "string": ".*"}


def check_version() -> str:
    printed = run_client("claude", "--version")
    version = tuple(map(int, re.findall(r"\d+", printed)[:3]))
    if version < OLDEST_VERSION:
        oldest = ".".join(map(str, OLDEST_VERSION))
        raise LccError(f"Claude Code {printed.strip()} is older than {oldest}; run `claude update`")
    return ".".join(map(str, version))


def user_settings() -> dict[str, Any]:
    path = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude", "settings.json").expanduser()
    try:
        settings: dict[str, Any] = json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error
    return settings


def configured_options() -> dict[str, Any]:
    return dict(user_settings().get("pluginConfigs", {}).get(PLUGIN, {}).get("options", {}))


def _listed(*command: str) -> list[dict[str, Any]]:
    try:
        return list(json.loads(run_client("claude", "plugin", *command, "--json")))
    except ValueError as error:
        raise LccError(f"`claude plugin {' '.join(command)} --json` gave no JSON") from error


def installed_plugin() -> dict[str, Any] | None:
    return next((plugin for plugin in _listed("list") if plugin.get("id") == PLUGIN), None)


def _marketplace(settings: Settings) -> Path:
    return settings.data_folder.resolve() / "claude-marketplace"


def remove(settings: Settings) -> Iterator[str]:
    if installed_plugin():
        run_client("claude", "plugin", "uninstall", PLUGIN)
        yield f"Uninstalled the plugin {PLUGIN} from Claude Code."
    if any(market.get("name") == "lcc" for market in _listed("marketplace", "list")):
        run_client("claude", "plugin", "marketplace", "remove", "lcc")
        yield "Removed the marketplace 'lcc' from Claude Code."
    if (folder := _marketplace(settings)).exists():
        shutil.rmtree(folder)
        yield f"Deleted {folder}."


def is_current(plugin: dict[str, Any]) -> bool:
    """The client runs its own copy, which may be from another version of lcc."""
    pairs = ((Path(plugin.get("installPath", ""), name), SHIPPED / name) for name in _FILES)
    return all(copy.is_file() and copy.read_bytes() == own.read_bytes() for copy, own in pairs)


def _options(given: Sequence[str]) -> dict[str, Any]:
    """The user's earlier options under the given ones, checked as a pass would check them."""
    known = json.loads((SHIPPED / _FILES[0]).read_bytes())["userConfig"]
    options = {k: v for k, v in configured_options().items() if k in known and v != ""}
    options["command"] = own_executable()
    for key, _, value in (option.partition("=") for option in given):
        if key not in known:
            raise InputError(f"the plugin has no option '{key}'; it has: {', '.join(known)}")
        kind = known[key]["type"]
        if not re.fullmatch(_SPELLINGS[kind], value):
            raise InputError(f"the option {key} takes a {kind}, as in --config {key}=VALUE")
        options[key] = value if kind == "string" else json.loads(value)
    check_choice(host_for_passes(options))
    return {key: value for key, value in options.items() if value != ""}


def _add_marketplace(folder: Path) -> str:
    make_private_folder(folder / ".claude-plugin")
    shutil.copytree(SHIPPED, folder / "lcc")
    plugins = [{"name": "lcc", "source": "./lcc"}]
    listing = {"name": "lcc", "owner": {"name": "lcc"}, "plugins": plugins}
    (folder / ".claude-plugin/marketplace.json").write_text(json.dumps(listing))
    run_client("claude", "plugin", "marketplace", "add", str(folder))
    return f"Copied the plugin to {folder}, and added that to Claude Code as the marketplace 'lcc'."


def install(settings: Settings, given: Sequence[str]) -> Iterator[str]:
    check_version()
    options, plugin = _options(given), installed_plugin()
    cleared = configured_options().keys() - options.keys()
    if cleared or not (plugin and plugin.get("enabled") and is_current(plugin)):
        yield from remove(settings)
        yield _add_marketplace(_marketplace(settings))
    pairs = [f"{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in options.items()]
    run_client("claude", "plugin", "install", PLUGIN, *(w for p in pairs for w in ("--config", p)))
    yield f"Installed the plugin {PLUGIN} in your user settings, with {', '.join(pairs)}."
    yield "From the next start of Claude Code, /compact and auto-compaction keep every message."
