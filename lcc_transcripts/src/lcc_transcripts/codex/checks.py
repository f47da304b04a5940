"""Check that Codex and its registration of the MCP server are in working order."""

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
    read_registration,
    variables_passed_on,
)
from lcc_transcripts.codex.setup import require_mcp_package
from lcc_transcripts.codex.variables import S3_ENDPOINT, missing_variables

_PROGRAM = "Codex"
_SERVER = "Its MCP server"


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
        server = read_registration()
        if not server:
            advice = "not registered; `lcc setup codex` gives Codex recall and search"
            return Finding(Status.NOTE, _SERVER, advice)
        require_mcp_package()
        fault = _fault_of(server, services)
    except LccError as error:
        return Finding(Status.FIX, _SERVER, str(error))
    if fault:
        return Finding(Status.FIX, _SERVER, f"{fault}; run `lcc setup codex`")
    return Finding(Status.OK, _SERVER, f"registered in {config_path()}")


def _fault_of(server: Registration, services: Services) -> str:
    """What setup would repair in a registration, or an empty string."""
    command = str(server.get("command"))
    if not shutil.which(command):
        return f"`{command}` cannot be found"
    if not (server.get("required") and "deferred" in server.get("omit_tools_from", ())):
        return "recall is not listed in the first request"
    missing = missing_variables(server, services)
    if len(missing) > 1:
        return f"Codex does not pass it {missing[0]} and {len(missing) - 1} more"
    if missing:
        return f"Codex does not pass it {missing[0]}"
    return ""


def may_hide_s3_endpoint() -> bool:
    """Whether Codex started this process without the variables that choose an S3 endpoint."""
    if os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL"):
        return False
    try:
        server = read_registration()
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
