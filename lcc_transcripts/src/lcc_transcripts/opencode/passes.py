"""A pass as a record of what it changed, which `lcc.mjs` applies before each request.

`line`      the major version of OpenCode whose parts it names.
`last`      the id of the session's last message. Once that is reverted, so is the pass.
`messages`  by id, the revision of each message that it changed, in place of any earlier one.
`blobs`     what it stashed that the session does not hold.

A revision has `parts`: by key, a merge patch, or null for one that has left. Each of its `notes`
has a `text`, and follows the message unless it names the part that it goes `before`.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from lcc import InputError
from lcc_transcripts._shared.adapters.conversation import Message, Part, text_part, with_notes
from lcc_transcripts._shared.patches import patch_between, patched
from lcc_transcripts._shared.records import Record, as_dict, as_list, as_str

_NOT_STORED = (
    "a note stands for calls that OpenCode has summarised, or that an imported copy lacks; "
    "pass --copy"
)


def passes_in_force(passes: Iterable[Record], messages: Iterable[Message]) -> list[Record]:
    keys = {message.key for message in messages if message.key}
    return [each for each in passes if as_str(each.get("last")) in keys]


def revisions_of(passes: Iterable[Record]) -> dict[str, Record]:
    revisions: dict[str, Record] = {}
    for each in passes:
        for key, revision in as_dict(each.get("messages")).items():
            revisions[key] = as_dict(revision)
    return revisions


def apply_revisions(messages: Sequence[Message], revisions: dict[str, Record]) -> list[Message]:
    revised = []
    notes_after: dict[int, list[str]] = {}
    for index, message in enumerate(messages):
        revision = revisions.get(message.key)
        if not revision:
            revised.append(message)
            continue
        notes_before: dict[str, list[str]] = {}
        for note in map(as_dict, as_list(revision.get("notes"))):
            notes_before.setdefault(as_str(note.get("before")), []).append(as_str(note.get("text")))
        patches = as_dict(revision.get("parts"))
        parts: list[Part] = []
        for key, value in message.parts:
            parts += map(text_part, notes_before.get(key, ()))
            patch = patches.get(key, {})
            if patch is not None:
                parts.append(Part(key, patched(value, as_dict(patch))))
        revised.append(replace(message, parts=parts))
        notes_after[index] = notes_before.get("", [])
    return with_notes(revised, notes_after, lambda message: bool(message.key))


def _as_sent(value: Record) -> Record:
    """Return a part without the metadata of its tool, which a fold does not keep."""
    state = as_dict(value.get("state"))
    if "metadata" not in state or as_dict(state["metadata"]).get("interrupted"):
        return value
    return value | {"state": state | {"metadata": {}}}


def _revision_between(original: Message, revised: Message) -> Record:
    originals = dict(original.parts)
    patches: Record = dict.fromkeys(originals)
    notes: list[Record] = []
    waiting = []
    for key, value in revised.parts:
        if not key:
            waiting.append(value["text"])
            continue
        if key not in originals:
            raise InputError(_NOT_STORED)
        notes += [{"text": text, "before": key} for text in waiting]
        waiting = []
        patches[key] = patch_between(_as_sent(originals[key]), _as_sent(value))
    notes += [{"text": text} for text in waiting]
    return {"parts": {key: patch for key, patch in patches.items() if patch != {}}, "notes": notes}


def revisions_between(
    originals: Sequence[Message], revised: Sequence[Message], earlier: dict[str, Record]
) -> dict[str, Record]:
    """Return the revisions that turn the stored messages into these, but for `earlier` ones."""
    original_of = {message.key: message for message in originals}
    revisions: dict[str, Record] = {}
    previous = ""
    for message in revised:
        if message.is_note:
            revisions[previous]["notes"].append({"text": message.parts[0].value["text"]})
        elif message.key not in original_of:
            raise InputError(_NOT_STORED)
        elif message.key:
            revisions[message.key] = _revision_between(original_of[message.key], message)
            previous = message.key
    unchanged: Record = {"parts": {}, "notes": []}
    return {key: each for key, each in revisions.items() if each != earlier.get(key, unchanged)}
