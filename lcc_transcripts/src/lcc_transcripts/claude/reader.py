"""Claude Code session files: `<config>/projects/<project>/<session id>.jsonl`."""

from __future__ import annotations

import os
import re
import uuid
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from heapq import merge
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO

from lcc import InputError, SessionOpenError
from lcc.plugin import Copy, Edits, PluginInfo, Source, Stretch, Usage, hookimpl
from lcc_transcripts._shared.builder import Builder
from lcc_transcripts._shared.records import (
    UUID,
    Record,
    as_count,
    as_dict,
    as_str,
    dump_line,
    name_of,
    opens_with,
    read_again,
    read_lines,
)
from lcc_transcripts._shared.slots import apply_edits
from lcc_transcripts._shared.system import CHANGE_FOLDER, command, files_below
from lcc_transcripts.claude.blocks import add_records
from lcc_transcripts.claude.checkpoint import (
    Checkpoint,
    hide_sidechains_in_head,
    lines_with_labels,
)
from lcc_transcripts.claude.folder import (
    files_of_session,
    is_own_session,
    projects_folder,
    sessions_of_project,
)
from lcc_transcripts.claude.log import SPOKEN, Log, Node, model_of
from lcc_transcripts.claude.running import process_with
from lcc_transcripts.claude.state import drop_repeated_output, hold_inputs

_INPUT_USAGE = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_NO_USAGE = dict.fromkeys((*_INPUT_USAGE, "output_tokens"), 0)


def _is_ours(record: Record) -> bool:
    return ("uuid" in record and "parentUuid" in record) or (
        "type" in record and ("sessionId" in record or "leafUuid" in record or "snapshot" in record)
    )


class Session:
    """A session's live context, which can be written as a copy or appended as a checkpoint."""

    def __init__(self, source: Source, log: Log, notices: list[str]) -> None:
        self._source = source
        self._log = log
        self.nodes = log.live()
        self._records = [log.record_of(node) for node in self.nodes]
        self.lines = list(accumulate((node.line for node in self.nodes), max))
        """For each record, the furthest line of the file up to it."""
        cwd = next((node.cwd for node in self.nodes if node.cwd), "")
        builder = Builder(cwd, thinking_display="updates")
        self.starts = add_records(builder, self.nodes, self._records)
        """For each record, and for the end, how many blocks come before it."""
        hold_inputs(builder)
        builder.cwd, self._slots, self._calls = cwd, builder.slots, builder.calls
        if log.bridged:
            notices = [*notices, f"{log.bridged} link(s) to a missing record were bridged"]
        left_out = log.spoken - sum(node.type in SPOKEN for node in self.nodes)
        transcript = builder.transcript(self._session_id(), left_out, notices)
        self.transcript = replace(transcript, model=log.model, cache_seconds=log.cache_seconds)

    def _session_id(self) -> str:
        """The session's id. The file's name decides, as it does for the client."""
        path = self._source.path
        for spelling in (path, path.resolve()) if path else ():
            if re.fullmatch(UUID, spelling.stem):
                return spelling.stem
        return next((node.session for node in reversed(self.nodes) if node.session), "")

    def _resume_command(self, session: str | Path) -> str:
        resume = command("claude", "--resume", session)
        relocated = self._log.labels.get("relocated", {})
        folder = as_str(relocated.get("relocatedCwd")) or self._log.first_cwd
        if os.path.isdir(folder) and not os.path.samefile(folder, "."):
            return f"{command(CHANGE_FOLDER, folder)} && {resume}"
        return resume

    def _edited_contents(self, edits: Edits) -> dict[Node, object]:
        """The new content of each record that `edits` change."""
        contents = {}
        edited = apply_edits(self._records, self._slots, edits)
        for node, old, new in zip(self.nodes, self._records, edited, strict=True):
            if new is not old:
                contents[node] = new["message"]["content"]
        return contents

    def _remaining(self, contents: dict[Node, object]) -> list[Node]:
        """The live records, without those that held nothing but thinking that is taken out."""
        return [node for node in self.nodes if contents.get(node) != []]

    def _new_record(self, stream: BinaryIO, node: Node, contents: dict[Node, object]) -> Record:
        """A live record as a copy or a checkpoint holds it, apart from its parent."""
        record = read_again(stream, node.offset, node.size)
        record["uuid"] = node.uuid
        if "isSidechain" in record:
            record["isSidechain"] = node.sidechain
        if node in contents:
            record["message"]["content"] = contents[node]
            drop_repeated_output(record, self._calls)
        message = as_dict(record.get("message"))
        if "usage" in message:
            message["usage"] = _NO_USAGE  # or the client would summarise at once
        metadata = as_dict(record.get("compactMetadata"))
        for key in list(metadata):
            if key.startswith("preserved"):
                del metadata[key]
        return record

    def name_copy(self, output: Path | None) -> Copy:
        session = output.stem if output and re.fullmatch(UUID, output.stem) else str(uuid.uuid4())
        path = output or (self._source.path and self._source.path.with_name(f"{session}.jsonl"))
        if not path or self.nodes[-1].sidechain or path.suffix != ".jsonl":
            return Copy(path, session)
        real = path.resolve()
        is_listed = path.stem == session and real.parent.parent == projects_folder().resolve()
        return Copy(path, session, self._resume_command(session if is_listed else real))

    def _chain(self, edits: Edits, stream: BinaryIO) -> Iterator[tuple[int, Record]]:
        """The live records as one line of descent, which needs none of the client's repairs."""
        contents = self._edited_contents(edits)
        line_of = dict(zip(self.nodes, self.lines, strict=True))
        parent = None
        for node in self._remaining(contents):
            yield line_of[node], self._new_record(stream, node, contents) | {"parentUuid": parent}
            parent = node.uuid

    def render(self, edits: Edits, copy: Copy) -> Iterator[bytes]:
        chained = {node.line for node in self.nodes}
        loose = [(line.number, line.record) for line in self._log.loose]
        loose = [(number, record) for number, record in loose if number not in chained]
        with self._source.open() as stream:
            for _, record in merge(self._chain(edits, stream), loose, key=lambda at: at[0]):
                renamed = {k: copy.session for k in ("sessionId", "session_id") if k in record}
                yield dump_line(record | renamed if copy.session else record)

    def name_checkpoint(self) -> Copy | None:
        path = self._source.path
        if not path or self._source.sealed or self.nodes[-1].sidechain:
            return None
        session = self.transcript.session
        if not is_own_session(path, session):
            return None
        return Copy(path, session, self._resume_command(session))

    def render_checkpoint(self, edits: Edits) -> Iterator[bytes]:
        contents = self._edited_contents(edits)
        nodes = self._remaining(contents)
        changed = set()
        for node in nodes:
            if node in contents or not self._log.can_preserve(node):
                changed.add(node)
        session = self.transcript.session
        with self._source.open() as stream:
            size = stream.seek(-1, os.SEEK_END)
            if stream.read(1) != b"\n":
                yield b"\n"

            def read(node: Node) -> Record:
                return self._new_record(stream, node, contents)

            checkpoint = Checkpoint(nodes, read, changed, seed=f"{session} {size}")
            records = checkpoint.records(session, self.nodes[-1].uuid, self._log.last_prompt)
            lines = lines_with_labels(records, self._log.labels.values())
            yield from hide_sidechains_in_head(lines, size)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Refuse an open session. The client takes no lock, so nothing can hold it off."""
        pid = process_with(self.transcript.session)
        if pid:
            raise SessionOpenError(
                f"Claude Code (process {pid}) has this session open; "
                "leave it first, or use /compact there"
            )
        yield


def _stretch(source: Source, log: Log, billed: Iterable[tuple[int, Usage]]) -> Stretch:
    """The context so far. `billed` has each response's first line and its usage."""
    session = Session(source, log, [])
    usages = []
    for line, usage in billed:
        usages.append(replace(usage, position=session.starts[bisect_left(session.lines, line)]))
    has_summary, carried = False, 0
    for index, node in enumerate(session.nodes):
        is_summary = bool(log.record_of(node).get("isCompactSummary"))
        has_summary |= is_summary
        if is_summary or log.is_before_boundary(node):
            carried = session.starts[index + 1]
    return Stretch(session.transcript, tuple(usages), carried if has_summary else 0)


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="Claude Code session files")


@hookimpl
def lcc_read_document(source: Source) -> Session | None:
    if not opens_with(source, _is_ours):
        return None
    log, notices = Log(source), list[str]()
    for line in read_lines(source, notices):
        log.add(line)
    session = Session(source, log, notices)
    if not any(block.kind != "attachment" for block in session.transcript.blocks):
        raise InputError(f"{name_of(source)} is a Claude Code session with no messages")
    return session


@hookimpl
def lcc_read_history(source: Source) -> Iterator[Stretch]:
    log, seen = Log(source), set[str]()
    billed: dict[str, tuple[int, Usage]] = {}
    for line in read_lines(source, []):
        if log.is_boundary(line.record) and log.spoken:
            yield _stretch(source, log, billed.values())
            seen.update(billed)
            billed = {}
        log.add(line)
        message = as_dict(line.record.get("message"))
        used = as_dict(message.get("usage"))
        uncached, written, read = (as_count(used.get(key)) for key in _INPUT_USAGE)
        # Every record of a response repeats its usage.
        response = as_str(message.get("id")) or f"line-{line.number}"
        if (uncached or written or read) and response not in seen:
            first_line = billed[response][0] if response in billed else line.number
            usage = Usage(0, uncached, written, read, model_of(line.record), log.cache_seconds)
            billed[response] = (first_line, usage)
    yield _stretch(source, log, billed.values())


@hookimpl
def lcc_find_sessions(project: Path | None, session: str | None) -> Iterable[Path]:
    if session:
        return files_of_session(session)
    if project:
        return sessions_of_project(project)
    return files_below(projects_folder(), "*.jsonl")


@hookimpl
def lcc_list_session_places() -> Iterable[Path]:
    return [projects_folder()]
