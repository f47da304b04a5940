"""What `lcc doctor` says about Claude Code and the plugin."""

from __future__ import annotations

import shutil

from lcc import LccError
from lcc.plugin import Finding, Services, Status
from lcc_transcripts._shared.programs import find_program
from lcc_transcripts.claude.installation import (
    PLUGIN,
    check_options,
    check_version,
    configured_options,
    installed_plugin,
    user_settings,
)
from lcc_transcripts.claude.plugin_files import is_current

_CLIENT_SUBJECT = "Claude Code"
_PLUGIN_SUBJECT = "Its plugin"


def check_installation(services: Services) -> list[Finding]:
    return [_check_client(), _check_plugin(services)]


def _check_client() -> Finding:
    if not find_program("claude"):
        return Finding(Status.NOTE, _CLIENT_SUBJECT, "not on PATH")
    try:
        return Finding(Status.OK, _CLIENT_SUBJECT, check_version())
    except LccError as error:
        return Finding(Status.FIX, _CLIENT_SUBJECT, str(error))


def _check_plugin(services: Services) -> Finding:
    try:
        command = _command_of_working_plugin(services)
    except LccError as error:
        return Finding(Status.FIX, _PLUGIN_SUBJECT, str(error))
    if command is None:
        advice = "not installed; `lcc setup claude` replaces /compact"
        return Finding(Status.NOTE, _PLUGIN_SUBJECT, advice)
    return Finding(Status.OK, _PLUGIN_SUBJECT, f"installed, and runs {command}")


def _command_of_working_plugin(services: Services) -> str | None:
    """The `lcc` that the plugin runs, or `None` without the plugin. Raises if it cannot work."""
    if not find_program("claude"):
        return None
    plugin = installed_plugin()
    if plugin is None:
        return None
    if not plugin.enabled:
        raise LccError(f"disabled; run `claude plugin enable {PLUGIN}`")
    if user_settings().get("disableAllHooks"):
        raise LccError("disableAllHooks in Claude Code's settings.json stops it; take that out")
    options = configured_options()
    command = str(options.get("command") or "lcc")
    if not shutil.which(command):
        raise LccError(f"it runs `{command}`, which cannot be found; run `lcc setup claude`")
    if not is_current(plugin.folder):
        raise LccError("it is from another version of lcc; run `lcc setup claude`")
    check_options(services, options)
    return command
