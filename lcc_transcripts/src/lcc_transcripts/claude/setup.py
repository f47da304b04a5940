"""Install the Claude Code plugin from the copy inside this package, and remove it."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Iterator, Sequence

from lcc import InputError
from lcc.plugin import Services, make_private_folder
from lcc_transcripts._shared.programs import run_program
from lcc_transcripts._shared.records import Record
from lcc_transcripts.claude.installation import (
    MARKETPLACE,
    PLUGIN,
    check_options,
    check_version,
    configured_options,
    has_marketplace,
    installed_plugin,
)
from lcc_transcripts.claude.plugin_files import (
    MANIFEST,
    SHIPPED_FOLDER,
    is_current,
    marketplace_folder,
    write_copy,
)

_PATTERN_OF_TYPE = {"boolean": "true|false", "number": r"-?(0|[1-9]\d*)(\.\d+)?", "string": ".*"}


def install(services: Services, given: Sequence[str]) -> Iterator[str]:
    """Install the plugin with each given `KEY=VALUE`, and yield a sentence for each change."""
    check_version()
    options = _choose_options(services, given)
    if _needs_fresh_copy(options):
        yield from remove(services)
        _add_marketplace(services)
        yield (
            f"Copied the plugin to {marketplace_folder(services)}, "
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
    folder = marketplace_folder(services)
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
    if plugin is None or not plugin.enabled or not is_current(plugin.folder):
        return True
    cleared = configured_options().keys() - options.keys()
    return bool(cleared)


def _add_marketplace(services: Services) -> None:
    folder = marketplace_folder(services)
    make_private_folder(folder / ".claude-plugin")
    write_copy(services)
    listing = {
        "name": MARKETPLACE,
        "owner": {"name": "lcc"},
        "plugins": [{"name": "lcc", "source": "./lcc"}],
    }
    (folder / ".claude-plugin/marketplace.json").write_text(json.dumps(listing), "utf-8")
    run_program("claude", "plugin", "marketplace", "add", str(folder))
