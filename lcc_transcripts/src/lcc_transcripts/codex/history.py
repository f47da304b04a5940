"""Take the items that Codex sends from a rollout's records, and pack them in a checkpoint."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from lcc_transcripts._shared.records import Record, as_count, as_dict, as_list, as_str
from lcc_transcripts._shared.slots import JsonPath
from lcc_transcripts.codex.records import BLOBS_KEY, OWN_KEY, is_item, is_own_checkpoint, payload_of
from lcc_transcripts.codex.truncation import DEFAULT_LIMIT, truncated_output

_TRUNCATED_TYPES = ("function_call_output", "custom_tool_call_output")


class Item(NamedTuple):
    path: JsonPath
    """From the list of records down to the item."""
    value: Record
    metadata: Record
    """Codex's own notes on it, which are not sent."""
    model: str = ""
    limit: int = 0
    """For an output that Codex truncates if it is too long, the limit in Codex's measure."""

    @property
    def record_index(self) -> int:
        """Which of the records holds it."""
        return int(self.path[0])


def history_of(records: Sequence[Record]) -> Iterator[Item]:
    """Yield the items that Codex would send from these records, in order."""
    model = ""
    for index, record in enumerate(records):
        kind = record.get("type")
        payload = payload_of(record)
        if is_item(record):
            if _is_dropped(payload):
                continue
            path = (index,) if payload is record else (index, "payload")
            metadata = as_dict(record.get("metadata"))
            yield Item(path, payload, metadata, model, _limit_of(payload, metadata))
        elif kind == "compacted":
            yield from _items_in_checkpoint(index, payload)
        elif kind == "inter_agent_communication":
            yield Item((index,), _agent_message(payload), {})
        elif kind == "turn_context":
            model = as_str(payload.get("model"))


def _is_dropped(item: Record) -> bool:
    """Whether Codex drops an item as it loads a thread. From a checkpoint, it would send it."""
    if item.get("type") == "message":
        return item.get("role") == "system"
    return item.get("type") in ("ghost_snapshot", "compaction_trigger", "other")


def _limit_of(item: Record, metadata: Record) -> int:
    if item.get("type") not in _TRUNCATED_TYPES:
        return 0
    return as_count(metadata.get("fallback_token_limit_override")) or DEFAULT_LIMIT


def _items_in_checkpoint(index: int, checkpoint: Record) -> Iterator[Item]:
    all_metadata = as_list(checkpoint.get("replacement_history_metadata"))
    for place, value in enumerate(as_list(checkpoint.get("replacement_history"))):
        metadata: Record = {}
        if place < len(all_metadata):
            metadata.update(as_dict(all_metadata[place]))
        own = as_dict(metadata.pop(OWN_KEY, None))
        path = (index, "payload", "replacement_history", place)
        model = as_str(own.get("model"))
        yield Item(path, as_dict(value), metadata, model, as_count(own.get("limit")))


def _agent_message(communication: Record) -> Record:
    """The item that Codex makes of an older record of a message between agents."""
    author = as_str(communication.get("author"))
    recipient = as_str(communication.get("recipient"))
    content = [{"type": "input_text", "text": as_str(communication.get("content"))}]
    encrypted = as_str(communication.get("encrypted_content"))
    if encrypted:
        kind = "NEW_TASK" if communication.get("trigger_turn") else "MESSAGE"
        heading = f"Message Type: {kind}\nTask name: {recipient}\nSender: {author}\nPayload:\n"
        content = [
            {"type": "input_text", "text": heading},
            {"type": "encrypted_content", "encrypted_content": encrypted},
        ]
    return {"type": "agent_message", "author": author, "recipient": recipient, "content": content}


def pack_history(items: Iterable[Item]) -> Record:
    """The two lists in which a checkpoint holds its items.

    Codex sends a checkpoint's outputs whole, so they are truncated here. The whole output and
    its limit go into the metadata, for later passes and for `restore`.
    """
    values = []
    all_metadata = []
    for item in items:
        value = item.value
        own: Record = {}
        if item.model and value.get("type") == "reasoning":
            own["model"] = item.model
        if item.limit:
            own["limit"] = item.limit
            sent = truncated_output(value.get("output"), item.limit)
            if sent is not value.get("output"):
                own["whole_output"] = value["output"]
                value = value | {"output": sent}
        values.append(value)
        if own:
            all_metadata.append(item.metadata | {OWN_KEY: own})
        else:
            all_metadata.append(item.metadata)
    return {"replacement_history": values, "replacement_history_metadata": all_metadata}


def unpack_checkpoint(record: Record) -> None:
    """Put the whole outputs back into a checkpoint of lcc's that was just read.

    Its blobs go, since no later checkpoint or copy carries them over.
    """
    if not is_own_checkpoint(record):
        return
    payload_of(record).pop(BLOBS_KEY, None)
    values = as_list(payload_of(record).get("replacement_history"))
    all_metadata = as_list(payload_of(record).get("replacement_history_metadata"))
    for value, metadata in zip(values, all_metadata, strict=False):
        own = as_dict(as_dict(metadata).get(OWN_KEY))
        if "whole_output" in own:
            as_dict(value)["output"] = own.pop("whole_output")
