"""Claude Code session files: `<config>/projects/<project>/<session id>.jsonl`."""

from __future__ import annotations

import glob
import os
import re
import uuid
from bisect import bisect_left
from collections.abc import Iterator
from heapq import merge
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO

from lcc import InputError
from lcc.plugin import Copy, Edits, PluginInfo, Source, Stretch, Usage, hookimpl
from lcc_transcripts._builder import Builder
from lcc_transcripts._claude_log import SPOKEN, Log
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
    read_again,
    read_lines,
    strings_in,
)
from lcc_transcripts._slots import apply_edits
from lcc_transcripts._system import CHANGE_FOLDER, command, files_below

_INPUT_USAGE = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_NO_USAGE = dict.fromkeys((*_INPUT_USAGE, "output_tokens"), 0)
_UNSENT_ATTACHMENT = re.compile(r"(?:async_)?hook_(?!additional|blocking)|prompt_snap|command_perm")
_LONGEST_PROJECT_NAME = 200


def _projects() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude", "projects").expanduser()


def _is_ours(record: Record) -> bool:
    return ("uuid" in record and "parentUuid" in record) or (
        "type" in record and ("sessionId" in record or "leafUuid" in record or "snapshot" in record)
    )


def _add_attachment(builder: Builder, record: Record) -> None:
    attachment = as_dict(record.get("attachment"))
    kind = as_str(attachment.get("type"))
    if kind == "queued_command":
        prompt = attachment.get("prompt")
        for text in (prompt, *(as_dict(block).get("text") for block in as_list(prompt))):
            builder.message("user", as_str(text))
    elif not _UNSENT_ATTACHMENT.match(kind):
        texts = (text for _, text in strings_in(record.get("rendered") or attachment))
        builder.message("system", "\n".join(texts), "attachment")


class Session:
    def __init__(self, source: Source, log: Log, notices: list[str]) -> None:
        self._source = source
        self.nodes = log.live()
        self._records = [log.record_of(node) for node in self.nodes]
        self.lines = list(accumulate((node.line for node in self.nodes), max))
        """For each record, the furthest line of the file up to it."""
        chained = {node.line for node in self.nodes}
        self._loose = [line for line in log.loose if line.number not in chained]
        cwd = next((node.cwd for node in self.nodes if node.cwd), "")
        builder = Builder(cwd)
        self.starts = []
        """For each record, how many blocks come before it."""
        for index, (node, record) in enumerate(zip(self.nodes, self._records, strict=True)):
            self.starts.append(len(builder.blocks))
            builder.cwd = node.cwd or builder.cwd
            if node.type in SPOKEN:
                injected = record.get("isMeta") or record.get("isCompactSummary")
                role = "system" if injected and node.type == "user" else node.type
                content = record["message"]["content"]
                builder.content((index, "message", "content"), role, content)
            elif node.type == "attachment":
                _add_attachment(builder, record)
        builder.cwd, self._slots = cwd, builder.slots
        if log.bridged:
            notices = [*notices, f"{log.bridged} link(s) to a missing record were bridged"]
        left_out = log.spoken - sum(node.type in SPOKEN for node in self.nodes)
        self.transcript = builder.transcript(self._session_id(), left_out, notices)

    def _session_id(self) -> str:
        """The file's name decides, as it does for the client."""
        if self._source.path and re.fullmatch(UUID, self._source.path.stem):
            return self._source.path.stem
        return next((node.session for node in reversed(self.nodes) if node.session), "")

    def name_copy(self, output: Path | None) -> Copy:
        session = output.stem if output and re.fullmatch(UUID, output.stem) else str(uuid.uuid4())
        path = output or (self._source.path and self._source.path.with_name(f"{session}.jsonl"))
        if not path or self.nodes[-1].sidechain or path.suffix != ".jsonl":
            return Copy(path, session)
        listed = path.stem == session and path.resolve().parent.parent == _projects().resolve()
        resume = command("claude", "--resume", session if listed else path.resolve())
        cwd = self.transcript.cwd
        if os.path.isdir(cwd) and not os.path.samefile(cwd, "."):
            resume = f"{command(CHANGE_FOLDER, cwd)} && {resume}"
        return Copy(path, session, resume)

    def _chain(self, edits: Edits, stream: BinaryIO) -> Iterator[tuple[int, Record]]:
        """The live records as one line of descent, which needs none of the client's repairs."""
        parent = None
        edited = apply_edits(self._records, self._slots, edits)
        for node, line, old, new in zip(self.nodes, self.lines, self._records, edited, strict=True):
            record = read_again(stream, node.offset, node.size)
            record |= {"parentUuid": parent, "uuid": node.uuid}
            message = as_dict(record.get("message"))
            if new is not old:
                message["content"] = new["message"]["content"]
                if message["content"] == []:
                    continue
                record.pop("toolUseResult", None)  # the output again, for the terminal
            if "usage" in message:
                message["usage"] = _NO_USAGE  # or the client would summarise at once
            if metadata := as_dict(record.get("compactMetadata")):
                kept = {k: v for k, v in metadata.items() if not k.startswith("preserved")}
                record["compactMetadata"] = kept
            parent = node.uuid
            yield line, record

    def render(self, edits: Edits, copy: Copy) -> Iterator[bytes]:
        loose = ((line.number, line.record) for line in self._loose)
        with self._source.open() as stream:
            for _, record in merge(self._chain(edits, stream), loose, key=lambda at: at[0]):
                renamed = {k: copy.session for k in ("sessionId", "session_id") if k in record}
                yield dump_line(record | renamed if copy.session else record)


def _input_tokens(used: Record) -> tuple[int, int, int]:
    uncached, written, read = (as_count(used.get(key)) for key in _INPUT_USAGE)
    return uncached, written, read


def _stretch(source: Source, log: Log, billed: dict[str, tuple[int, Record]]) -> Stretch:
    session = Session(source, log, [])
    starts = [*session.starts, len(session.transcript.blocks)]
    usage = tuple(
        Usage(starts[bisect_left(session.lines, line)], *_input_tokens(used))
        for line, used in billed.values()
    )
    carried = [
        index + 1
        for index, node in enumerate(session.nodes)
        if log.is_preserved(node) or log.record_of(node).get("isCompactSummary")
    ]
    summarised = any(log.record_of(node).get("isCompactSummary") for node in session.nodes)
    return Stretch(session.transcript, usage, starts[carried[-1]] if summarised else 0)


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
    billed: dict[str, tuple[int, Record]] = {}
    for line in read_lines(source, []):
        if log.is_boundary(line.record) and log.spoken:
            yield _stretch(source, log, billed)
            seen.update(billed)
            billed = {}
        message = as_dict(line.record.get("message"))
        used = as_dict(message.get("usage"))
        log.add(line)
        # Every record of a response repeats its usage.
        response = as_str(message.get("id")) or f"line-{line.number}"
        if any(as_count(used.get(key)) for key in _INPUT_USAGE) and response not in seen:
            billed[response] = (billed.get(response, line)[0], used)
    yield _stretch(source, log, billed)


@hookimpl
def lcc_find_sessions(project: Path | None, session: str | None) -> Iterator[Path]:
    if session:
        folder = "*/*/subagents/**" if session.startswith("agent-") else "*"
        return _projects().glob(f"{folder}/{glob.escape(Path(session).name)}.jsonl")
    if not project:
        return files_below(_projects(), "*.jsonl")
    name = re.sub("[^A-Za-z0-9]", "-", str(project))
    if len(name) > _LONGEST_PROJECT_NAME:
        name = name[:_LONGEST_PROJECT_NAME] + "-*"  # the client adds a hash
    return (path for path in _projects().glob(f"{name}/*.jsonl") if path.name[:6] != "agent-")
