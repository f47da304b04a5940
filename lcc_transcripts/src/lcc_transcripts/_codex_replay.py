"""Replay a Codex rollout as the client does, keeping only what is still live."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from lcc import InputError
from lcc.plugin import Source
from lcc_transcripts._builder import role_of
from lcc_transcripts._records import (
    Line,
    Record,
    as_count,
    as_dict,
    as_list,
    as_str,
    name_of,
    read_again,
    read_lines,
)
from lcc_transcripts._system import files_below

_FOLDERS = ("sessions", "archived_sessions")
_MAX_FORK_DEPTH = 200
_LARGEST_EVENT_BYTES = 100_000
"""Events repeat images and outputs for the terminal. Larger ones stay in the original only."""


def codex_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser()


def rollouts(home: Path, thread: str = "") -> Iterator[Path]:
    pattern = f"rollout-*{glob.escape(Path(thread).name)}.jsonl*"
    return (path for folder in _FOLDERS for path in files_below(home / folder, pattern))


def is_header(record: Record) -> bool:
    """The first rollouts had a bare header, and bare items after it."""
    bare = "type" not in record and {"id", "timestamp", "instructions"} <= record.keys()
    return bare or (record.get("type") == "session_meta" and "payload" in record)


def payload_of(record: Record) -> Record:
    return as_dict(record["payload"]) if "payload" in record else record


def is_item(record: Record) -> bool:
    return record.get("type") == "response_item" or ("payload" not in record and "type" in record)


def _is_prompt(item: Record) -> bool:
    texts = [as_str(as_dict(part).get("text")) for part in as_list(item.get("content"))]
    return item.get("role") == "user" and all(role_of("user", text) == "user" for text in texts)


def _parent_file(source: Source, thread: str) -> Path:
    path = source.path.resolve() if source.path else None
    homes = [up.parent for up in (path.parents if path else ()) if up.name in _FOLDERS]
    found = [*path.parent.glob(f"*{glob.escape(Path(thread).name)}.jsonl")] if path else []
    found = found or [file for home in (*homes, codex_home()) for file in rollouts(home, thread)]
    if plain := [file for file in found if file.suffix == ".jsonl"]:
        return plain[0]
    state = (
        f"is compressed; unpack {found[0]}" if found else "was not found; put it beside the fork"
    )
    raise InputError(f"{name_of(source)} is a fork of thread {thread}, whose rollout {state}")


def with_ancestry(
    source: Source, notices: list[str], parents: list[Path]
) -> Iterator[tuple[Source, Line]]:
    """The header, then the history of a fork's parents, then the file's own records.

    It adds to `notices`, and lists the `parents` that it reads.
    """
    lineage: list[tuple[Source, int | None]] = [(source, None)]
    headers: list[Line] = []
    while len(lineage) <= _MAX_FORK_DEPTH:
        found = (line for line in read_lines(lineage[-1][0], []) if is_header(line.record))
        headers.append(next(found, Line(0, 0, 0, {})))
        base = as_dict(payload_of(headers[-1].record).get("history_base"))
        if not (thread := as_str(base.get("thread_id"))):
            break
        parent = _parent_file(lineage[-1][0], thread)
        parents.append(parent)
        lineage.append((Source(parent), as_count(base.get("end_ordinal_exclusive"))))
    else:
        raise InputError(f"{name_of(source)} is a fork whose parents go round in a circle")
    yield source, headers[0]
    for file, end in reversed(lineage):
        reached = 0
        for line in read_lines(file, notices if end is None else []):
            reached = as_count(line.record.get("ordinal")) + 1
            if end is not None and reached > end:
                break
            if not is_header(line.record):
                yield file, line
        if end and reached < end:
            raise InputError(f"{name_of(file)} ends before the point where its fork begins")


@dataclass(slots=True, eq=False)
class Entry:
    """Where a record lies. Until the end of the file, any of them may turn out to be dead."""

    source: Source
    offset: int
    size: int
    is_item: bool
    is_prompt: bool
    prompts: list[int]
    """In a checkpoint, the places of the prompts in its history."""
    history_end: int | None = None


def _shortened(checkpoint: Record, end: int) -> Record:
    payload = payload_of(checkpoint)
    lists = (key for key in payload if key.startswith("replacement_history"))
    return checkpoint | {"payload": payload | {key: as_list(payload[key])[:end] for key in lists}}


class Replay:
    def __init__(self, header: Record) -> None:
        self.header = header
        self.entries: list[Entry] = []
        self.left_out = 0

    def add(self, source: Source, line: Line) -> Entry | None:
        record, payload = line.record, payload_of(line.record)
        if payload.get("type") == "thread_rolled_back":
            for _ in range(as_count(payload.get("num_turns"))):
                if not self._drop_turn():
                    break
            return None
        if record.get("type") == "event_msg" and line.size > _LARGEST_EVENT_BYTES:
            return None
        prompts = []
        if record.get("type") == "compacted":
            history = payload.get("replacement_history")
            prompts = [n for n, item in enumerate(as_list(history)) if _is_prompt(as_dict(item))]
            items = sum(entry.is_item for entry in self.entries)
            # Without a replacement, the client rebuilds one from the earlier prompts.
            self.entries = [e for e in self.entries if history is None and e.is_prompt]
            self.left_out += items - len(self.entries)
        item = is_item(record)
        entry = Entry(source, line.offset, line.size, item, item and _is_prompt(payload), prompts)
        self.entries.append(entry)
        return entry

    def _drop_turn(self) -> bool:
        for index in reversed(range(len(self.entries))):
            entry = self.entries[index]
            if entry.is_prompt or entry.prompts:
                if entry.prompts:
                    entry.history_end = entry.prompts.pop()
                end = index if entry.is_prompt else index + 1
                self.left_out += sum(each.is_item for each in self.entries[end:])
                del self.entries[end:]
                return True
        return False

    def records(self) -> Iterator[Record]:
        for source, entries in groupby(self.entries, lambda entry: entry.source):
            with source.open() as stream:
                for entry in entries:
                    record, end = read_again(stream, entry.offset, entry.size), entry.history_end
                    yield record if end is None else _shortened(record, end)
