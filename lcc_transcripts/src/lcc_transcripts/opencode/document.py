"""An OpenCode session as a document: its export, with lcc's passes under the key `lcc`."""

from __future__ import annotations

import copy as copying
import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from lcc import InputError
from lcc.plugin import Compaction, Copy, Edits, Folds, Source, Stretch, Usage, dump_json
from lcc_transcripts._shared.adapters.conversation import Message
from lcc_transcripts._shared.adapters.facts import iso_time
from lcc_transcripts._shared.records import (
    Record,
    as_count,
    as_dict,
    as_list,
    as_str,
    loads,
    name_of,
    read_whole,
)
from lcc_transcripts._shared.system import command, command_in, in_turn
from lcc_transcripts.opencode import passes
from lcc_transcripts.opencode.context import Context, id_in_copy, time_of
from lcc_transcripts.opencode.line1 import Line1
from lcc_transcripts.opencode.line2 import Line2


class Export:
    def __init__(self, root: Record) -> None:
        self.root = root
        self.info = as_dict(root.get("info"))
        self.session = as_str(self.info.get("id"))
        self.cwd = as_str(as_dict(self.info.get("location", self.info)).get("directory"))
        stored = list(map(as_dict, as_list(root.get("messages"))))
        self.line: type[Context] = Line1 if any("parts" in each for each in stored) else Line2
        messages = list(map(self.line.read_message, stored))
        _make_ids_unique(messages)
        self.history = self.line.without_undone(messages, as_dict(self.info.get("revert")))
        self.undone_ids = {message.key for message in messages[len(self.history) :]}
        self.passes = []
        for each in map(as_dict, as_list(root.get("lcc"))):
            if each.get("line") == self.line.line:
                self.passes.append(each)

    def context_of(self, live: Sequence[Message], made: Sequence[Record]) -> Context:
        """Return the blocks of these messages, after those of the passes that still apply."""
        revisions = passes.revisions_of(passes.passes_in_force(made, live))
        return self.line(passes.apply_revisions(live, revisions), self.cwd)


def _make_ids_unique(history: Sequence[Message]) -> None:
    """Number the ids that repeat, as they do in an export whose secrets were masked."""
    seen = set()
    for index, message in enumerate(history):
        if message.key and message.key in seen:
            message.key = f"{message.key}r{index}"
            message.record = message.record | {"id": message.key}
        seen.add(message.key)


def read_export(source: Source) -> Export | None:
    """Read JSON that may be an export. `None` if it is other JSON."""
    try:
        root = as_dict(loads(read_whole(source), source.name))
    except ValueError as error:
        raise InputError(f"{name_of(source)} is not valid JSON: {error}") from error
    if not (isinstance(root.get("info"), dict) and isinstance(root.get("messages"), list)):
        return None
    return Export(root)


class SessionExport:
    def __init__(self, export: Export, source: Source) -> None:
        self._export = export
        self._source = source
        self._live = export.line.live_messages(export.history)
        self._context = export.context_of(self._live, export.passes)
        self._folds = Folds()
        left_out = len(export.history) - len(self._live)
        self.transcript = self._context.transcript(export.session, left_out)

    def usage_since_last_change(self) -> list[Usage]:
        ends = {as_str(each.get("last")) for each in self._export.passes}
        usage: list[Usage] = []
        for message in self._export.history:
            if message.key in self._context.usage:
                usage.append(self._context.usage[message.key])
            if message.key in ends or self._export.line.is_summary(message):
                usage = []
        return usage

    def save(self, blocks: Collection[int], edits: Edits) -> dict[int, str]:
        return self._context.save(blocks, edits)

    def with_folds(self, folds: Folds) -> SessionExport:
        document = copying.copy(self)
        document._folds = folds
        return document

    def name_copy(self, output: Path | None) -> Copy:
        session = id_in_copy(self._export.session, f"Lcc{os.urandom(4).hex()}")
        name = "".join(filter(str.isalnum, session)) + ".json"
        if output:
            path = output
        elif self._source.path:
            path = self._source.path.with_name(name)
        elif self._source.session:
            path = Path.cwd() / name
        else:
            return Copy(None, session)
        importing = command(*self._export.line.import_command, path.absolute())
        resuming = command("opencode", "--session", session)
        return Copy(path, session, command_in(self._export.cwd, in_turn(importing, resuming)))

    def render(self, edits: Edits, copy: Copy) -> list[bytes]:
        """Give the export with one more pass, or for another id, one that OpenCode can import."""
        export = self._export
        revised = self._context.revised(edits, self._folds)
        blobs = self._context.second_copies(edits, self._folds)
        if copy.session == export.session:
            root = export.root | {"lcc": [*export.passes, self._as_a_pass(revised, blobs)]}
            return [dump_json(root), b"\n"]
        session = copy.session or export.session
        info = {key: value for key, value in export.info.items() if key not in ("revert", "share")}
        messages = export.line.write_copy(export.history, revised, session)
        return [dump_json({"info": info | {"id": session}, "messages": messages}), b"\n"]

    def _as_a_pass(self, revised: Sequence[Message], blobs: list[str]) -> Record:
        earlier = passes.revisions_of(passes.passes_in_force(self._export.passes, self._live))
        keys = [message.key for message in self._export.history if message.key]
        return {
            "line": self._export.line.line,
            "last": keys[-1] if keys else "",
            "messages": passes.revisions_between(self._live, revised, earlier),
            "blobs": blobs,
        }


def read_history(export: Export) -> Iterator[Stretch]:
    """Yield the context as it was before each summary and each pass, and then as it is now."""
    history = export.history
    start = 0
    compaction = Compaction()
    made: list[Record] = []
    for index, message in enumerate(history):
        if index and export.line.is_summary(message):
            yield _stretch(export, history[:index], made, start, compaction)
            start = index + 1
            compaction = _compaction_of(message, history[index - 1])
        new_passes = passes.passes_in_force(export.passes, [message])
        if new_passes:
            yield _stretch(export, history[: index + 1], made, start, compaction)
            made += new_passes
            start = index + 1
            compaction = Compaction(is_summary=False)
    yield _stretch(export, history, made, start, compaction)


def _compaction_of(summary: Message, previous: Message) -> Compaction:
    """Describe a summary. Line 1 says in the message before it whether the user asked for it."""
    is_requested = summary.record.get("reason") == "manual"
    if any(part.value.get("auto") is False for part in previous.parts):
        is_requested = True
    start = time_of(summary)
    end = as_count(as_dict(summary.record.get("time")).get("completed")) or start
    return Compaction(is_requested=is_requested, seconds=(end - start) / 1000, time=iso_time(end))


def _stretch(
    export: Export,
    history: Sequence[Message],
    made: Sequence[Record],
    start: int,
    compaction: Compaction,
) -> Stretch:
    """Return the context at the end of a history, with the usage from the index `start` on."""
    context = export.context_of(export.line.live_messages(history), made)
    new_keys = {message.key for message in history[start:] if message.key}
    return context.stretch(export.session, new_keys, compaction if start else None)
