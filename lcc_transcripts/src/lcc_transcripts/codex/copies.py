"""Write a folded or restored history back among the other records of a rollout, for a copy."""

from __future__ import annotations

from collections.abc import Sequence

from lcc_transcripts._shared.records import Record, as_count
from lcc_transcripts.codex.folding import Located
from lcc_transcripts.codex.history import Item, history_of, pack_history
from lcc_transcripts.codex.records import is_item, is_own_checkpoint, payload_of


def records_with_history(
    header: Record, records: Sequence[Record], history: Sequence[Located]
) -> list[Record]:
    """Return the records with the items of `history` in place of their own."""
    with_items = {item.record_index for item in history_of(records)}
    others = []
    for index, record in enumerate(records):
        if index not in with_items or record.get("type") == "compacted":
            others.append(record)
    checkpoint = payload_of(others[0]) if others and others[0].get("type") == "compacted" else None
    has_history = checkpoint is not None and checkpoint.get("replacement_history") is not None
    # Of what comes before a summary that has no history, Codex keeps only the prompts.
    first_for_new = 1 if checkpoint is not None and not has_history else 0
    groups = _by_position(history, first_for_new, len(others))

    if has_history:
        others[0] = _checkpoint_with(others[0], [located.item for located in groups[0]])
        groups[0] = []
    result: list[Record] = []
    has_new_records = False
    for position, group in enumerate(groups):
        for located in group:
            has_new_records = has_new_records or not located.item.path
            result.append(_record_of(located, records, header, result[-1] if result else header))
        result += others[position : position + 1]
    if has_new_records and "ordinal" in header:
        return _numbered(result)
    return result


def _by_position(history: Sequence[Located], first_for_new: int, last: int) -> list[list[Located]]:
    """Return the items that go before each of the other records, and those that go after all.

    A restored item goes where it was, as far as its neighbours allow. A note follows the item
    before it, and so stays in the turn whose calls it stands for.
    """
    positions = []
    latest = last
    for located in reversed(history):
        if located.item.path:
            latest = located.position
            positions.append(latest)
        else:
            positions.append(min(max(located.position, first_for_new), latest))
    groups: list[list[Located]] = [[] for _ in range(last + 1)]
    reached = 0
    for located, position in zip(history, reversed(positions), strict=True):
        reached = max(reached, position)
        groups[reached].append(located)
    return groups


def _checkpoint_with(checkpoint: Record, items: list[Item]) -> Record:
    payload = payload_of(checkpoint)
    if is_own_checkpoint(checkpoint):
        return checkpoint | {"payload": payload | pack_history(items)}
    lists = {"replacement_history": [item.value for item in items]}
    if payload.get("replacement_history_metadata") is not None:
        lists["replacement_history_metadata"] = [item.metadata for item in items]
    return checkpoint | {"payload": payload | lists}


def _record_of(
    located: Located, records: Sequence[Record], header: Record, previous: Record
) -> Record:
    """Return the record for an item outside a checkpoint. A new one has the time of `previous`."""
    item = located.item
    if item.path and not is_item(records[item.record_index]):
        return records[item.record_index]  # an older record of a message between agents
    if "payload" not in header:
        return item.value
    if located.line:
        return located.line | {"payload": item.value}
    timestamp = previous.get("timestamp", header.get("timestamp"))
    record = {"timestamp": timestamp, "type": "response_item", "payload": item.value}
    if item.metadata:
        record["metadata"] = item.metadata
    return record


def _numbered(records: list[Record]) -> list[Record]:
    """Return the records with rising ordinals, of which as few as possible change.

    The records before a note move down into the gap that folding left, and a restore moves them up.
    """
    ordinals = [as_count(record.get("ordinal")) for record in records]
    if not all(ordinals):
        below = max(ordinals) + 1
        for index in reversed(range(len(records))):
            below = min(ordinals[index] or below, below - 1)
            ordinals[index] = below
    numbered = []
    previous = 0
    for record, ordinal in zip(records, ordinals, strict=True):
        previous = max(ordinal, previous + 1)
        numbered.append(record | {"ordinal": previous})
    return numbered
