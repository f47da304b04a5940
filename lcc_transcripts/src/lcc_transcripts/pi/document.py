"""A pi session as a document: its context, its history, a checkpoint and a copy."""

from __future__ import annotations

import copy as copying
import os
import re
import uuid
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from lcc import InputError
from lcc.plugin import Compaction, Copy, Edits, Folds, Source, Stretch, Usage
from lcc_transcripts._shared.adapters.conversation import Message
from lcc_transcripts._shared.records import (
    Record,
    as_dict,
    as_str,
    dump_line,
    read_lines,
)
from lcc_transcripts._shared.system import command, command_in
from lcc_transcripts.pi import CLIENT, writing
from lcc_transcripts.pi.blocks import Context, usage_of
from lcc_transcripts.pi.entries import (
    Projection,
    as_version_3,
    branch_of,
    context_of,
    has_ids,
    opens_a_pass,
    without_torn_passes,
)
from lcc_transcripts.pi.folder import is_in_session_folder


class Log:
    """The header of a session, and the entries of its current branch."""

    def __init__(self, source: Source) -> None:
        self.notices: list[str] = []
        records = [line.record for line in read_lines(source, self.notices)]
        self.header = next(record for record in records if record.get("type") == "session")
        self.entries = as_version_3(records[records.index(self.header) :])
        if self.entries and not as_str(self.entries[-1].get("id")):
            raise InputError(f"the last entry of {source.name} has no id, so it ends no branch")
        self.stored_branch = branch_of(self.entries)
        self.branch = without_torn_passes(self.stored_branch)
        self.session = as_str(self.header.get("id"))
        self.cwd = as_str(self.header.get("cwd"))


class SessionFile:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._log = log = Log(source)
        self._entries = context_of(log.branch)
        self._projection = Projection(self._entries)
        self._context = Context(self._projection.messages, log.cwd)
        self._folds = Folds()
        left_out = len(log.entries) - len(self._entries)
        self.transcript = self._context.transcript(log.session, left_out, log.notices)

    def usage_since_last_change(self) -> list[Usage]:
        usage: list[Usage] = []
        for entry in self._log.stored_branch:
            if entry.get("type") in ("context_edit", "compaction"):
                usage = []
            elif as_str(entry.get("id")) in self._context.usage:
                usage.append(self._context.usage[entry["id"]])
        return usage

    def save(self, blocks: Collection[int], edits: Edits) -> dict[int, str]:
        return self._context.save(blocks, edits)

    def with_folds(self, folds: Folds) -> SessionFile:
        document = copying.copy(self)
        document._folds = folds
        return document

    def _resume_command(self, path: Path) -> str:
        return command_in(self._log.cwd, command("pi", "--session", path.absolute()))

    def name_checkpoint(self) -> Copy | None:
        path = self._source.path
        takes_edits = has_ids(self._log.header)
        if not (path and takes_edits and is_in_session_folder(path)) or self._source.sealed:
            return None
        return Copy(path, self._log.session, self._resume_command(path), client=CLIENT)

    def render_checkpoint(self, edits: Edits) -> Iterator[bytes]:
        with self._source.open() as stream:
            stream.seek(-1, os.SEEK_END)
            if stream.read(1) != b"\n":
                yield b"\n"
        revised = self._context.revised(edits, self._folds)
        blobs = self._context.second_copies(edits, self._folds)
        yield from map(dump_line, self._entries_of_pass(revised, blobs))

    def entries_of_repair(self) -> list[Record]:
        """Return the entries that take back what pi still applies of a torn pass, if anything."""
        if self._applied_by_pi.messages == self._projection.messages:
            return []
        return self._entries_of_pass(self._projection.messages, [])

    @cached_property
    def _applied_by_pi(self) -> Projection:
        if self._log.stored_branch == self._log.branch:
            return self._projection
        return Projection(context_of(self._log.stored_branch))

    def _entries_of_pass(self, revised: Sequence[Message], blobs: list[str]) -> list[Record]:
        entries = writing.entries_of_pass(self._projection, self._applied_by_pi, revised, blobs)
        leaf = as_str(self._log.branch[-1].get("id"))
        return list(writing.chained(entries, leaf, self._ids()))

    def _ids(self) -> set[str]:
        return {as_str(entry.get("id")) for entry in self._log.entries}

    def name_copy(self, output: Path | None) -> Copy:
        session = str(uuid.uuid4())
        path = output
        if not path and self._source.path:
            stamp = re.sub("[:.]", "-", writing.now())
            path = self._source.path.with_name(f"{stamp}_{session}.jsonl")
        return Copy(path, session, self._resume_command(path) if path else "")

    def render(self, edits: Edits, copy: Copy) -> Iterator[bytes]:
        if copy.session == self._log.session:  # a live pass, which the session itself goes on from
            yield self._source.read()
            yield from self.render_checkpoint(edits)
            return
        header = self._log.header | {"version": 3, "id": copy.session or self._log.session}
        yield dump_line(header)
        revised = self._context.revised(edits, self._folds)
        blobs = self._context.second_copies(edits, self._folds)
        entries = writing.entries_of_copy(self._entries, revised, blobs)
        yield from map(dump_line, writing.chained(entries, None, self._ids()))


def _is_summary(entry: Record) -> bool:
    """Whether it is a compaction, other than one in which lcc kept every message."""
    return entry.get("type") == "compaction" and not as_dict(entry.get("details")).get("lcc")


def read_history(source: Source) -> Iterator[Stretch]:
    """Yield the context as it was before each summary and each pass, and then as it is now."""
    log = Log(source)
    start = 0
    for index, entry in enumerate(log.branch):
        if index and (_is_summary(entry) or opens_a_pass(entry)):
            yield _stretch(log, log.branch[:index], start)
            start = index
    yield _stretch(log, log.branch, start)


def _stretch(log: Log, branch: Sequence[Record], start: int) -> Stretch:
    """Return the context at the end of a branch, with the usage of the entries from `start` on."""
    context = Context(Projection(context_of(branch)).messages, log.cwd)
    new_ids = {as_str(entry.get("id")) for entry in branch[start + 1 :]}
    compaction = None
    if start:
        time = as_str(branch[start].get("timestamp"))
        compaction = Compaction(is_summary=_is_summary(branch[start]), time=time)
    stretch = context.stretch(log.session, new_ids, compaction)
    return replace(stretch, usage=(*stretch.usage, *_other_requests(branch[start:])))


def _other_requests(entries: Sequence[Record]) -> Iterator[Usage]:
    """Yield the usage that is no response's, such as that of keeping the prompt cache warm."""
    for entry in entries:
        if entry.get("type") == "usage":
            model, time = as_str(entry.get("model")), as_str(entry.get("timestamp"))
            yield replace(usage_of(as_dict(entry.get("usage")), model, time), aside=True)
