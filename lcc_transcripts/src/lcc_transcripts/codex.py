"""Codex CLI rollouts: `$CODEX_HOME/sessions/YYYY/MM/DD/rollout-<time>-<thread id>.jsonl`."""

from __future__ import annotations

import re
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lcc import InputError
from lcc.plugin import Copy, Edits, PluginInfo, Source, Stretch, Usage, hookimpl
from lcc_transcripts._builder import CALL_ITEMS, Builder
from lcc_transcripts._codex_replay import (
    Entry,
    Replay,
    codex_home,
    is_header,
    is_item,
    payload_of,
    rollouts,
    with_ancestry,
)
from lcc_transcripts._records import (
    UUID,
    Record,
    as_count,
    as_dict,
    as_list,
    as_str,
    dump_line,
    name_of,
    opens_with,
    read_lines,
)
from lcc_transcripts._slots import apply_edits
from lcc_transcripts._system import COPY, MAKE_FOLDER, command

_FILE_NAME = rf"rollout-\d{{4}}-\d\d-\d\dT\d\d-\d\d-\d\d-({UUID})"
_OPENS = ("reasoning", *CALL_ITEMS)
"""Besides a message, the items with which a response can begin."""
_FORK_KEYS = ("history_base", "forked_from_id", "forked_from_ordinal_exclusive")


def _renamed(payload: Record, keys: tuple[str, ...], thread: str) -> Record:
    return payload | {key: thread for key in keys if thread and key in payload}


def _without_usage(record: Record) -> Record:
    """With the old figure, the client would summarise at once."""
    payload = as_dict(record.get("payload"))
    if last := as_dict(as_dict(payload.get("info")).get("last_token_usage")):
        info = payload["info"] | {"last_token_usage": dict.fromkeys(last, 0)}
        return record | {"payload": payload | {"info": info}}
    return record


class Rollout:
    def __init__(
        self, source: Source, replay: Replay, notices: list[str], parents: list[Path]
    ) -> None:
        self._source, self._header, self._records = source, replay.header, list(replay.records())
        meta = payload_of(replay.header)
        builder = Builder(as_str(meta.get("cwd")))
        self.summarised = 0
        self.starts: dict[Entry | None, int] = {}
        """For each record, how many blocks come before it."""
        for index, record in enumerate(self._records):
            self.starts[replay.entries[index]] = len(builder.blocks)
            payload = payload_of(record)
            if is_item(record):
                builder.item((index, "payload") if payload is not record else (index,), payload)
            elif record.get("type") == "compacted":
                history = list(map(as_dict, as_list(payload.get("replacement_history"))))
                for place, item in enumerate(history):
                    builder.item((index, "payload", "replacement_history", place), item)
                if not history:
                    builder.message("system", as_str(payload.get("message")))
                # A summary made by the server is encrypted, and one by a tool has no message.
                self.summarised = len(builder.blocks) * bool(payload.get("message"))
        self._slots = builder.slots
        transcript = builder.transcript(as_str(meta.get("id")), replay.left_out, notices)
        self.transcript = replace(transcript, also_read=tuple(parents))

    def name_copy(self, output: Path | None) -> Copy:
        named = output and re.fullmatch(_FILE_NAME + r"\.jsonl", output.name)
        thread = named[1] if named else str(uuid.uuid4())
        name = f"rollout-{time.strftime('%Y-%m-%dT%H-%M-%S')}-{thread}.jsonl"
        path = output or (self._source.path and self._source.path.with_name(name))
        if not path:
            return Copy(None, thread)
        resume, sessions = command("codex", "resume", thread), codex_home() / "sessions"
        if (output and not named) or not path.resolve().is_relative_to(sessions.resolve()):
            resume = f"{command(COPY, path.resolve(), sessions / name)} && {resume}"
            if not sessions.is_dir():
                resume = f"{command(*MAKE_FOLDER, sessions)} && {resume}"
        return Copy(path, thread, resume)

    def render(self, edits: Edits, copy: Copy) -> Iterator[bytes]:
        """A fork's copy holds its parents' history too, so it is no longer a fork."""
        meta = {k: v for k, v in payload_of(self._header).items() if k not in _FORK_KEYS}
        meta = _renamed(meta, ("id", "session_id"), copy.session)
        header = self._header | {"payload": meta} if "payload" in self._header else meta
        yield dump_line(header | {"ordinal": 0} if "ordinal" in header else header)
        for record in apply_edits(self._records, self._slots, edits):
            if "thread_id" in (payload := as_dict(record.get("payload"))) and not is_item(record):
                renamed = _renamed(payload, ("thread_id", "session_id"), copy.session)
                yield dump_line(record | {"payload": renamed})
            else:
                yield dump_line(_without_usage(record))


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="Codex CLI rollouts")


@hookimpl
def lcc_read_document(source: Source) -> Rollout | None:
    if not opens_with(source, is_header):
        return None
    notices: list[str] = []
    parents: list[Path] = []
    lines = with_ancestry(source, notices, parents)
    replay = Replay(next(lines)[1].record)
    for file, line in lines:
        replay.add(file, line)
    rollout = Rollout(source, replay, notices, parents)
    if not rollout.transcript.blocks:
        raise InputError(f"{name_of(source)} is a Codex rollout with no messages")
    return rollout


def _stretch(source: Source, replay: Replay, billed: list[tuple[Entry | None, Record]]) -> Stretch:
    rollout = Rollout(source, replay, [], [])
    usage, position = [], 0
    for entry, used in billed:
        total = as_count(used.get("input_tokens"))
        read = as_count(used.get("cached_input_tokens"))
        written = as_count(used.get("cache_write_input_tokens"))
        position = rollout.starts.get(entry, position)
        usage.append(Usage(position, max(total - read - written, 0), written, read))
    return Stretch(rollout.transcript, tuple(usage), rollout.summarised)


@hookimpl
def lcc_read_history(source: Source) -> Iterator[Stretch]:
    lines = with_ancestry(source, [], [])
    replay = Replay(next(lines)[1].record)
    own_from = as_count(replay.header.get("ordinal"))  # a fork's parents were billed on their own
    billed: list[tuple[Entry | None, Record]] = []
    running_total, response = None, None
    for file, line in lines:
        record = line.record
        if record.get("type") == "compacted":
            yield _stretch(source, replay, billed)
            billed = []
        entry = replay.add(file, line)
        payload = payload_of(record)
        if is_item(record) and (
            payload.get("role") == "assistant" or payload.get("type") in _OPENS
        ):
            response = response or entry
        info = as_dict(payload.get("info")) if payload.get("type") == "token_count" else {}
        used = as_dict(info.get("last_token_usage"))
        # The event repeats without a new response, and then the running total stands still.
        if used and info.get("total_token_usage", object()) != running_total:
            if as_count(used.get("input_tokens")) and as_count(record.get("ordinal")) >= own_from:
                billed.append((response or entry, used))
            running_total, response = info.get("total_token_usage"), None
    yield _stretch(source, replay, billed)


def _is_main_thread_of(path: Path, project: Path) -> bool:
    with suppress(InputError, OSError, StopIteration):
        meta = payload_of(next(read_lines(Source(path), [])).record)
        return meta.get("cwd") == str(project) and "subagent" not in as_dict(meta.get("source"))
    return False


@hookimpl
def lcc_find_sessions(project: Path | None, session: str | None) -> Iterator[Path]:
    found = rollouts(codex_home(), session or "")
    return (path for path in found if not project or _is_main_thread_of(path, project))
