"""The rows of a running session as a document. `hook_reader` describes their form."""

from __future__ import annotations

import copy as copying
from bisect import bisect_right
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from lcc.plugin import Content, Copy, Edits, Folds, Note, dump_json
from lcc_transcripts._shared.builder import Builder
from lcc_transcripts._shared.records import Record, as_count, as_list, as_str, parse
from lcc_transcripts._shared.slots import JsonPath, Slot, rewrite_string
from lcc_transcripts._shared.splicing import dump_saved
from lcc_transcripts.claude.hook_rebuild import Rebuilder, put_updates_first
from lcc_transcripts.claude.hook_rows import (
    Exchange,
    is_note,
    is_thinking,
    is_update,
    records_at,
    text_of,
    user_row,
)
from lcc_transcripts.claude.hook_saved import restored_rows, saved_part
from lcc_transcripts.claude.hook_texts import (
    is_file_of_instructions,
    is_summary,
    is_typed,
    passing_texts,
)
from lcc_transcripts.claude.hook_view import match_rows
from lcc_transcripts.claude.state import protect_unseen_results


def _update_as_text(_row: Record, update: Content) -> Record:
    """The row that replaces a row of thinking."""
    return {"role": "assistant", "text": update, "toolUses": []}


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
        self._builder.folds = True
        self._folds = Folds()
        self._rebuilders: list[tuple[Exchange, Rebuilder]] = []
        self.rows = records_at(event, "messages")
        self.exchanges: list[Exchange] = []
        model = as_str(event.get("model"))
        if not event.get("matched"):
            self._match(model)
        self.block_starts: list[int] = []
        """For each row, how many blocks come before it."""
        self._add_rows()
        self.transcript = replace(
            self._builder.transcript(as_str(event.get("session"))),
            model=model or self._builder.model,
            cache_seconds=as_count(event.get("cacheSeconds")),
        )

    def _match(self, model: str) -> None:
        """Complete the rows from the view, and mark those that may not change."""
        repeated = set(map(as_str, as_list(self._event.get("repeated"))))
        file_notes = set(map(as_str, as_list(self._event.get("fileNotes"))))
        models_whose_thinking_stays = as_list(self._event.get("thinkingStays"))
        self.exchanges = match_rows(self.rows, records_at(self._event, "api"), model)
        self.rows = []
        for exchange in self.exchanges:
            stays = any(row["model"] in models_whose_thinking_stays for row in exchange.response)
            if not stays:
                put_updates_first(exchange)
            rebuilder = Rebuilder(exchange, repeated, file_notes, thinking_stays=stays)
            rebuilder.mark_rows()
            self._rebuilders.append((exchange, rebuilder))
            self.rows += exchange.rows

    def _add_rows(self) -> None:
        builder = self._builder
        passing = passing_texts([text_of(row) for row in self.rows])
        # The rows may end with an error of the client's own, which is no response.
        responses = [each.response for each in self.exchanges if each.response and each.in_view]
        last_response = None
        for index, row in enumerate(self.rows):
            start = len(builder.blocks)
            self.block_starts.append(start)
            if responses and row is responses[-1][0]:
                last_response = start
            with builder.cell((index,), is_bulk=index in passing):
                self._add_row(index, row)
            self._protect(index, row, start)
        if last_response is not None:
            protect_unseen_results(builder, last_response)

    def _add_row(self, index: int, row: Record) -> None:
        builder = self._builder
        path = (index,)
        builder.model = as_str(row.get("model")) or builder.model
        if is_thinking(row):
            builder.thinking(path, as_str(row["hidden"].get("thinking")), remark=is_update(row))
            builder.slots[len(builder.blocks) - 1] = Slot(path, _update_as_text)
        elif "hidden" in row:
            builder.opaque(row["hidden"], "the work of a tool that the API runs")
        elif "blocks" in row:
            role = "system" if row.get("injected") else "user"
            builder.content((index, "blocks"), role, row["blocks"])
        elif is_note(row) and row.get("stays"):
            # The host takes it that it can rewrite every note that it is shown.
            builder.opaque(text_of(row), "a note that is attached to a row that stays")
        elif row.get("injected"):
            builder.message("system", text_of(row), "attachment", (index, "text"))
        elif row.get("toolUses"):
            builder.row(path, row)
        else:
            role = "system" if is_summary(text_of(row)) else as_str(row.get("role"))
            builder.message(role, text_of(row), path=(index, "text"))
        for position, result in enumerate(records_at(row, "toolResults")):
            self._add_result((index, "toolResults", position), result)

    def _add_result(self, path: JsonPath, result: Record) -> None:
        builder = self._builder
        call_id = as_str(result.get("tool_use_id"))
        first_block = len(builder.blocks)
        if "sent" in result:
            builder.result(path, result, "sent", call_id)
            if len(records_at(result, "sent")) <= 1:
                builder.slots[first_block] = Slot(path, _result_as_text)
        else:
            builder.result(path, result, "text", call_id)
            builder.slots[first_block] = Slot((*path, "text"), rewrite_string)

    def _protect(self, index: int, row: Record, start: int) -> None:
        """Apply a row's marks to its blocks. One that may not be rebuilt may still fold."""
        builder = self._builder
        held = as_str(row.get("held"))
        stays = bool(row.get("stays"))
        if row.get("role") == "user" and not is_note(row):
            text_before = text_of(self.rows[index - 1]) if index else ""
            if is_typed(text_of(row)) or is_file_of_instructions(text_of(row), text_before):
                held = "what the user typed, and files of instructions, stay"
                stays = True
        for block in builder.blocks[start:]:
            if held and (block.call or block.bulk):
                builder.amend(block.id, block.id + 1, held=held)
            builder.amend(block.id, block.id + 1, foldable=block.foldable and not stays)

    def row_of(self, block_id: int) -> int:
        """Return the index of a block's row, or for the end, the number of rows."""
        if block_id >= len(self.transcript.blocks):
            return len(self.rows)
        return bisect_right(self.block_starts, block_id) - 1

    def name_copy(self, output: Path | None) -> Copy:
        return Copy(output, self.transcript.session)

    def with_folds(self, folds: Folds) -> Rows:
        document = copying.copy(self)
        document._folds = folds
        return document

    def _edited_rows(self, edits: Edits) -> list[Record]:
        """Each row with its new content. A row with none is the same object."""
        rewrites = {block_id: new for block_id, new in edits.items() if new is not None}
        return self._builder.apply_edits(self.rows, rewrites)

    def save(self, blocks: Collection[int], edits: Edits) -> dict[int, str]:
        edited = self._edited_rows(edits)
        saved = {}
        for block_id in blocks:
            index = self.row_of(block_id)
            if self.block_starts[index] == block_id:
                is_injected = self.transcript.blocks[block_id].role == "system"
                saved[block_id] = saved_part(edited[index], is_injected=is_injected)
        return dump_saved(saved)

    def _changed_rows(self, edits: Edits) -> dict[int, Record | None]:
        """By the `id()` of each row that changes, its new form, or `None` if it is taken out."""
        changed: dict[int, Record | None] = {}
        for old, new in zip(self.rows, self._edited_rows(edits), strict=True):
            if new is not old:
                changed[id(old)] = new
        removed_thinking = [block_id for block_id, new in edits.items() if new is None]
        for block_id in [*removed_thinking, *self._folds.removed]:
            changed[id(self.rows[self.row_of(block_id)])] = None
        for exchange, rebuilder in self._rebuilders:
            own = {id(row): changed[id(row)] for row in exchange.rows if id(row) in changed}
            changed |= rebuilder.rebuild(own)
        return changed

    def _inserted_rows(self) -> dict[int, list[Record]]:
        """The notes and the restored rows, by the index of the row that they go before."""
        inserted: dict[int, list[Record]] = {}
        for block_id in sorted(self._folds.inserted):
            rows = inserted.setdefault(self.row_of(block_id), [])
            for what in self._folds.inserted[block_id]:
                if isinstance(what, Note):
                    rows.append(user_row(what.text))
                else:
                    rows += restored_rows(parse(what.json.encode()))
        return inserted

    def revised_rows(self, edits: Edits) -> list[list[Record]]:
        """Return, for each row and for the end, the rows that now stand in its place."""
        changed = self._changed_rows(edits)
        inserted = self._inserted_rows()
        revised = []
        for index, old in enumerate(self.rows):
            rows = inserted.get(index, [])
            new = changed.get(id(old), old)
            if new is old or (new and _has_content(new)):
                rows.append(new)
            revised.append(rows)
        return [*revised, inserted.get(len(self.rows), [])]

    def render(self, edits: Edits, copy: Copy) -> list[bytes]:
        rows = []
        for in_place in self.revised_rows(edits):
            rows += in_place
        output = self._event | {"matched": True, "messages": rows}
        output.pop("api", None)
        return [dump_json(output)]


def _has_content(row: Record) -> bool:
    """Whether the client could build anything from a row. A prompt may have been only a picture."""
    return bool(text_of(row).strip() or row.get("toolUses") or row.get("toolResults"))
