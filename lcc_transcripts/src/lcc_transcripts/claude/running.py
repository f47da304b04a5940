"""Whether a running Claude Code has a session open. Each writes `sessions/<pid>.json`."""

from __future__ import annotations

import os
from pathlib import Path

from lcc_transcripts._shared.records import Record, as_count, as_dict, as_str, parse
from lcc_transcripts.claude.folder import config_folder

_PROC = Path("/proc")
_CLOCK_SLACK_SECONDS = 2
# Positions in /proc/PID/stat, counted from after the process's name.
_STATE_FIELD = 0
_START_FIELD = 19
_ENDED_STATES = ("Z", "X")


def process_with(session: str) -> int | None:
    """The id of a process that has the session open."""
    for path in sorted(config_folder().glob("sessions/*.json")):
        try:
            entry = as_dict(parse(path.read_bytes()))
        except (OSError, ValueError, RecursionError):
            continue
        if entry.get("sessionId") == session and as_count(entry.get("pid")):
            pid = _running_pid(entry)
            if pid:
                return pid
    return None


def _running_pid(entry: Record) -> int | None:
    """The pid of the entry's client, unless it has ended. Its pid may be another's by now."""
    pid: int = entry["pid"]
    ticks = as_str(entry.get("procStart"))
    if not ticks.isdecimal() or not (_PROC / "self" / "stat").exists():
        return pid if _runs_since(pid, as_count(entry.get("startedAt"))) else None
    if _start_ticks(pid) == ticks:
        return pid
    # A client in a container records the pid that it has there.
    for name in os.listdir(_PROC):
        if name.isdecimal() and _start_ticks(int(name)) == ticks and _inner_pid(name) == str(pid):
            return int(name)
    return None


def _start_ticks(pid: int) -> str | None:
    """When a live process started, as Linux counts it and the client records it."""
    try:
        stat = (_PROC / str(pid) / "stat").read_bytes()
    except OSError:
        return None
    # The process's name, in brackets, may itself have spaces and brackets.
    _, _, after_name = stat.rpartition(b")")
    fields = after_name.decode().split()
    if not fields or fields[_STATE_FIELD] in _ENDED_STATES:
        return None
    return fields[_START_FIELD]


def _inner_pid(pid: str) -> str | None:
    """The pid that a process has inside its own container."""
    try:
        status = (_PROC / pid / "status").read_text("utf-8", errors="replace")
    except OSError:
        return None
    for line in status.splitlines():
        if line.startswith("NSpid:"):
            return line.split()[-1]
    return None


def _runs_since(pid: int, milliseconds: int) -> bool:
    """Whether a process runs, and already ran at that time, if one is given."""
    import psutil

    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return False
        created: float = process.create_time()
    except (psutil.NoSuchProcess, OverflowError):
        return False
    except psutil.AccessDenied:
        return True
    return not milliseconds or created <= milliseconds / 1000 + _CLOCK_SLACK_SECONDS
