"""Find Codex's rollouts: by thread, by project, or as the parent of a fork."""

from __future__ import annotations

import mmap
import os
import re
from collections.abc import Iterator
from pathlib import Path

from lcc import InputError
from lcc.plugin import Source
from lcc_transcripts._shared.records import (
    UUID,
    Record,
    as_dict,
    as_str,
    name_of,
    parse,
    read_lines,
)
from lcc_transcripts._shared.system import files_below
from lcc_transcripts.codex.records import is_header, is_item, is_prompt, payload_of

ACTIVE = "sessions"
ARCHIVED = "archived_sessions"
_SUFFIXES = (".jsonl", ".jsonl.zst")
_IDS = re.compile(rf"({UUID})(?:_({UUID}))?\.jsonl")
"""A thread that goes back to an earlier turn gets a new file, with a second id in its name."""


def codex_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser()


def rollouts(home: Path) -> Iterator[Path]:
    for folder in (ACTIVE, ARCHIVED):
        for path in files_below(home / folder, "rollout-*"):
            if path.name.endswith(_SUFFIXES):
                yield path


def unpacked_path(path: Path) -> Path:
    return path.with_name(path.name.removesuffix(".zst"))


def thread_of(path: Path) -> str:
    """The thread id in a rollout's name, or the name itself if it has none."""
    ids = _IDS.search(path.name)
    return ids[1] if ids else unpacked_path(path).name


def _precedence(path: Path) -> tuple[str, bool]:
    """Sorts a thread's files so that the one that Codex writes to comes last."""
    ids = _IDS.search(path.name)
    later_id = ids[2] if ids else None
    return later_id or "", path.suffix == ".jsonl"


def rollouts_of_thread(thread: str) -> list[Path]:
    """The files of one thread, the current one first."""
    found = []
    for path in rollouts(codex_home()):
        if thread_of(path) == thread or _has_id(path, thread):
            found.append(path)
    return sorted(found, key=_precedence, reverse=True)


def _has_id(path: Path, rollout_id: str) -> bool:
    return unpacked_path(path).name.endswith(f"{rollout_id}.jsonl")


def own_entry(path: Path) -> Path | None:
    """The name under which Codex knows this file, or `None` if it is not in Codex's folders."""
    for candidate in rollouts_of_thread(thread_of(path.resolve())):
        if _is_same_file(candidate, path):
            return candidate
    return None


def is_current(entry: Path) -> bool:
    """Whether Codex still writes to this file, and has not moved its thread on to another."""
    current = rollouts_of_thread(thread_of(entry))[0]
    return _precedence(current) == _precedence(entry)


def is_archived(entry: Path) -> bool:
    return entry.is_relative_to(codex_home() / ARCHIVED)


def parent_file(fork: Source, rollout_id: str) -> Path:
    """Look beside the fork, then in the Codex home that holds it, then in the user's own."""
    if fork.sealed:
        raise InputError("this rollout is a fork, and lcc opens no file that a tool argument names")
    places: list[Iterator[Path]] = []
    if fork.path:
        path = fork.path.resolve()
        places.append(path.parent.glob("*.jsonl*"))
        for folder in path.parents:
            if folder.name in (ACTIVE, ARCHIVED):
                places.append(rollouts(folder.parent))
    places.append(rollouts(codex_home()))
    for place in places:
        found = [file for file in place if _has_id(file, rollout_id)]
        if found:
            return max(found, key=_precedence)
    raise InputError(
        f"{name_of(fork)} is a fork of thread {rollout_id}, whose rollout was not found; "
        "put it beside the fork"
    )


def rollouts_of_project(project: Path) -> Iterator[Path]:
    """The current file of each thread that the user could resume in that folder."""
    current = {}
    for path in sorted(rollouts(codex_home()), key=_precedence):
        current[thread_of(path)] = path
    for path in current.values():
        try:
            if not is_archived(path) and _is_conversation_in(path, project):
                yield path
        except (InputError, OSError):
            continue  # another project's unreadable file must not stop this one


def _is_conversation_in(path: Path, project: Path) -> bool:
    records = (line.record for line in read_lines(Source(path), []))
    header = next(filter(is_header, records), None)
    if header is None:
        return False
    meta = payload_of(header)
    if as_dict(meta.get("source")).keys() & {"subagent", "internal"}:
        return False
    folder = Path(_last_cwd(path) or as_str(meta.get("cwd")))
    if not (folder.is_absolute() and _is_same_file(folder, project)):
        return False
    return bool(meta.get("history_base")) or any(map(_is_conversation, records))


def _is_conversation(record: Record) -> bool:
    """Whether a record is more than the context with which Codex opens every thread."""
    if not is_item(record):
        return record.get("type") == "compacted"
    item = payload_of(record)
    return is_prompt(item) or item.get("role") in ("assistant", None)


def _is_same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except (OSError, ValueError):
        return one == other


def _last_cwd(path: Path) -> str:
    """The folder of the last turn. A thread can be resumed in another than it began in."""
    for line in _lines_from_end(path, b'"turn_context"'):
        try:
            record = as_dict(parse(line))
        except (ValueError, RecursionError):
            continue
        if record.get("type") == "turn_context":
            return as_str(payload_of(record).get("cwd"))
    return ""


def _lines_from_end(path: Path, word: bytes) -> Iterator[bytes]:
    """The lines that hold `word`, last first. Of a plain file, only the end is read."""
    if path.suffix == ".zst":
        with Source(path).open() as stream:
            yield from reversed([line for line in stream if word in line])
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        position = data.rfind(word)
        while position >= 0:
            start = data.rfind(b"\n", 0, position) + 1
            data.seek(start)
            yield data.readline()
            position = data.rfind(word, 0, start)
