"""Where pi keeps its settings and sessions, and whether it has one of them open."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lcc import InputError
from lcc.plugin import Session, Source
from lcc_transcripts._shared.records import Record, as_dict, as_str, parse, read_lines
from lcc_transcripts._shared.system import files_below, is_same_folder
from lcc_transcripts.pi import CLIENT

_PROCESS_NAMES = ("pi", "pi-rpc", "pi.exe")


def agent_folder() -> Path:
    return Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser().absolute()


def settings_files(project: Path) -> list[Record]:
    """Return the user's settings and then the project's. pi passes over a broken file too."""
    found = []
    for folder in (agent_folder(), project / ".pi"):
        with suppress(OSError, ValueError, RecursionError):
            found.append(as_dict(parse((folder / "settings.json").read_bytes())))
    return found


def usual_folder() -> Path:
    return agent_folder() / "sessions"


def _chosen_folders() -> list[Path]:
    """Return the folders that a variable or a setting puts in the usual one's place."""
    names = [os.environ.get("PI_CODING_AGENT_SESSION_DIR", "")]
    for settings in settings_files(Path.cwd()):
        names.append(as_str(settings.get("sessionDir")))
    return [Path(name).expanduser().absolute() for name in names if name]


def is_in_session_folder(path: Path) -> bool:
    usual = usual_folder()
    if path.absolute().is_relative_to(usual) or path.resolve().is_relative_to(usual.resolve()):
        return True
    return any(is_same_folder(str(folder), path.parent) for folder in _chosen_folders())


def _session_files(session_id: str | None) -> list[Path]:
    """Return every file, or those with this id in their names. The running session comes first."""
    paths = sorted(files_below(usual_folder(), "*.jsonl"))
    for folder in _chosen_folders():
        # Such a folder may hold other things too.
        paths += [path for path in sorted(folder.glob("*.jsonl")) if header_of(path)]
    paths = [path for path in paths if (session_id or "") in path.name]
    running = os.environ.get("PI_SESSION_FILE")  # which `--session-dir` may have put anywhere
    if running and os.path.isfile(running):
        paths.insert(0, Path(running))
    return list(dict.fromkeys(paths))


def _id_in_name(path: Path) -> str:
    return path.stem.partition("_")[2] or path.stem


def header_of(path: Path) -> Record:
    with suppress(InputError, OSError):
        for line in read_lines(Source(path)):
            return line.record if line.record.get("type") == "session" else {}
    return {}


def _has_a_response(path: Path) -> bool:
    with suppress(InputError, OSError):
        for line in read_lines(Source(path)):
            if as_dict(line.record.get("message")).get("role") == "assistant":
                return True
    return False


def list_sessions(project: Path | None, session_id: str | None) -> Iterator[Session]:
    for path in _session_files(session_id):
        header = header_of(path)
        found_id = as_str(header.get("id")) or _id_in_name(path)
        if session_id not in (None, found_id):
            continue
        if project:
            is_here = is_same_folder(as_str(header.get("cwd")), project)
            if not (is_here and _has_a_response(path)):
                continue
        yield Session(CLIENT, found_id, path)


def process_in(cwd: str) -> int | None:
    """Return the id of a pi that runs in this folder. It does not say which session it has open."""
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):  # Windows may refuse even a name
            names = {process.name()}
            if names == {"node"}:  # on macOS, the title that pi sets is only in its command line
                names = set(process.cmdline()[:1])
            if not names.isdisjoint(_PROCESS_NAMES) and is_same_folder(cwd, Path(process.cwd())):
                return int(process.pid)
    return None
