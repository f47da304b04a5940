"""Tell the records of a Codex rollout apart.

An *item* is a record that Codex sends to the model. The others hold its state or its display.
"""

from __future__ import annotations

from collections.abc import Iterable

from lcc_transcripts._shared.records import Line, Record, as_dict, as_list, as_str
from lcc_transcripts._shared.roles import role_of
from lcc_transcripts.codex.notes import note_in

OWN_KEY = "lcc"
"""Under this key, lcc keeps what it needs in its own checkpoints. Codex ignores it."""
BLOBS_KEY = "lcc_blobs"
"""And under this one, the blobs that no earlier record holds, in case the stash is lost."""


def is_header(record: Record) -> bool:
    """Whether it opens a rollout. The first rollouts had a bare header, without a type."""
    if "type" not in record:
        return {"id", "timestamp", "instructions"} <= record.keys()
    return record["type"] == "session_meta" and "payload" in record


def read_header(lines: Iterable[Line]) -> Record:
    """Read as far as the header and return it. It is empty if the file has none."""
    for line in lines:
        if is_header(line.record):
            return line.record
    return {}


def payload_of(record: Record) -> Record:
    """What a record holds. In the first rollouts, that is the record itself."""
    if "payload" in record:
        return as_dict(record["payload"])
    return record


def kind_of(record: Record) -> str:
    """A record's type, or for an event, the type of the event."""
    if record.get("type") == "event_msg":
        return as_str(payload_of(record).get("type"))
    return as_str(record.get("type"))


def is_item(record: Record) -> bool:
    if "payload" in record:
        return record.get("type") == "response_item"
    return "type" in record


def is_own_checkpoint(record: Record) -> bool:
    return record.get("type") == "compacted" and OWN_KEY in payload_of(record)


def texts_of(item: Record) -> list[str]:
    texts = []
    for part in as_list(item.get("content")):
        if "text" in as_dict(part):
            texts.append(as_str(part["text"]))
    return texts


def is_prompt(item: Record) -> bool:
    """Whether the user typed this item, and the client injected none of it."""
    if item.get("role") != "user" or note_in(item):
        return False
    return all(role_of("user", text) == "user" for text in texts_of(item))
