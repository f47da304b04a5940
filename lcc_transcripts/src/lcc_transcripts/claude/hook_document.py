"""The rows of a running session as a document. `hook_reader` describes their form."""

from __future__ import annotations

from dataclasses import replace
from itertools import islice
from pathlib import Path

from lcc.plugin import Content, Copy, Edits, dump_json
from lcc_transcripts._shared.builder import Builder
from lcc_transcripts._shared.records import Record, as_count, as_list, as_str
from lcc_transcripts._shared.slots import JsonPath, Slot, apply_edits, rewrite_string
from lcc_transcripts.claude.hook_rebuild import Protections, put_notes_first, rebuild
from lcc_transcripts.claude.hook_rows import (
    OTHER_ATTACHMENTS,
    RESULT_ATTACHMENTS,
    Exchange,
    is_note,
    is_thinking,
    records_at,
)
from lcc_transcripts.claude.hook_view import match_rows
from lcc_transcripts.claude.state import protect_unseen_results


def _note_as_text(_row: Record, note: Content) -> Record:
    """The row that replaces a row of thinking."""
    return {"role": "assistant", "text": note, "toolUses": []}


def _result_as_text(result: Record, text: Content) -> Record:
    """The result that replaces one whose blocks only the view showed."""
    new = result | {"text": text}
    new.pop("sent", None)
    return new


class Rows:
    """The context of a running session."""

    def __init__(self, event: Record) -> None:
        self._event = event
        self._builder = Builder(as_str(event.get("cwd")), thinking_display="updates")
        self._rows: list[Record] = []
        self._thinking_rows: dict[int, int] = {}
        """The index of the row of each thinking block, by block id."""
        rows = records_at(event, "messages")
        model = as_str(event.get("model"))
        if event.get("matched"):
            self._exchanges = [Exchange(prompts=rows)]
            for row in rows:
                self._add_row(row, None)
        else:
            self._exchanges = match_rows(rows, records_at(event, "api"), model)
            self._add_exchanges()
        self.transcript = replace(
            self._builder.transcript(as_str(event.get("session"))),
            model=model or self._builder.model,
            cache_seconds=as_count(event.get("cacheSeconds")),
        )

    def _add_exchanges(self) -> None:
        carry = bool(self._event.get("carry"))
        repeated = set(map(as_str, as_list(self._event.get("repeated"))))
        models_whose_thinking_stays = as_list(self._event.get("thinkingStays"))
        last_response = 0
        for exchange in self._exchanges:
            stays = any(row["model"] in models_whose_thinking_stays for row in exchange.response)
            if not stays:
                put_notes_first(exchange)
            protections = Protections(
                exchange, carry=carry, repeated=repeated, thinking_stays=stays
            )
            # The rows may end with an error of the client's own, which is no response.
            if exchange.response and exchange.in_view:
                last_response = len(self._builder.blocks)
            for row in exchange.rows:
                self._add_row(row, protections)
        protect_unseen_results(self._builder, last_response)

    def _add_row(self, row: Record, protections: Protections | None) -> None:
        builder = self._builder
        index = len(self._rows)
        self._rows.append(row)
        path = (index,)
        first_block = len(builder.blocks)
        builder.model = as_str(row.get("model")) or builder.model
        if is_thinking(row):
            self._thinking_rows[first_block] = index
            builder.thinking(path, as_str(row["hidden"].get("thinking")), note=is_note(row))
            builder.slots[first_block] = Slot(path, _note_as_text)
        elif "hidden" in row:
            builder.opaque(row["hidden"], "the work of a tool that the API runs")
        elif row.get("carried"):
            builder.attachment(as_str(row.get("text")))
        else:
            builder.row(path, row)
            if protections and protections.of_calls and row.get("toolUses"):
                builder.amend(first_block, held=protections.of_calls)
        for position, result in enumerate(records_at(row, "toolResults")):
            reason = protections.of_result(result) if protections else ""
            self._add_result((index, "toolResults", position), result, reason)
        builder.attachment(records_at(row, OTHER_ATTACHMENTS))
        builder.attachment("\n\n".join(map(as_str, as_list(row.get(RESULT_ATTACHMENTS)))))

    def _add_result(self, path: JsonPath, result: Record, why_protected: str) -> None:
        builder = self._builder
        call_id = as_str(result.get("tool_use_id"))
        first_block = len(builder.blocks)
        if "sent" in result:
            builder.result(path, result, "sent", call_id, why_protected)
            builder.slots[first_block] = Slot(path, _result_as_text)
        else:
            builder.result(path, result, "text", call_id, why_protected)
            builder.slots[first_block] = Slot((*path, "text"), rewrite_string)

    def name_copy(self, output: Path | None) -> Copy:
        return Copy(output, self.transcript.session)

    def _edited_rows(self, edits: Edits) -> list[Record | None]:
        """Each row with its edits and then without its handle, or `None` if it is taken out."""
        rewrites = {}
        removed_rows = []
        for block_id, content in edits.items():
            if content is None:
                removed_rows.append(self._thinking_rows[block_id])
            else:
                rewrites[block_id] = content
        rows: list[Record | None] = []
        edited = apply_edits(self._rows, self._builder.slots, rewrites)
        for old, new in zip(self._rows, edited, strict=True):
            if new is not old:
                new.pop("handle", None)
            rows.append(new)
        for index in removed_rows:
            rows[index] = None
        return rows

    def render(self, edits: Edits, copy: Copy) -> list[bytes]:
        edited = iter(self._edited_rows(edits))

        def take_next(count: int) -> list[Record]:
            return [row for row in islice(edited, count) if row is not None]

        rows = []
        for old in self._exchanges:
            response = take_next(len(old.response))
            results = take_next(len(old.results))
            prompts = take_next(len(old.prompts))
            rows += rebuild(Exchange(response, results, prompts))
        output = self._event | {"matched": True, "messages": rows}
        output.pop("api", None)
        return [dump_json(output)]
