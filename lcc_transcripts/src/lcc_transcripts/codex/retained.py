"""Bring a checkpoint's `retained_context` up to date.

It holds what the user and the assistant said, for the reviewer that approves commands. Codex adds
to it as it replays a rollout, but takes nothing from the items inside a checkpoint.
"""

from __future__ import annotations

from collections.abc import Sequence

from lcc.plugin import encode
from lcc_transcripts._shared.records import Record, as_count, as_dict, as_list
from lcc_transcripts.codex.notes import kinds_of
from lcc_transcripts.codex.records import is_item, is_prompt, payload_of, texts_of

_LISTS = ("verified_answers", "user_messages", "assistant_messages", "sender_deliveries")
_RECORD_BYTES = 3600


def retained_context(records: Sequence[Record], retention: Record) -> Record | None:
    """The value for a checkpoint after `records`, or `None` if their Codex kept no such thing.

    `retention` has the thread's limits on one message. Codex applies those on the lists itself.
    """
    retained: Record = {"incomplete": False, "user_messages_incomplete": False, "next_order": 0}
    for name in _LISTS:
        retained[name] = []
    for record in records:
        payload = payload_of(record)
        if record.get("type") == "compacted":
            _start_from(retained, as_dict(payload.get("retained_context")))
        elif record.get("type") == "retained_context":
            _add_event(retained, payload)
        elif is_item(record):
            _add_item(retained, payload, as_dict(record.get("metadata")), retention)
    if not any(retained[name] for name in _LISTS):
        return None
    if retention:
        retained["message_retention"] = retention
    return retained


def _start_from(retained: Record, earlier: Record) -> None:
    retained["user_messages_incomplete"] = True  # unless the earlier checkpoint says otherwise
    retained.update(earlier)
    retained["next_order"] = as_count(earlier.get("next_order"))
    for name in _LISTS:
        retained[name] = list(as_list(earlier.get(name)))


def _add(retained: Record, name: str, entry: Record, order: object) -> None:
    """Add an entry to one of the lists. Without an `order` of its own, it comes last."""
    place = retained["next_order"] if order is None else as_count(order)
    retained[name].append(entry | {"order": place})
    retained["next_order"] = max(retained["next_order"], place + 1)


def _add_event(retained: Record, event: Record) -> None:
    entry = dict(event)
    kind = entry.pop("type", None)
    order = entry.pop("acceptance_order", None)
    if kind == "verified_answer":
        _add(retained, "verified_answers", entry, order)
    elif kind == "delivered_assistant_message" and {"turn_id", "text"} <= entry.keys():
        _add(retained, "assistant_messages", entry, order)
    else:
        retained["incomplete"] = True


def _add_item(retained: Record, item: Record, metadata: Record, retention: Record) -> None:
    if metadata.get("inherited_user_message"):
        return  # these are the exception: Codex does take them from a checkpoint's items
    order = metadata.get("user_input_order")
    if order is not None:
        retained["next_order"] = max(retained["next_order"], as_count(order) + 1)
    delivery = as_dict(metadata.get("sender_user_messages"))
    if delivery:
        _add(retained, "sender_deliveries", delivery, order)
    source = as_dict(metadata.get("retained_source"))
    role = item.get("role")
    if source and role in ("user", "assistant"):
        limit = as_count(retention.get(f"{role}_record_bytes")) or _RECORD_BYTES
        _add(retained, f"{role}_messages", _message(item, source, limit), order)
    elif is_prompt(item) and not metadata:
        retained["user_messages_incomplete"] = True


def _message(item: Record, source: Record, limit: int) -> Record:
    """The entry for a message. One that is over `limit` bytes is listed without its text."""
    identity = as_dict(source.get("id"))
    text = "\n".join(texts_of(item))
    fits = len(encode(text)) <= limit
    message = {
        "revision": source.get("revision"),
        "turn_id": identity.get("turn_id", ""),
        "message_id": identity.get("message_id"),
        "text": text if fits else "",
        "complete": fits and bool(source.get("complete")),
    }
    if item.get("phase"):
        message["phase"] = item["phase"]
    if kinds_of(item) == ["user.heartbeat"]:
        message["origin"] = "heartbeat"
    return message
