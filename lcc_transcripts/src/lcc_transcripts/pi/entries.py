"""The entries of a session file, and the messages that pi makes of them for a request."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from lcc.plugin import encode
from lcc_transcripts._shared.adapters.conversation import Message, Part, text_part, with_notes
from lcc_transcripts._shared.records import Record, as_count, as_dict, as_list, as_str

PASS_TYPE = "lcc-pass"
"""The `customType` of the entry that opens a pass. It is not sent."""
NOTES_TYPE = "lcc-notes"
"""That of the message with all the notes. pi cannot insert one, so the extension spreads them."""
_TORN_TYPE = "lcc-torn"
EDITABLE_ROLES = ("user", "assistant", "toolResult", "custom")


def has_ids(header: Record) -> bool:
    """Whether a file's entries have ids. Those of the first version have none until pi opens it."""
    return header.get("version") not in (None, 1)


def as_version_3(records: Sequence[Record]) -> list[Record]:
    """Return a file's entries, without its header, as pi migrates them."""
    needs_ids = not has_ids(records[0])
    entries: list[Record] = []
    for number, record in enumerate(records):
        if record.get("type") == "session":
            continue
        if needs_ids:
            parent = entries[-1]["id"] if entries else None
            record = record | {"id": f"{number:08x}", "parentId": parent}
            if "firstKeptEntryIndex" in record:
                record["firstKeptEntryId"] = f"{as_count(record.pop('firstKeptEntryIndex')):08x}"
        if as_dict(record.get("message")).get("role") == "hookMessage":
            record = record | {"message": record["message"] | {"role": "custom"}}
        entries.append(record)
    return entries


def branch_of(entries: Sequence[Record]) -> list[Record]:
    """Return the entries from the root to the last one."""
    by_id = {as_str(entry.get("id")): entry for entry in entries}
    branch = []
    entry = by_id.pop(as_str(entries[-1].get("id"))) if entries else None
    while entry is not None:
        branch.append(entry)
        parent = as_str(entry.get("parentId"))
        entry = by_id.pop(parent, None) if parent else None  # so that a loop ends
    return branch[::-1]


def opens_a_pass(entry: Record) -> bool:
    return entry.get("type") == "custom" and entry.get("customType") == PASS_TYPE


def _is_change(entry: Record) -> bool:
    return entry.get("type") == "context_edit" or entry.get("customType") == NOTES_TYPE


def without_torn_passes(branch: Sequence[Record]) -> list[Record]:
    """Return a branch in which the passes that a kill cut short do nothing.

    pi applies what it finds of them, until lcc's next entries take that back. Blank entries keep
    their ids, since a compaction may name one.
    """
    result = list(branch)
    for start, opening in enumerate(branch):
        if not opens_a_pass(opening):
            continue
        end = start + 1
        while end < len(branch) and _is_change(branch[end]):
            end += 1
        if end - start > as_count(as_dict(opening.get("data")).get("entries")):
            continue
        for index in range(start, end):
            entry_id = branch[index].get("id")
            result[index] = {"type": "custom", "customType": _TORN_TYPE, "id": entry_id}
    return result


def context_of(branch: Sequence[Record]) -> list[Record]:
    """Return the entries that count: the last compaction, what it keeps, and what follows it."""
    for index in reversed(range(len(branch))):
        compaction = branch[index]
        if compaction.get("type") != "compaction":
            continue
        ids = [entry.get("id") for entry in branch[:index]]
        first = compaction.get("firstKeptEntryId")
        kept = []
        for entry in branch[ids.index(first) : index] if first in ids else ():
            is_system = as_dict(entry.get("message")).get("role") == "system"
            if not is_system and entry.get("type") != "compaction":
                kept.append(entry)
        return [compaction, *kept, *branch[index + 1 :]]
    return list(branch)


def _milliseconds(entry: Record) -> int | None:
    try:
        return round(datetime.fromisoformat(as_str(entry.get("timestamp"))).timestamp() * 1000)
    except (ValueError, OverflowError, OSError):
        return None


def messages_in(entry: Record) -> Iterator[Record]:
    kind = entry.get("type")
    if kind == "message":
        yield as_dict(entry.get("message"))
    elif kind == "custom_message":
        yield entry | {"role": "custom", "timestamp": _milliseconds(entry)}
    elif kind == "branch_summary" and entry.get("summary"):
        yield entry | {"role": "branchSummary", "timestamp": _milliseconds(entry)}
    elif kind == "compaction":
        if entry.get("systemMessage"):
            yield as_dict(entry["systemMessage"])
        yield entry | {"role": "compactionSummary"}


def parts_of(role: str, content: object) -> list[Part]:
    """Divide a message's content. A result only leaves whole."""
    if isinstance(content, str):
        content = [text_part(content).value]
    if role == "toolResult":
        return [Part("", {"content": as_list(content)})]
    return [Part("", as_dict(block)) for block in as_list(content)]


def content_of(message: Message) -> Any:
    """Return a message's content, in the form that it first had if it is still the same."""
    original = message.record.get("content")
    if message.parts == parts_of(message.role, original):
        return original or []
    if message.role == "toolResult" and message.parts:
        return message.parts[0].value["content"]
    return [part.value for part in message.parts]


def is_omitted(message: Message) -> bool:
    return message.role in EDITABLE_ROLES and not message.parts


def anchors_of(messages: Iterable[Message]) -> list[str]:
    """Name each message as `anchorOf` in lcc.mjs does. The extension is not given their ids."""
    counts: Counter[str] = Counter()
    anchors = []
    for message in messages:
        if message.is_note or message.role == "system" or is_omitted(message):
            anchors.append("")
            continue
        mark = message.record.get("timestamp")
        mark = as_count(mark) or mark  # JavaScript writes 1.0 as 1
        if message.role == "compactionSummary":  # lcc may write it again, at another time
            mark = len(encode(as_str(message.record.get("summary"))))
        name = f"{message.role}:{'' if mark is None else mark}"
        anchors.append(f"{name}:{counts[name]}")
        counts[name] += 1
    return anchors


class Projection:
    """The messages of a context with their edits, and the notes in their places."""

    def __init__(self, context: Sequence[Record]) -> None:
        replacements = {}
        for entry in context:
            if entry.get("type") == "context_edit":
                replacements[as_str(entry.get("targetId"))] = entry.get("replacement")
        messages = []
        self.holders: list[Message] = []
        """The messages that hold the notes."""
        for entry in context:
            entry_id = as_str(entry.get("id"))
            for record in messages_in(entry):
                role = as_str(record.get("role"))
                message = Message("" if role == "system" else entry_id, role, record, [])
                source = replacements.get(entry_id, record)
                if role in EDITABLE_ROLES and source is not None:
                    message.parts = parts_of(role, as_dict(source).get("content"))
                if role != "custom" or record.get("customType") != NOTES_TYPE:
                    messages.append(message)
                elif message.parts:
                    self.holders.append(message)
        self.messages = with_notes(messages, self._notes_after(messages), _may_follow_a_note)

    def _notes_after(self, messages: Sequence[Message]) -> dict[int, list[str]]:
        index_of = {anchor: index for index, anchor in enumerate(anchors_of(messages)) if anchor}
        notes: dict[int, list[str]] = {}
        for holder in self.holders:
            anchors = as_list(as_dict(holder.record.get("details")).get("after"))
            for part, anchor in zip(holder.parts, map(as_str, anchors), strict=False):
                if anchor in index_of:  # or else pi has summarised its place
                    notes.setdefault(index_of[anchor], []).append(as_str(part.value.get("text")))
        return notes


def _may_follow_a_note(message: Message) -> bool:
    return message.role not in ("system", "toolResult") and not is_omitted(message)
