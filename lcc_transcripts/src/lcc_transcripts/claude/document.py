"""The context of a session file, and how it is written as a copy or appended as a checkpoint."""

from __future__ import annotations

import copy as copying
import heapq
import os
import re
import uuid
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate, chain
from pathlib import Path
from typing import BinaryIO, NamedTuple

from lcc.plugin import Copy, Edits, Folds, Transcript
from lcc_transcripts._shared.builder import Builder
from lcc_transcripts._shared.records import UUID, Record, as_dict, dump_line, read_again
from lcc_transcripts._shared.second_copies import blobs_not_in_file
from lcc_transcripts._shared.splicing import dump_saved
from lcc_transcripts._shared.system import command, command_in
from lcc_transcripts.claude import CLIENT
from lcc_transcripts.claude.blocks import add_records
from lcc_transcripts.claude.checkpoint import (
    Checkpoint,
    hide_sidechains_in_head,
    lines_with_labels,
)
from lcc_transcripts.claude.file_history import carried_file_history
from lcc_transcripts.claude.folder import is_own_session, projects_folder
from lcc_transcripts.claude.log import Log
from lcc_transcripts.claude.nodes import MESSAGE_TYPES, Node
from lcc_transcripts.claude.records import BLOB_TYPE
from lcc_transcripts.claude.revision import Context, Revised, Revision
from lcc_transcripts.claude.state import protect_inputs

_NO_USAGE = {
    "input_tokens": 0,
    "cache_creation_input_tokens": 0,
    "cache_read_input_tokens": 0,
    "output_tokens": 0,
}


class _Placed(NamedTuple):
    """A record of a copy, with the line of the original by which it is ordered."""

    line: int
    record: Record


class SessionFile:
    """The context that the client would load from the lines that a log has so far."""

    def __init__(self, log: Log, notices: list[str], *, is_history: bool = False) -> None:
        self._log = log
        self._source = log.source
        self.nodes = log.tree.live()
        self.furthest_lines = list(accumulate([node.line for node in self.nodes], max))
        """For each record, the furthest line of the file up to it."""
        records = [log.record_of(node) for node in self.nodes]
        builder = Builder(self._first_cwd(), thinking_display="updates")
        builder.folds = True
        builder.is_history = is_history
        self.block_starts = add_records(builder, self.nodes, records)
        """For each record, and for the end, how many blocks come before it."""
        protect_inputs(builder)
        self._context = Context(self.nodes, records, builder, self.block_starts)
        self._folds: Folds | None = None
        self.transcript = self._make_transcript(builder, notices)

    def _make_transcript(self, builder: Builder, notices: list[str]) -> Transcript:
        tree = self._log.tree
        if tree.bridged_links:
            notices = [*notices, f"{tree.bridged_links} link(s) to a missing record were bridged"]
        left_out = tree.message_count
        for node in self.nodes:
            if node.type in MESSAGE_TYPES:
                left_out -= 1
        return replace(
            builder.transcript(self._session_id(), left_out, notices),
            cwd=self._first_cwd(),
            model=self._log.facts.model,
            cache_seconds=self._log.facts.cache_seconds,
            window=self._log.facts.window,
        )

    def _first_cwd(self) -> str:
        for node in self.nodes:
            if node.cwd:
                return node.cwd
        return ""

    def _session_id(self) -> str:
        """The session's id. The file's name decides, as it does for the client."""
        path = self._source.path
        if path:
            for spelling in (path, path.resolve()):
                if re.fullmatch(UUID, spelling.stem):
                    return spelling.stem
        for node in reversed(self.nodes):
            if node.session:
                return node.session
        return ""

    def _is_of_a_subagent(self) -> bool:
        return self.nodes[-1].sidechain

    def _resume_command(self, session: str | Path) -> str:
        return command_in(self._log.facts.project_folder, command("claude", "--resume", session))

    def with_folds(self, folds: Folds) -> SessionFile:
        document = copying.copy(self)
        document._folds = folds
        return document

    def save(self, blocks: Collection[int], edits: Edits) -> dict[int, str]:
        with self._source.open() as stream:
            return dump_saved(self._revision(stream, edits).save(blocks))

    def _revision(self, stream: BinaryIO, edits: Edits) -> Revision:
        return Revision(self._context, edits, partial(_read_live_record, stream))

    # As a copy

    def name_copy(self, output: Path | None) -> Copy:
        session = str(uuid.uuid4())
        if output and re.fullmatch(UUID, output.stem):
            session = output.stem
        path = output
        if not path and self._source.path:
            path = self._source.path.with_name(f"{session}.jsonl")
        if not path or self._is_of_a_subagent() or path.suffix != ".jsonl":
            return Copy(path, session)
        real = path.resolve()
        is_listed = path.stem == session and real.parent.parent == projects_folder().resolve()
        return Copy(path, session, self._resume_command(session if is_listed else real))

    def render(self, edits: Edits, copy: Copy) -> Iterator[bytes]:
        with self._source.open() as stream:
            linked = self._as_one_chain(edits, stream)
            # The client looks for the first prompt near the start, and for the name near the end.
            line = next((node.line for node in self.nodes if node.type == "assistant"), 0)
            blobs = [_Placed(line, record) for record in self._second_copies(edits)]
            for placed in heapq.merge(
                linked, self._unlinked(), blobs, key=lambda placed: placed.line
            ):
                yield dump_line(_with_session_id(placed.record, copy.session))

    def _as_one_chain(self, edits: Edits, stream: BinaryIO) -> Iterator[_Placed]:
        """The live records, each the child of the one before, so the client has none to repair."""
        revised = self._revision(stream, edits).revised(self._folds)
        line = 0
        parent = None
        for node in revised.nodes:
            record = _revised_record(stream, revised, node)
            record["parentUuid"] = parent
            line = max(line, node.line)
            yield _Placed(line, record)
            parent = node.uuid

    def _unlinked(self) -> Iterator[_Placed]:
        """The records that a copy keeps beside the chain."""
        in_chain = {node.line for node in self.nodes}
        for line in self._log.unlinked:
            if line.number not in in_chain:
                yield _Placed(line.number, line.record)

    # As a checkpoint

    def name_checkpoint(self) -> Copy | None:
        path = self._source.path
        if not path or self._source.sealed or self._is_of_a_subagent():
            return None
        session = self.transcript.session
        if not is_own_session(path, session):
            return None
        return Copy(path, session, self._resume_command(session), client=CLIENT)

    def render_checkpoint(self, edits: Edits) -> Iterator[bytes]:
        session = self.transcript.session
        facts = self._log.facts
        with self._source.open() as stream:
            last_offset = stream.seek(-1, os.SEEK_END)
            if stream.read(1) != b"\n":
                yield b"\n"

            revised = self._revision(stream, edits).revised(self._folds)
            changed = set(revised.changed)
            for node in revised.nodes:
                if node not in changed and not self._log.tree.can_preserve(node):
                    changed.add(node)
            read = partial(_revised_record, stream, revised)
            checkpoint = Checkpoint(revised.nodes, read, changed, seed=f"{session} {last_offset}")
            unlinked = chain(self._file_history(checkpoint), self._second_copies(edits))
            records = checkpoint.records(session, self.nodes[-1].uuid, facts.last_prompt, unlinked)
            lines = lines_with_labels(records, facts.labels.values())
            yield from hide_sidechains_in_head(lines, last_offset)

    def _file_history(self, checkpoint: Checkpoint) -> Iterator[Record]:
        unlinked = [line.record for line in self._log.unlinked]
        return carried_file_history(unlinked, {node.uuid for node in self.nodes}, checkpoint.uuids)

    def _second_copies(self, edits: Edits) -> Iterator[Record]:
        """Records with the blobs that the file lacks, so that a lost stash can be made from it."""
        for blobs in blobs_not_in_file(self.transcript.blocks, edits, self._folds or Folds()):
            yield {"type": BLOB_TYPE, "blobs": blobs, "sessionId": self.transcript.session}


def _read_live_record(stream: BinaryIO, node: Node) -> Record:
    """A live record as a copy or a checkpoint has it, apart from its parent."""
    record = read_again(stream, node.offset, node.size)
    record["uuid"] = node.uuid
    if "isSidechain" in record:
        record["isSidechain"] = node.sidechain
    message = as_dict(record.get("message"))
    if "usage" in message:
        message["usage"] = _NO_USAGE  # or the client would summarise at once
    metadata = as_dict(record.get("compactMetadata"))
    for key in list(metadata):
        if key.startswith("preserved"):
            del metadata[key]
    return record


def _revised_record(stream: BinaryIO, revised: Revised, node: Node) -> Record:
    """A record of the new history, which the caller may change."""
    if node in revised.changed:
        return revised.changed[node].copy()
    return _read_live_record(stream, node)


def _with_session_id(record: Record, session: str) -> Record:
    """The record with a new id wherever it names its session, if an id is given."""
    if not session:
        return record
    renamed = record.copy()
    for key in ("sessionId", "session_id"):
        if key in renamed:
            renamed[key] = session
    return renamed
