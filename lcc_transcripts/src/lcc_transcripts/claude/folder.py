"""Claude Code's own folder, and which of the sessions in it belong to a project."""

from __future__ import annotations

import glob
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from lcc import InputError
from lcc.plugin import Source
from lcc_transcripts._shared.records import UUID, Record, as_dict, as_list, as_str, read_lines
from lcc_transcripts._shared.system import files_below
from lcc_transcripts.claude.nodes import SYNTHETIC

_LONGEST_FOLDER_NAME = 200
_NAMED_AFTER_A_PATH = re.compile("-|[A-Za-z]--")
_TAIL_BYTES = 64 * 1024
_COMMAND_TAGS = ("<command-", "<local-command-")


def config_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()


def projects_folder() -> Path:
    return config_folder() / "projects"


def is_own_session(path: Path, session: str) -> bool:
    """Whether the client keeps this very file as that session, whatever links lead to it."""
    if not re.fullmatch(UUID, session):
        return False
    return any(_is_same(candidate, path) for candidate in files_of_session(session))


def files_of_session(session: str) -> Iterator[Path]:
    """The files that are named after a session's id, or after a subagent's as `agent-ID`."""
    folders = "*/*/subagents/**" if session.startswith("agent-") else "*"
    name = glob.escape(Path(session).name)
    return projects_folder().glob(f"{folders}/{name}.jsonl")


def all_files() -> Iterator[Path]:
    """Every session file, those of subagents too."""
    return files_below(projects_folder(), "*.jsonl")


def files_of_project(project: Path) -> Iterable[Path]:
    """The sessions that were started in `project`, or moved there, and are not empty.

    Several projects can share a folder's name, so each session's own record decides. The folders
    that are named after other paths are read only if the rest hold nothing.
    """
    likely = []
    others = []
    for folder in projects_folder().glob("*/"):
        is_chosen = folder.name == os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME")
        if is_chosen or _is_named_after(folder, project):
            likely.append(folder)
        elif _NAMED_AFTER_A_PATH.match(folder.name):
            others.append(folder)
        else:
            likely.append(folder)
    return _sessions_in(likely, project) or _sessions_in(others, project)


def _sessions_in(folders: list[Path], project: Path) -> list[Path]:
    found = []
    for folder in folders:
        for path in folder.glob("*.jsonl"):
            try:
                if not path.name.startswith("agent-") and _belongs_to(path, project):
                    found.append(path)
            except (OSError, ValueError, InputError):
                continue  # one unreadable file must not hide the others
    return found


def _is_same(one: str | Path, other: str | Path) -> bool:
    try:
        return os.path.samefile(one, other)
    except (OSError, ValueError):
        return False


def _is_named_after(folder: Path, project: Path) -> bool:
    """Whether the client would give a project's folder this name."""
    for spelling in (str(project), os.path.realpath(project)):
        text = unicodedata.normalize("NFC", spelling)
        # The client replaces UTF-16 units, of which an emoji has two.
        text = re.sub("[\U00010000-\U0010ffff]", "--", text)
        name = re.sub("[^A-Za-z0-9]", "-", text)
        if len(name) > _LONGEST_FOLDER_NAME:
            if folder.name.startswith(name[:_LONGEST_FOLDER_NAME]):  # a hash follows
                return True
        elif folder.name == name:
            return True
    return False


def _belongs_to(path: Path, project: Path) -> bool:
    """Whether a session file is one of the project's, and is not empty."""
    started_in = _starting_folder(path)
    if started_in is None:
        return False
    home = _relocated_folder(path) or started_in
    if home == str(project) or _is_same(home, project):
        return True
    if not _is_named_after(path.parent, project):
        return False
    # A copy may open after a `cd`, and a session that was moved by hand with any other path.
    for folder in (Path(home), *Path(home).parents):
        if folder.is_absolute() and _is_named_after(path.parent, folder):
            return folder == project or _is_same(folder, project)
    return True


def _starting_folder(path: Path) -> str | None:
    """The first folder that a session records, or None if nothing was said in it."""
    cwd = ""
    for line in read_lines(Source(path), []):
        cwd = cwd or as_str(line.record.get("cwd"))
        if _is_conversation(line.record):
            return cwd
    return None


def _is_conversation(record: Record) -> bool:
    """Whether a record is a prompt or a response, and not just the trace of a slash command."""
    message = as_dict(record.get("message"))
    if record.get("isSidechain") or record.get("isMeta"):
        return False
    if record.get("type") == "assistant":
        return message.get("model") != SYNTHETIC
    if record.get("type") != "user":
        return False
    text = as_str(message.get("content"))
    blocks = as_list(message.get("content"))
    if blocks:
        first = as_dict(blocks[0])
        if "text" not in first:
            return True  # an image, say
        text = as_str(first["text"])
    return bool(text) and not text.startswith(_COMMAND_TAGS)


def _relocated_folder(path: Path) -> str:
    """The folder to which the client last moved a session, which it repeats near the end."""
    with path.open("rb") as stream:
        stream.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        tail = stream.read()
    if b'"relocatedCwd"' not in tail:
        return ""
    folder = ""
    for line in read_lines(Source(data=tail), []):
        folder = as_str(line.record.get("relocatedCwd")) or folder
    return folder
