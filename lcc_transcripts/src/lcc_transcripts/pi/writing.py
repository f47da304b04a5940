"""Turn revised messages into pi's entries: those to append, or all those of a copy."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator, Sequence

from lcc import InputError
from lcc_transcripts._shared.adapters.conversation import Message
from lcc_transcripts._shared.adapters.facts import iso_time
from lcc_transcripts._shared.records import Record, as_dict, as_str
from lcc_transcripts.pi.entries import (
    EDITABLE_ROLES,
    NOTES_TYPE,
    PASS_TYPE,
    Projection,
    anchors_of,
    content_of,
    is_omitted,
    messages_in,
    opens_a_pass,
)

_BLOBS_TYPE = "lcc-blobs"
_NO_COUNTS: Record = {"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "totalTokens": 0}


def now() -> str:
    return iso_time(round(time.time() * 1000))


def _edit(entry_id: str, content: object) -> Record:
    replacement = None if content is None else {"content": content}
    return {"type": "context_edit", "targetId": entry_id, "replacement": replacement}


def _custom_message(custom_type: str, content: list[Record]) -> Record:
    fields = {"customType": custom_type, "content": content, "display": False}
    return {"type": "custom_message"} | fields


def _unsent(custom_type: str, **data: object) -> Record:
    return {"type": "custom", "customType": custom_type, "data": data}


def _holder_of_notes(revised: Sequence[Message]) -> list[Record]:
    """Return the message that holds all the notes, if there are any."""
    content = []
    anchors = []
    previous = ""
    for message, anchor in zip(revised, anchors_of(revised), strict=True):
        if message.is_note:
            content.append(message.parts[0].value)
            anchors.append(previous)
        previous = anchor or previous
    if not content:
        return []
    return [_custom_message(NOTES_TYPE, content) | {"details": {"after": anchors}}]


def entries_of_pass(
    before: Projection, applied: Projection, revised: Sequence[Message], blobs: list[str]
) -> list[Record]:
    """Return the entries that make pi send the revised messages, without their ids.

    `applied` is what pi sends now. It differs from `before` by the edits of a torn pass.
    """
    old_parts = {message.key: message.parts for message in before.messages}
    applied_parts = {message.key: message.parts for message in applied.messages}
    edits = []
    puts_back = False
    for message in revised:
        if message.key and message.key not in old_parts:
            raise InputError("a note also stands for calls that pi has summarised; pass --copy")
        if message.role not in EDITABLE_ROLES:
            continue
        if not message.parts == old_parts[message.key] == applied_parts[message.key]:
            puts_back = puts_back or len(message.parts) > len(applied_parts[message.key])
            edits.append(_edit(message.key, content_of(message) if message.parts else None))
    # In this order, a kill between two entries leaves no result without its call.
    if not puts_back:
        edits.reverse()
    entries = _holder_of_notes(revised)
    holders = {holder.key for holder in before.holders + applied.holders}
    entries += [_edit(holder, None) for holder in sorted(holders)]
    entries += edits
    return [_unsent(PASS_TYPE, entries=len(entries), blobs=blobs), *entries]


def _with_content(entry: Record, message: Message) -> Record:
    content = content_of(message)
    if entry.get("type") != "message":
        return entry | {"content": content}
    return entry | {"message": entry["message"] | {"content": content}}


def _without_counts(entry: Record) -> Record:
    """Return an entry without the API's counts, by which pi would take the copy for full."""
    usage = as_dict(as_dict(entry.get("message")).get("usage"))
    if not usage:
        return entry
    return entry | {"message": entry["message"] | {"usage": usage | _NO_COUNTS}}


def entries_of_copy(
    context: Sequence[Record], revised: Sequence[Message], blobs: list[str]
) -> Iterator[Record]:
    """Yield the entries of a separate session that holds only the revised messages.

    One that has folded stays as an empty entry, in which a restore can put its content again.
    """
    message_of = {}
    new_before: dict[str, list[Record]] = {}
    new: list[Record] = []
    ids = {as_str(entry.get("id")) for entry in context if list(messages_in(entry))} - {""}
    for message in revised:
        if message.is_note:
            new.append(_custom_message("lcc-note", [message.parts[0].value]))
        elif message.key in ids:
            message_of[message.key] = message
            new_before[message.key] = new
            new = []
        elif message.key:
            new.append(_entry_made_again(message))
    for entry in context:
        entry_id = as_str(entry.get("id"))
        yield from new_before.get(entry_id, ())
        yield from _in_a_copy(entry, message_of.get(entry_id))
    yield from new
    if blobs:
        yield _unsent(_BLOBS_TYPE, blobs=blobs)


def _entry_made_again(message: Message) -> Record:
    record = message.record | {"content": content_of(message)}
    if message.role == "assistant":
        record["usage"] = _NO_COUNTS | {"cost": _NO_COUNTS | {"total": 0}}
    return {"type": "message", "message": record}


def _in_a_copy(entry: Record, message: Message | None) -> Iterator[Record]:
    """Yield what stands for an entry, whose revised message this is."""
    if entry.get("type") == "compaction":
        yield entry | {"firstKeptEntryId": entry.get("id")}  # what it kept now follows it
    elif opens_a_pass(entry):
        yield entry | {"customType": _BLOBS_TYPE}
    elif message and message.role in EDITABLE_ROLES:
        yield _without_counts(_with_content(entry, message))
        if is_omitted(message):
            yield _edit(message.key, None)
    elif entry.get("type") != "context_edit" and entry.get("customType") != NOTES_TYPE:
        yield entry


def chained(entries: Iterable[Record], parent: str | None, taken: set[str]) -> Iterator[Record]:
    """Yield each entry as the child of the one before. A new one gets an id and a time."""
    for entry in entries:
        entry_id = entry.get("id")
        while not entry_id:
            candidate = os.urandom(4).hex()
            if candidate not in taken:
                taken.add(candidate)
                entry_id = candidate
        links = {"id": entry_id, "parentId": parent, "timestamp": entry.get("timestamp") or now()}
        yield {"type": entry.get("type")} | links | entry | links
        parent = entry_id
