"""Find the threads of one project folder, by reading the start and the end of each rollout."""

from __future__ import annotations

import mmap
from collections.abc import Iterator
from pathlib import Path

from lcc import InputError
from lcc.plugin import Source
from lcc_transcripts._shared.records import Record, as_dict, as_str, parse, read_lines
from lcc_transcripts.codex import files
from lcc_transcripts.codex.records import is_item, is_prompt, payload_of, read_header


def rollouts_of_project(project: Path) -> list[Path]:
    """The current file of each thread that the user could resume in that folder."""
    current = {}
    for path in sorted(files.all_rollouts(files.codex_home()), key=files.precedence):
        current[files.thread_of(path)] = path
    found = []
    for path in current.values():
        try:
            if not files.is_archived(path) and _is_conversation_in(path, project):
                found.append(path)
        except (InputError, OSError):
            continue  # another project's unreadable file must not stop this one
    return found


def _is_conversation_in(path: Path, project: Path) -> bool:
    lines = read_lines(Source(path))
    header = read_header(lines)
    if not header:
        return False
    meta = payload_of(header)
    started_by = as_dict(meta.get("source"))
    if "subagent" in started_by or "internal" in started_by:
        return False
    folder = Path(_last_cwd(path) or as_str(meta.get("cwd")))
    if not (folder.is_absolute() and files.is_same_file(folder, project)):
        return False
    if meta.get("history_base"):
        return True  # a fork has its parent's conversation
    return any(_is_conversation(line.record) for line in lines)


def _is_conversation(record: Record) -> bool:
    """Whether a record is more than the context with which Codex opens every thread."""
    if not is_item(record):
        return record.get("type") == "compacted"
    item = payload_of(record)
    return is_prompt(item) or item.get("role") in ("assistant", None)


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
            lines = [line for line in stream if word in line]
        yield from reversed(lines)
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        position = data.rfind(word)
        while position >= 0:
            start = data.rfind(b"\n", 0, position) + 1
            data.seek(start)
            yield data.readline()
            position = data.rfind(word, 0, start)
