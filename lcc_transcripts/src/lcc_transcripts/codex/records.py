"""Tell the records of a Codex rollout apart."""

from __future__ import annotations

from lcc_transcripts._shared.builder import role_of
from lcc_transcripts._shared.records import Record, as_dict, as_list, as_str

OWN_KEY = "lcc"
"""Under this key, lcc keeps what it needs in its own checkpoints. Codex ignores it."""


def is_header(record: Record) -> bool:
    """The first rollouts had a bare header, and bare items after it."""
    bare = "type" not in record and {"id", "timestamp", "instructions"} <= record.keys()
    return bare or (record.get("type") == "session_meta" and "payload" in record)


def payload_of(record: Record) -> Record:
    return as_dict(record["payload"]) if "payload" in record else record


def kind_of(record: Record) -> str:
    """A record's type, or for an event, the type of the event."""
    if record.get("type") == "event_msg":
        return as_str(payload_of(record).get("type"))
    return as_str(record.get("type"))


def is_item(record: Record) -> bool:
    return record.get("type") == "response_item" or ("payload" not in record and "type" in record)


def is_own_checkpoint(record: Record) -> bool:
    return record.get("type") == "compacted" and OWN_KEY in payload_of(record)


def texts_of(item: Record) -> list[str]:
    parts = map(as_dict, as_list(item.get("content")))
    return [as_str(part["text"]) for part in parts if "text" in part]


def is_prompt(item: Record) -> bool:
    if item.get("role") != "user":
        return False
    return all(role_of("user", text) == "user" for text in texts_of(item))
