"""The rows that Claude Code hands a `session.compact` hook, beside its view of the request.

A row without its handle is rebuilt by the client, and keeps only its role, text and tool blocks.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from lcc import InputError
from lcc.plugin import Copy, Edits, PluginInfo, Source, dump_json, hookimpl
from lcc_transcripts._builder import Builder
from lcc_transcripts._hook_view import batches_by_call, call_ids, entries, thinking_by_row
from lcc_transcripts._records import Record, as_str, loads
from lcc_transcripts._slots import JsonPath, Slot, apply_edits, rewrite_string

_OPENING = b'{"lcc_hook":'
_HIDDEN = "rebuilding it would lose something that the hook cannot see"
_RIDER = "a prompt or a reminder rides on it"


class Rows:
    def __init__(self, event: Record) -> None:
        self._event, self._rows = event, entries(event, "messages")
        api = entries(event, "api")
        self._batches = batches_by_call(api, self._rows)
        thinking = thinking_by_row(api, self._rows)
        self._thinking_rows: dict[int, int] = {}
        """By block id."""
        builder = Builder(as_str(event.get("cwd")))
        for index, row in enumerate(self._rows):
            if index in thinking:
                self._thinking_rows[len(builder.blocks)] = index
                builder.thinking((index,), thinking[index])
                continue
            if not row.get("carried"):
                builder.row((index,), row)
            for place, result in enumerate(entries(row, "toolResults")):
                self._add_result(builder, (index, "toolResults", place), result)
        self._slots = builder.slots
        self.transcript = builder.transcript(as_str(event.get("session")))

    def _add_result(self, builder: Builder, path: JsonPath, result: Record) -> None:
        call, text = as_str(result.get("tool_use_id")), as_str(result.get("text"))
        batch = self._batches.get(call)
        held = _HIDDEN if not batch or call in batch.opaque else ""
        if batch and batch.riders and not self._event.get("carry"):
            held = held or _RIDER
        sent = batch.results[call] if batch and not (held or text) else []
        images = [block for block in sent if block.get("type") == "image"]
        builder.result(path, result | {"text": images or text}, "text", call, held)
        builder.slots[len(builder.blocks) - 1] = Slot((*path, "text"), rewrite_string)

    def name_copy(self, output: Path | None) -> Copy:
        return Copy(output, self.transcript.session)

    def _responses(self) -> Iterator[list[int]]:
        """The rows with text or calls of each response."""
        run: list[int] = []
        waiting: set[str] = set()
        for index, row in enumerate(self._rows):
            if row.get("role") == "assistant":
                run += [index] * bool(row.get("text") or row.get("toolUses"))
                waiting.update(call_ids(row, "toolUses"))
                continue
            answered = call_ids(row, "toolResults")
            waiting = waiting.difference(answered) if answered else set()
            if not waiting:
                yield run
                run = []
        yield run

    def render(self, edits: Edits, copy: Copy) -> list[bytes]:
        dropped = {row for block, row in self._thinking_rows.items() if block in edits}
        rewrites = {block: new for block, new in edits.items() if block not in self._thinking_rows}
        edited = apply_edits(self._rows, self._slots, rewrites)
        rebuilt = {index for index, row in enumerate(edited) if row is not self._rows[index]}
        # One rebuilt row would split its response, so the others are rebuilt with it.
        for run in self._responses():
            rebuilt.update(run if rebuilt.intersection(run) else ())
        # Rebuilding a batch sheds its riders, so they get a row of their own after it.
        carried: dict[int, str] = {}
        for batch in dict.fromkeys(self._batches.values()):
            if batch.riders and rebuilt.intersection(batch.rows):
                rebuilt.update(batch.rows)
                carried[max(batch.rows)] = "\n\n".join(batch.riders)
        rows = []
        for index, row in enumerate(edited):
            if index not in dropped:
                rows.append({k: v for k, v in row.items() if k != "handle" or index not in rebuilt})
            if text := carried.get(index):
                rows.append({"role": "user", "text": text, "toolUses": [], "carried": True})
        return [dump_json(self._event | {"messages": rows})]


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="What the Claude Code plugin is handed at a compaction")


@hookimpl
def lcc_read_document(source: Source) -> Rows | None:
    if source.read(len(_OPENING)) != _OPENING:
        return None
    try:
        return Rows(loads(source.read(), "the hook's input"))
    except ValueError as error:
        raise InputError(f"the hook's input is not valid JSON: {error}") from error
