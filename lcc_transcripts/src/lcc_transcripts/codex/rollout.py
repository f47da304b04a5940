"""A Codex rollout as a document, which is written back as a checkpoint or as a copy."""

from __future__ import annotations

import copy as copying
import os
import re
import time
import uuid
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from lcc import InputError
from lcc.plugin import Copy, Edits, Folds, Note
from lcc_transcripts._shared.records import Record, as_dict, dump_line
from lcc_transcripts._shared.second_copies import blobs_not_in_file
from lcc_transcripts._shared.system import command, command_to_copy, in_turn
from lcc_transcripts.codex import files
from lcc_transcripts.codex.blocks import Context
from lcc_transcripts.codex.checkpoint import checkpoint_records
from lcc_transcripts.codex.copies import records_with_history
from lcc_transcripts.codex.forks import Lineage
from lcc_transcripts.codex.records import BLOBS_KEY, is_item, payload_of
from lcc_transcripts.codex.replay import Replay
from lcc_transcripts.codex.truncation import rough_tokens

_FILE_NAME = rf"rollout-\d{{4}}-\d\d-\d\dT\d\d-\d\d-\d\d-({files.THREAD_ID})\.jsonl"
_FORK_KEYS = ("history_base", "forked_from_id", "forked_from_ordinal_exclusive")


class Rollout:
    def __init__(self, lineage: Lineage, replay: Replay, context: Context) -> None:
        self._source = lineage.source
        self._replay = replay
        self._context = context
        self._timestamp = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime())
        transcript = context.transcript(lineage.notices)
        self.transcript = replace(transcript, also_read=lineage.parent_paths)
        self._folds = Folds()

    def with_folds(self, folds: Folds) -> Rollout:
        rollout = copying.copy(self)
        rollout._folds = folds
        return rollout

    def save(self, blocks: Collection[int], edits: Edits) -> dict[int, str]:
        return self._context.foldable_history(self._context.edited_records(edits)).save(blocks)

    def name_checkpoint(self) -> Copy | None:
        path = self._source.path
        if not path or not self._takes_checkpoint():
            return None
        rollout = files.path_in_home(path)
        if not rollout:
            return None
        plain = files.unpacked_path(rollout)
        if plain != rollout and plain.exists():
            raise InputError(f"this thread has been unpacked to {plain}; name that file")
        if not files.is_current(rollout):
            return None
        thread = self.transcript.session
        resume = command("codex", "resume", thread)
        if files.is_archived(rollout):
            resume = in_turn(command("codex", "unarchive", thread), resume)
        # Half a compressed frame would spoil the whole file. Codex, too, unpacks it to write on.
        if path.suffix == ".zst":
            path = plain
        return Copy(path, thread, resume, client=files.CLIENT)

    def _takes_checkpoint(self) -> bool:
        """Whether its format allows one. Bare items, and a summary without its history, do not."""
        if "payload" not in self._replay.header:
            return False
        if not re.fullmatch(r"[\w-]+", self.transcript.session):
            return False  # the id names a lock file
        for record in self._context.records:
            if record.get("type") == "compacted":
                return payload_of(record).get("replacement_history") is not None
        return True

    def render_checkpoint(self, edits: Edits) -> Iterator[bytes]:
        if not self._ends_with_newline():
            yield b"\n"
        edited = self._context.edited_records(edits)
        spliced = self._context.foldable_history(edited).splice(self._folds)
        history = [located.item for located in spliced]
        blobs = self._second_copies(edits)
        records = checkpoint_records(self._replay, edited, history, self._rough_size(edits), blobs)
        for ordinal, record in enumerate(records, self._replay.last_ordinal + 1):
            line: Record = {"timestamp": self._timestamp}
            if "ordinal" in self._replay.header:
                line["ordinal"] = ordinal
            yield dump_line(line | record)

    def _ends_with_newline(self) -> bool:
        with self._source.open() as stream:
            stream.seek(-1, os.SEEK_END)
            return stream.read(1) == b"\n"

    def _rough_size(self, edits: Edits) -> int:
        """The tokens of the edited context's text, by Codex's own measure."""
        total = 0
        for inserted in self._folds.inserted.values():
            for what in inserted:
                total += rough_tokens(what.text if isinstance(what, Note) else what.json)
        for block in self.transcript.blocks:
            content = edits.get(block.id, block.content)
            if block.id in self._folds.removed or not isinstance(content, str):
                continue
            tokens = rough_tokens(content)
            if block.token_limit is not None:
                tokens = min(tokens, block.token_limit)
            total += tokens
        return total

    def name_copy(self, output: Path | None) -> Copy:
        if output:
            given_name = re.fullmatch(_FILE_NAME, output.name)
            thread = given_name[1] if given_name else str(uuid.uuid4())
            return Copy(output, thread, _command_to_resume_copy(output, thread))
        thread = str(uuid.uuid4())
        if not self._source.path:
            return Copy(None, thread)
        path = self._source.path.with_name(_new_file_name(thread))
        return Copy(path, thread, _command_to_resume_copy(path, thread))

    def render(self, edits: Edits, copy: Copy) -> Iterator[bytes]:
        yield dump_line(_header_of_copy(self._replay.header, copy.session))
        for record in self._records_of_copy(edits):
            payload = as_dict(record.get("payload"))
            if "thread_id" in payload and not is_item(record):
                renamed = _renamed(payload, ("thread_id", "session_id"), copy.session)
                yield dump_line(record | {"payload": renamed})
            else:
                yield dump_line(_without_usage(record))

    def _records_of_copy(self, edits: Edits) -> list[Record]:
        edited = self._context.edited_records(edits)
        history = self._context.foldable_history(edited).splice(self._folds)
        records = []
        for record in records_with_history(self._replay.header, edited, history):
            records.append({key: value for key, value in record.items() if key != BLOBS_KEY})
        blobs = self._second_copies(edits)
        if blobs:
            records[-1][BLOBS_KEY] = blobs
        return records

    def _second_copies(self, edits: Edits) -> list[str]:
        blobs = blobs_not_in_file(self.transcript.blocks, edits, self._folds)
        return list(chain.from_iterable(blobs))


def _new_file_name(thread: str) -> str:
    return f"rollout-{time.strftime('%Y-%m-%dT%H-%M-%S')}-{thread}.jsonl"


def _command_to_resume_copy(path: Path, thread: str) -> str:
    """The command that resumes a copy, after putting it where Codex looks if it is not there."""
    sessions = files.codex_home() / files.ACTIVE
    is_in_sessions = path.resolve().is_relative_to(sessions.resolve())
    resume = command("codex", "resume", thread)
    if is_in_sessions and re.fullmatch(_FILE_NAME, path.name):
        return resume
    return in_turn(command_to_copy(path.resolve(), sessions / _new_file_name(thread)), resume)


def _header_of_copy(header: Record, thread: str) -> Record:
    """The header under a new thread id. A copy holds its parents' history, so it is no fork."""
    meta = _renamed(payload_of(header), ("id", "session_id"), thread)
    for key in _FORK_KEYS:
        meta.pop(key, None)
    new_header = header | {"payload": meta} if "payload" in header else meta
    if "ordinal" in new_header:
        new_header["ordinal"] = 0
    return new_header


def _renamed(payload: Record, keys: tuple[str, ...], thread: str) -> Record:
    """A copy of a payload, with the id of `thread` under those of the keys that it has."""
    renamed = dict(payload)
    for key in keys:
        if thread and key in payload:
            renamed[key] = thread
    return renamed


def _without_usage(record: Record) -> Record:
    """Zero a token count. With the old figure, the client would summarise at once."""
    payload = as_dict(record.get("payload"))
    last = as_dict(as_dict(payload.get("info")).get("last_token_usage"))
    if not last:
        return record
    info = payload["info"] | {"last_token_usage": dict.fromkeys(last, 0)}
    return record | {"payload": payload | {"info": info}}
