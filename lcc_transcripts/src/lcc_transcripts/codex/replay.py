"""Replay a Codex rollout as the client does, keeping only what is still live."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from lcc.plugin import Source
from lcc_transcripts._shared.records import (
    Line,
    Record,
    as_count,
    as_dict,
    as_list,
    as_str,
    read_again,
)
from lcc_transcripts.codex.history import unpack_checkpoint
from lcc_transcripts.codex.records import (
    is_item,
    is_own_checkpoint,
    is_prompt,
    kind_of,
    payload_of,
)

_LARGEST_EVENT_BYTES = 100_000
"""Events repeat images and outputs for the terminal. Larger ones stay in the original only."""
_LOGGED_PERCENT = 95
_SUMMARY_PERCENT = 90
"""Codex logs the first share of the model's window, and summarises at the second."""
_STATE_KINDS = (
    "dynamic_tools_updated",
    "task_started",
    "thread_settings_applied",
    "token_usage_record",
    "turn_context",
)


@dataclass(slots=True, eq=False)
class Entry:
    """Where a record lies. Until the end of the file, it may turn out not to be live."""

    source: Source
    offset: int
    size: int
    is_item: bool = False
    is_prompt: bool = False
    prompts: list[int] = field(default_factory=list)
    """In a checkpoint, the places of the prompts in its history."""
    history_end: int | None = None
    """In a checkpoint, the place from which a rollback has dropped its history."""
    replaced: list[Entry] | None = None
    """For a checkpoint that a rollback undoes, the entries that then come back."""


class Replay:
    """The state of a thread after the records that were added so far."""

    def __init__(self, header: Record) -> None:
        self.header = header
        self.entries: list[Entry] = []
        """The records that are live."""
        self.left_out = 0
        self.checkpoints = 0
        self.last_ordinal = as_count(header.get("ordinal"))
        self.latest: dict[str, Record] = {}
        """By kind, the payload of the last record that states something about the whole thread."""

    @property
    def model(self) -> str:
        """The model of the last turn so far."""
        return as_str(self.latest.get("turn_context", {}).get("model"))

    @property
    def cwd(self) -> str:
        """The folder of the last turn so far, or else the one in which the thread began."""
        last_folder = as_str(self.latest.get("turn_context", {}).get("cwd"))
        return last_folder or as_str(payload_of(self.header).get("cwd"))

    @property
    def window(self) -> int:
        """The size at which Codex summarises by default, or 0 if the log does not say."""
        info = as_dict(self.latest.get("token_count", {}).get("info"))
        usable = as_count(self.latest.get("task_started", {}).get("model_context_window"))
        usable = usable or as_count(info.get("model_context_window"))
        return usable * _SUMMARY_PERCENT // _LOGGED_PERCENT

    def add(self, source: Source, line: Line) -> Entry | None:
        """Replay one record. Returns its entry, unless it is one that is not kept."""
        record = line.record
        payload = payload_of(record)
        kind = kind_of(record)
        self.last_ordinal = max(self.last_ordinal, as_count(record.get("ordinal")))
        if kind in _STATE_KINDS or (kind == "token_count" and payload.get("info")):
            self.latest[kind] = payload
        if kind == "thread_rolled_back":
            for _ in range(as_count(payload.get("num_turns"))):
                if not self._drop_turn():
                    break
            return None
        if record.get("type") == "event_msg" and line.size > _LARGEST_EVENT_BYTES:
            return None
        entry = Entry(source, line.offset, line.size)
        if is_item(record):
            entry.is_item = True
            entry.is_prompt = is_prompt(payload)
        elif kind == "compacted":
            self._apply_checkpoint(entry, record)
        self.entries.append(entry)
        return entry

    def _apply_checkpoint(self, entry: Entry, checkpoint: Record) -> None:
        """Drop the entries that a checkpoint replaces."""
        self.checkpoints += 1
        payload = payload_of(checkpoint)
        history = payload.get("replacement_history")
        for place, item in enumerate(as_list(history)):
            if is_prompt(as_dict(item)):
                entry.prompts.append(place)
        if is_own_checkpoint(checkpoint) and "resume_metadata" not in payload:
            entry.replaced = self.entries  # Codex takes it for a part of the turn before it
        self.left_out += _count_items(self.entries)
        if history is None:
            # Without a replacement, the client rebuilds one from the earlier prompts.
            self.entries = [earlier for earlier in self.entries if earlier.is_prompt]
            self.left_out -= len(self.entries)
        else:
            self.entries = []

    def _drop_turn(self) -> bool:
        """Drop the last prompt and all that follows it. Returns whether there was one."""
        while self.entries:
            index = self._last_with_prompt()
            if index is None:
                break
            entry = self.entries[index]
            if entry.replaced is not None:
                self.entries = entry.replaced
                self.left_out -= _count_items(self.entries)
                continue
            if entry.prompts:
                entry.history_end = entry.prompts.pop()
                index += 1
            self.left_out += _count_items(self.entries[index:])
            del self.entries[index:]
            return True
        return False

    def _last_with_prompt(self) -> int | None:
        """The index of the last entry that is a prompt or holds one."""
        for index in reversed(range(len(self.entries))):
            entry = self.entries[index]
            if entry.is_prompt or entry.prompts:
                return index
        return None

    def records(self) -> Iterator[Record]:
        """Read the live records again."""
        for source, entries in groupby(self.entries, lambda entry: entry.source):
            with source.open() as stream:
                for entry in entries:
                    record = read_again(stream, entry.offset, entry.size)
                    unpack_checkpoint(record)
                    if entry.history_end is not None:
                        record = _shortened(record, entry.history_end)
                    yield record


def _count_items(entries: list[Entry]) -> int:
    count = 0
    for entry in entries:
        if entry.is_item:
            count += 1
    return count


def _shortened(checkpoint: Record, end: int) -> Record:
    """A checkpoint without its items from `end` on."""
    payload = dict(payload_of(checkpoint))
    dropped = as_list(payload.get("replacement_history"))[end:]
    for key in ("replacement_history", "replacement_history_metadata"):
        if isinstance(payload.get(key), list):
            payload[key] = payload[key][:end]
    _forget_messages(as_dict(payload.get("retained_context")), dropped)
    return checkpoint | {"payload": payload}


def _forget_messages(retained: Record, items: list[object]) -> None:
    """Take the messages among `items` out of a checkpoint's `retained_context`."""
    ids = {as_str(as_dict(item).get("id")) for item in items}
    ids.discard("")
    for key in ("user_messages", "assistant_messages"):
        if key not in retained:
            continue
        kept = []
        for message in map(as_dict, as_list(retained[key])):
            if as_str(message.get("message_id")) not in ids:
                kept.append(message)
        retained[key] = kept
