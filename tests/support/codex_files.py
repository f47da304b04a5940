"""Codex's files, made without Codex."""

import sys

import sessions


def history(data):
    """The items that Codex would send from a rollout without rollbacks, each with its metadata."""
    items = []
    for record in sessions.records_in(data):
        payload = record["payload"]
        if record["type"] == "response_item":
            items.append((payload, record.get("metadata", {})))
        elif record["type"] == "compacted":
            values = payload["replacement_history"]
            all_metadata = payload.get("replacement_history_metadata") or [{}] * len(values)
            items = []
            for value, metadata in zip(values, all_metadata, strict=True):
                items.append((value, {key: metadata[key] for key in metadata if key != "lcc"}))
    return items


def place_in_home(data, home):
    """Write a rollout where Codex keeps it, so that a pass appends a checkpoint."""
    thread = sessions.records_in(data)[0]["payload"]["id"]
    path = home / ".codex" / "sessions" / f"rollout-2027-01-02T00-00-00-{thread}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def compress(path):
    """Replace a rollout with its `.zst`, as Codex does with an old one."""
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    packed = path.with_name(path.name + ".zst")
    packed.write_bytes(zstd.compress(path.read_bytes()))
    path.unlink()
    return packed
