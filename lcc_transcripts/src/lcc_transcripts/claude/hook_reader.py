"""The rows that Claude Code hands a `session.compact` hook, beside its view of the request.

The output has no view. Its rows hold what the view showed, less what the client loses when it
rebuilds a row, so that the structural check sees what the model will be sent.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import islice
from pathlib import Path

from lcc import InputError
from lcc.plugin import Content, Copy, Edits, PluginInfo, Source, dump_json, hookimpl
from lcc_transcripts._shared.builder import Builder
from lcc_transcripts._shared.records import Record, as_count, as_dict, as_list, as_str, loads
from lcc_transcripts._shared.slots import JsonPath, Slot, apply_edits, rewrite_string
from lcc_transcripts.claude.hook_rebuild import Limits, is_note, put_notes_first, rebuild
from lcc_transcripts.claude.hook_view import Exchange, entries, is_thinking, match_rows

_OPENING = b'{"lcc_hook":'
_UNSEEN = "the model has not seen it yet"


def _note_as_text(_row: Record, note: Content) -> Record:
    return {"role": "assistant", "text": note, "toolUses": []}


def _result_as_text(result: Record, text: Content) -> Record:
    return {key: value for key, value in result.items() if key != "sent"} | {"text": text}


class Rows:
    def __init__(self, event: Record) -> None:
        self._event = event
        self._builder = Builder(as_str(event.get("cwd")), thinking_display="updates")
        self._rows: list[Record] = []
        self._thinking_rows: dict[int, int] = {}
        """The index of the row of each thinking block, by block id."""
        rows, model = entries(event, "messages"), as_str(event.get("model"))
        if event.get("matched"):
            self._exchanges = [Exchange(prompts=rows)]
            for row in rows:
                self._add_row(row, None)
        else:
            self._exchanges = match_rows(rows, entries(event, "api"), model)
            self._add_exchanges()
        self.transcript = replace(
            self._builder.transcript(as_str(event.get("session"))),
            model=model or self._builder.model,
            cache_seconds=as_count(event.get("cacheSeconds")),
        )

    def _add_exchanges(self) -> None:
        builder, event = self._builder, self._event
        repeated = set(map(as_str, as_list(event.get("repeated"))))
        last_response = 0
        for exchange in self._exchanges:
            models = [row["model"] for row in exchange.response]
            stays = any(model in as_list(event.get("thinkingStays")) for model in models)
            carry = bool(event.get("carry"))
            if not stays:
                put_notes_first(exchange)
            limits = Limits(exchange, carry=carry, repeated=repeated, thinking_stays=stays)
            if exchange.response and exchange.in_view:
                last_response = len(builder.blocks)
            for row in exchange.rows:
                self._add_row(row, limits)
        # The rows may end with an error of the client's own, which is no response.
        for block in builder.blocks[last_response:]:
            if block.kind == "output" and not block.held:
                builder.amend(block.id, block.id + 1, held=_UNSEEN)

    def _add_row(self, row: Record, limits: Limits | None) -> None:
        builder, path = self._builder, (len(self._rows),)
        self._rows.append(row)
        start = len(builder.blocks)
        builder.model = as_str(row.get("model")) or builder.model
        if is_thinking(row):
            self._thinking_rows[start] = path[0]
            builder.thinking(path, as_str(row["hidden"].get("thinking")), note=is_note(row))
            builder.slots[start] = Slot(path, _note_as_text)
        elif "hidden" in row:
            builder.opaque(row["hidden"], "the work of a tool that the API runs")
        elif row.get("carried"):
            builder.attachment(as_str(row.get("text")))
        else:
            builder.row(path, row)
            if limits and limits.calls and row.get("toolUses"):
                builder.amend(start, held=limits.calls)
        for place, result in enumerate(entries(row, "toolResults")):
            held = limits.result(result) if limits else ""
            self._add_result((*path, "toolResults", place), result, held)
        builder.attachment(entries(row, "attached"))
        builder.attachment("\n\n".join(map(as_str, as_list(row.get("riders")))))

    def _add_result(self, path: JsonPath, result: Record, held: str) -> None:
        builder, call = self._builder, as_str(result.get("tool_use_id"))
        start = len(builder.blocks)
        if "sent" in result:
            builder.result(path, result, "sent", call, held)
            builder.slots[start] = Slot(path, _result_as_text)
        else:
            builder.result(path, result, "text", call, held)
            builder.slots[start] = Slot((*path, "text"), rewrite_string)

    def name_copy(self, output: Path | None) -> Copy:
        return Copy(output, self.transcript.session)

    def _edited_rows(self, edits: Edits) -> list[Record | None]:
        """Each row with its edits and then without its handle, or `None` if it is taken out."""
        rewrites = {block: new for block, new in edits.items() if new is not None}
        rows: list[Record | None] = []
        edited = apply_edits(self._rows, self._builder.slots, rewrites)
        for old, new in zip(self._rows, edited, strict=True):
            if new is not old:
                new.pop("handle", None)
            rows.append(new)
        for block in edits.keys() - rewrites.keys():
            rows[self._thinking_rows[block]] = None
        return rows

    def render(self, edits: Edits, copy: Copy) -> list[bytes]:
        edited = iter(self._edited_rows(edits))

        def take(rows: list[Record]) -> list[Record]:
            return [row for row in islice(edited, len(rows)) if row is not None]

        rows = []
        for old in self._exchanges:
            rows += rebuild(Exchange(take(old.response), take(old.results), take(old.prompts)))
        event = {key: value for key, value in self._event.items() if key != "api"}
        return [dump_json(event | {"matched": True, "messages": rows})]


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="What the Claude Code plugin is handed at a compaction")


@hookimpl
def lcc_read_document(source: Source) -> Rows | None:
    if source.read(len(_OPENING)) != _OPENING:
        return None
    try:
        return Rows(as_dict(loads(source.read(), "the hook's input")))
    except ValueError as error:
        raise InputError(f"the hook's input is not valid JSON: {error}") from error
