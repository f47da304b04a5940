"""Install the Claude Code plugin from the copy inside this package, and remove it."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from lcc import InputError
from lcc.plugin import Services, make_private_folder
from lcc_transcripts._shared.programs import run_program
from lcc_transcripts._shared.records import Record
from lcc_transcripts.claude.installation import (
    MANIFEST,
    MARKETPLACE,
    PLUGIN,
    SHIPPED_FOLDER,
    check_options,
    check_version,
    configured_options,
    has_marketplace,
    installed_plugin,
)

_PATTERN_OF_TYPE = {"boolean": "true|false", "number": r"-?(0|[1-9]\d*)(\.\d+)?", "string": ".*"}


def install(services: Services, given: Sequence[str]) -> Iterator[str]:
    """Install the plugin with each given `KEY=VALUE`, and yield a sentence for each change."""
    check_version()
    options = _choose_options(services, given)
    if _needs_fresh_copy(options):
        yield from remove(services)
        folder = _marketplace_folder(services)
        _add_marketplace(folder)
        yield (
            f"Copied the plugin to {folder}, "
            f"and added that to Claude Code as the marketplace '{MARKETPLACE}'."
        )
    assignments = []
    flags = []
    for key, value in options.items():
        spelled = value if isinstance(value, str) else json.dumps(value)
        assignment = f"{key}={spelled}"
        assignments.append(assignment)
        flags += ["--config", assignment]
    run_program("claude", "plugin", "install", PLUGIN, *flags)
    yield f"Installed the plugin {PLUGIN} in your user settings, with {', '.join(assignments)}."
    yield "From the next start of Claude Code, /compact and auto-compaction keep every message."


def remove(services: Services) -> Iterator[str]:
    """Undo `install`, and yield a sentence for each change."""
    if installed_plugin():
        run_program("claude", "plugin", "uninstall", PLUGIN)
        yield f"Uninstalled the plugin {PLUGIN} from Claude Code."
    if has_marketplace():
        run_program("claude", "plugin", "marketplace", "remove", MARKETPLACE)
        yield f"Removed the marketplace '{MARKETPLACE}' from Claude Code."
    folder = _marketplace_folder(services)
    if folder.exists():
        shutil.rmtree(folder)
        yield f"Deleted {folder}."


def _choose_options(services: Services, given: Sequence[str]) -> Record:
    """The user's earlier options under the given ones, checked as a pass would check them."""
    declared = json.loads((SHIPPED_FOLDER / MANIFEST).read_bytes())["userConfig"]
    options = {}
    for key, value in configured_options().items():
        if key in declared and value != "":
            options[key] = value
    options["command"] = services.executable()
    for assignment in given:
        key, _, spelled = assignment.partition("=")
        if key not in declared:
            raise InputError(f"the plugin has no option '{key}'; it has: {', '.join(declared)}")
        kind = declared[key]["type"]
        if not re.fullmatch(_PATTERN_OF_TYPE[kind], spelled):
            raise InputError(f"the option {key} takes a {kind}, as in --config {key}=VALUE")
        if not spelled:
            options.pop(key, None)
        elif kind == "string":
            options[key] = spelled
        else:
            options[key] = json.loads(spelled)
    check_options(services, options)
    return options


def _needs_fresh_copy(options: Record) -> bool:
    """Whether to install from scratch. Installing over a plugin can only set options."""
    plugin = installed_plugin()
    if plugin is None or not plugin.enabled or not plugin.is_current():
        return True
    cleared = configured_options().keys() - options.keys()
    return bool(cleared)


def _marketplace_folder(services: Services) -> Path:
    return services.data_folder.resolve() / "claude-marketplace"


def _add_marketplace(folder: Path) -> None:
    make_private_folder(folder / ".claude-plugin")
    shutil.copytree(SHIPPED_FOLDER, folder / "lcc")
    listing = {
        "name": MARKETPLACE,
        "owner": {"name": "lcc"},
        "plugins": [{"name": "lcc", "source": "./lcc"}],
    }
    (folder / ".claude-plugin/marketplace.json").write_text(json.dumps(listing))
    run_program("claude", "plugin", "marketplace", "add", str(folder))
