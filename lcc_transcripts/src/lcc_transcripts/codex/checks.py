"""Check that Codex and its registrations of the MCP server and the hook are in working order."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from lcc import InputError, LccError
from lcc.plugin import Finding, Services, Status
from lcc_transcripts._shared.programs import find_program, run_program
from lcc_transcripts.codex.config import (
    Registration,
    config_path,
    open_config,
    open_hooks_file,
    registration_in,
    variables_passed_on,
)
from lcc_transcripts.codex.hook_entry import approval_of, find_entry, hook_command
from lcc_transcripts.codex.setup import HOW_TO_APPROVE, WAIT_SETTING, require_mcp_package
from lcc_transcripts.codex.variables import S3_ENDPOINT, missing_variables

_PROGRAM = "Codex"
_SERVER = "Its MCP server"
_HOOK = "Its hook"


def check_program() -> Finding:
    """The line of `lcc doctor` about Codex itself."""
    if not find_program("codex"):
        return Finding(Status.NOTE, _PROGRAM, "not on PATH")
    try:
        version = run_program("codex", "--version")
    except LccError as error:
        return Finding(Status.FIX, _PROGRAM, str(error))
    return Finding(Status.OK, _PROGRAM, version.strip())


def check_server(services: Services) -> Finding:
    """The line of `lcc doctor` about the registration."""
    try:
        config = open_config()
        server = registration_in(config)
        if not server:
            advice = "not registered; `lcc setup codex` gives Codex recall and search"
            return Finding(Status.NOTE, _SERVER, advice)
        require_mcp_package()
        fault = _fault_of(server, WAIT_SETTING in config.data(), services)
    except LccError as error:
        return Finding(Status.FIX, _SERVER, str(error))
    if fault:
        return Finding(Status.FIX, _SERVER, f"{fault}; run `lcc setup codex`")
    return Finding(Status.OK, _SERVER, f"registered in {config_path()}")


def _fault_of(server: Registration, is_awaited: bool, services: Services) -> str:
    """What setup would repair in a registration, or an empty string."""
    command = str(server.get("command"))
    if not shutil.which(command):
        return f"`{command}` cannot be found"
    if server.get("required"):
        return "Codex would not start without lcc"
    if not (is_awaited and "deferred" in server.get("omit_tools_from", ())):
        return "recall is not listed in the first request"
    if "enabled_tools" not in server:
        return "Codex is offered more tools than recall and search"
    missing = missing_variables(server, services)
    if len(missing) > 1:
        return f"Codex does not pass it {missing[0]} and {len(missing) - 1} more"
    if missing:
        return f"Codex does not pass it {missing[0]}"
    return ""


def check_hook(services: Services) -> list[Finding]:
    """The line of `lcc doctor` about the hook, if lcc is set up for Codex."""
    try:
        config = open_config()
        if not registration_in(config):
            return []
    except LccError:
        return []  # the line about the server says why
    try:
        entry = find_entry([config, open_hooks_file()])
        command = hook_command(services.executable())
    except LccError as error:
        return [Finding(Status.FIX, _HOOK, str(error))]
    if not entry:
        return [Finding(Status.FIX, _HOOK, "not registered; run `lcc setup codex`")]
    if entry.handler["command"] != command:
        advice = "it runs another lcc; `lcc setup codex` makes it run this one"
        return [Finding(Status.NOTE, _HOOK, advice)]
    approval = approval_of(entry, config)
    if approval.is_turned_off:
        return [Finding(Status.NOTE, _HOOK, "turned off in Codex, so a summary gets no note")]
    if not approval.is_given:
        return [Finding(Status.NOTE, _HOOK, f"not approved yet; {HOW_TO_APPROVE}")]
    return [Finding(Status.OK, _HOOK, f"approved, in {entry.file.path}")]


def may_hide_s3_endpoint() -> bool:
    """Whether Codex started this process without the variables that choose an S3 endpoint."""
    if os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL"):
        return False
    try:
        server = registration_in(open_config())
        passed_on = variables_passed_on(server)
    except (InputError, OSError):
        server = {}
        passed_on = set()
    return _is_started_by_codex(server) and not passed_on.issuperset(S3_ENDPOINT)


def _is_started_by_codex(server: Registration) -> bool:
    """Whether the environment looks like Codex's, since Codex does not name itself to a server.

    It puts a folder of its own on the PATH where it can, and it leaves out what a shell sets.
    """
    for folder in os.get_exec_path():
        if Path(folder).name.startswith("codex-arg0"):
            return True
    return bool(server) and "PWD" not in os.environ
