"""The rows in which Claude Code hands a conversation to a hook, and takes it back.

A row has a `role`, a `text`, `toolUses`, `toolResults` and a `handle`, by which the client knows
its original. We add what only the request shows, under keys of our own:

`hidden`    on a blank assistant row, its block: thinking, or the work of a server tool.
`model`     on an assistant row, the model that wrote it, if the client announced one.
`sent`      on a result, its blocks, if its `text` does not show them.
`injected`  marks a row that we make for a text or for `blocks` that the client has added.
`blocks`    what such a row has in place of a text: pictures and documents.
`attached`  marks a row of ours that the client still has as a part of some row near it.
`framed`    marks a row whose `text` now has the words that the client sends around it.
`inexact`   marks a row that would be sent otherwise if it were built from its text.
`ours`      marks a row that an earlier pass added: a note, or a text that was attached.
`held`      why the row's content may not change.
`stays`     marks a row that may not be taken out.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from lcc.plugin import note_id
from lcc_transcripts._shared.builder import THINKING_TYPES
from lcc_transcripts._shared.records import Record, as_dict, as_list, as_str
from lcc_transcripts._shared.roles import role_of

CLIENT_FIELDS = ("role", "text", "toolUses", "toolResults")
"""The fields from which the client builds a row that has no handle."""


@dataclass(eq=False)
class Exchange:
    """One response, and all that is sent after it until the next one."""

    response: list[Record] = field(default_factory=list)
    """Its assistant rows."""
    results: list[Record] = field(default_factory=list)
    """The rows of its results, which make one batch."""
    prompts: list[Record] = field(default_factory=list)
    """The rows after those: the user's, the attached ones, and any that are not sent."""
    answer: list[Record] = field(default_factory=list)
    """The blocks that the view has after the response."""
    in_view: bool = True

    @property
    def rows(self) -> list[Record]:
        return self.response + self.results + self.prompts

    @property
    def attached(self) -> list[Record]:
        return [row for row in self.prompts if row.get("attached")]


def records_at(record: Record, key: str) -> list[Record]:
    """The list at `record[key]`. Whatever in it is no object counts as an empty one."""
    return list(map(as_dict, as_list(record.get(key))))


def user_row(text: str, **marks: object) -> Record:
    return {"role": "user", "text": text, "toolUses": [], **marks}


def text_of(row: Record) -> str:
    return as_str(row.get("text"))


def is_blank(row: Record) -> bool:
    return not (row.get("text") or row.get("toolUses"))


def is_thinking(row: Record) -> bool:
    return as_dict(row.get("hidden")).get("type") in THINKING_TYPES


def is_update(row: Record) -> bool:
    """Whether a row is thinking with text. In a running session, that is a note to the user."""
    return is_thinking(row) and bool(as_str(row["hidden"].get("thinking")).strip())


def is_note(row: Record) -> bool:
    """Whether a row is one of lcc's notes."""
    return row.get("role") == "user" and bool(note_id(text_of(row)))


def rows_for_client(rows: Iterable[Record]) -> list[Record | str]:
    """Return each row as its handle, or as the fields from which the client builds it."""
    return [_for_client(row) for row in rows if not row.get("attached")]


def _for_client(row: Record) -> Record | str:
    if "handle" in row:
        return str(row["handle"])
    fields = {key: row[key] for key in CLIENT_FIELDS if key in row}
    for result in records_at(fields, "toolResults"):
        result.pop("recordFields", None)
    text = text_of(row)
    if row.get("injected") and role_of("user", text) == "user" and not is_note(row):
        # Without the tags, the model and later passes would take it for the user's own words.
        fields["text"] = f"<system-reminder>\n{text}\n</system-reminder>"
    return fields
