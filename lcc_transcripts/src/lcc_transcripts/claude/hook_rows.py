"""The rows in which Claude Code hands a conversation to a hook, and takes it back.

A row has a `role`, a `text`, `toolUses`, `toolResults` and a `handle`, by which the client knows
its original. `hook_view` adds what only the request shows, under keys of our own:

`hidden`             on a blank assistant row, its block: thinking, or the work of a server tool.
`model`              on an assistant row, the model that wrote it, if the client announced one.
`sent`               on a result, its blocks, if its `text` does not show them.
`resultAttachments`  on the last row of a batch of results, the texts that are attached to the
                     batch. The client loses them when it rebuilds the batch.
`otherAttachments`   on any row, the other blocks that are sent after it.
`carried`            marks a new row that has the `resultAttachments` of a rebuilt batch as text.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from lcc_transcripts._shared.builder import THINKING_TYPES
from lcc_transcripts._shared.records import Record, as_dict, as_list, as_str

CLIENT_FIELDS = ("role", "text", "toolUses", "toolResults")
"""The fields from which the client builds a row that has no handle."""
RESULT_ATTACHMENTS = "resultAttachments"
OTHER_ATTACHMENTS = "otherAttachments"


@dataclass(eq=False)
class Exchange:
    """One response, and all that is sent after it until the next one."""

    response: list[Record] = field(default_factory=list)
    """Its assistant rows."""
    results: list[Record] = field(default_factory=list)
    """The rows of its results, which make one batch."""
    prompts: list[Record] = field(default_factory=list)
    """The rows after those: the user's, and any that are not sent, such as the client's errors."""
    answer: list[Record] = field(default_factory=list)
    """The blocks that the view has after the response."""
    in_view: bool = True

    @property
    def rows(self) -> list[Record]:
        return self.response + self.results + self.prompts

    @property
    def result_attachments(self) -> list[str]:
        if not self.results:
            return []
        return as_list(self.results[-1].get(RESULT_ATTACHMENTS))


def records_at(record: Record, key: str) -> list[Record]:
    """The list at `record[key]`. Whatever in it is no object counts as an empty one."""
    return list(map(as_dict, as_list(record.get(key))))


def is_blank(row: Record) -> bool:
    return not (row.get("text") or row.get("toolUses"))


def is_thinking(row: Record) -> bool:
    return as_dict(row.get("hidden")).get("type") in THINKING_TYPES


def is_note(row: Record) -> bool:
    """Whether a row is thinking with text. In a running session, that is a note to the user."""
    return is_thinking(row) and bool(as_str(row["hidden"].get("thinking")).strip())
