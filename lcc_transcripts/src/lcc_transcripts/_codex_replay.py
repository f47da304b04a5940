"""Replay a Codex rollout as the client does, keeping only what is still live."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator
from pathlib import Path

from lcc import InputError
from lcc.plugin import Source
from lcc_transcripts._builder import role_of
from lcc_transcripts._records import (
    Record,
    as_count,
    as_dict,
    as_list,
    as_str,
    name_of,
    read_lines,
)
from lcc_transcripts._system import files_below

_FOLDERS = ("sessions", "archived_sessions")
_MAX_FORK_DEPTH = 200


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


def with_ancestry(source: Source, notices: list[str], parents: list[Path]) -> Iterator[Record]:
    """The header, then the history of a fork's parents, then the file's own records.

    It adds to `notices`, and lists the `parents` that it reads.
    """
    lineage: list[tuple[Source, int | None]] = [(source, None)]
    headers: list[Record] = []
    while len(lineage) <= _MAX_FORK_DEPTH:
        records = (line.record for line in read_lines(lineage[-1][0], []))
        headers.append(next(filter(is_header, records), {}))
        base = as_dict(payload_of(headers[-1]).get("history_base"))
        if not (thread := as_str(base.get("thread_id"))):
            break
        parent = _parent_file(lineage[-1][0], thread)
        parents.append(parent)
        lineage.append((Source(parent), as_count(base.get("end_ordinal_exclusive"))))
    else:
        raise InputError(f"{name_of(source)} is a fork whose parents go round in a circle")
    yield headers[0]
    for file, end in reversed(lineage):
        reached = 0
        for line in read_lines(file, notices if end is None else []):
            reached = as_count(line.record.get("ordinal")) + 1
            if end is not None and reached > end:
                break
            if not is_header(line.record):
                yield line.record
        if end and reached < end:
            raise InputError(f"{name_of(file)} ends before the point where its fork begins")


class Replay:
    def __init__(self, header: Record) -> None:
        self.header = header
        self.records: list[Record] = []
        self.left_out = 0

    def add(self, record: Record) -> None:
        payload = payload_of(record)
        if payload.get("type") == "thread_rolled_back":
            for _ in range(as_count(payload.get("num_turns"))):
                if not self._drop_turn():
                    break
            return
        if record.get("type") == "compacted":
            items = list(filter(is_item, self.records))
            # Without a replacement, the client rebuilds one from the earlier prompts.
            rebuilt = payload.get("replacement_history") is None
            self.records = [item for item in items if rebuilt and _is_prompt(payload_of(item))]
            self.left_out += len(items) - len(self.records)
        self.records.append(record)

    def _drop_turn(self) -> bool:
        for index in reversed(range(len(self.records))):
            record = self.records[index]
            if is_item(record) and _is_prompt(payload_of(record)):
                self._cut(index)
                return True
            history = as_list(payload_of(record).get("replacement_history"))
            if prompts := [n for n, item in enumerate(history) if _is_prompt(as_dict(item))]:
                self._cut(index + 1)
                shortened = {
                    key: value[: prompts[-1]]
                    for key, value in payload_of(record).items()
                    if key.startswith("replacement_history") and isinstance(value, list)
                }
                self.records[index] = record | {"payload": payload_of(record) | shortened}
                return True
        return False

    def _cut(self, index: int) -> None:
        self.left_out += sum(map(is_item, self.records[index:]))
        del self.records[index:]
