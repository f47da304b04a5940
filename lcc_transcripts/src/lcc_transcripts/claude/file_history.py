"""Carry the client's file checkpoints into a new history, so that files can still be rewound.

A snapshot names its prompt by uuid. A delta adds a file to a snapshot when a call first changes
it. The client may ignore one that names no live record, and takes the prompt for the call.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from lcc_transcripts._shared.records import Record, as_dict, as_str


def carried_file_history(
    records: Sequence[Record], old_uuids: Collection[str], new_uuids: Mapping[str, str]
) -> Iterator[Record]:
    """Yield the snapshots and deltas that the new history needs beside those among `records`.

    `old_uuids` are those of the old history, and `new_uuids` has that of each record of the new.
    """
    prompt_of: dict[str, str] = {}  # by a snapshot's uuid, the prompt that gets its deltas
    prompt = ""
    for record in records:
        if record.get("type") != "file-history-snapshot":
            continue
        snapshot = as_dict(record.get("snapshot"))
        uuid = as_str(snapshot.get("messageId"))
        if uuid in new_uuids:
            prompt = prompt_of[uuid] = new_uuids[uuid]
            if prompt != uuid:
                yield record | {"messageId": prompt, "snapshot": snapshot | {"messageId": prompt}}
        elif uuid in old_uuids and prompt:
            prompt_of[uuid] = prompt  # it has folded, and its files were the same a prompt earlier
    yield from _lost_deltas(records, prompt_of, set(new_uuids.values()))


def _lost_deltas(
    records: Sequence[Record], prompt_of: Mapping[str, str], live: set[str]
) -> Iterator[Record]:
    """Yield, under its prompt, each delta that the client would no longer read."""
    read = set()
    lost: dict[tuple[str, str], Record] = {}
    for record in records:
        uuid = as_str(record.get("snapshotMessageId"))
        if record.get("type") != "file-history-delta" or uuid not in prompt_of:
            continue
        key = prompt_of[uuid], as_str(record.get("trackingPath"))
        if uuid in live and as_str(record.get("messageId")) in live:
            read.add(key)
        else:
            lost.setdefault(key, record)
    for (prompt, path), record in lost.items():
        if (prompt, path) not in read:
            yield record | {"messageId": prompt, "snapshotMessageId": prompt}
