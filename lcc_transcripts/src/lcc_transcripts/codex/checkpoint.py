"""The records of a checkpoint: those that Codex's own compaction writes, without a summary."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from lcc_transcripts._shared.patches import patched
from lcc_transcripts._shared.records import Record, as_count, as_dict
from lcc_transcripts.codex.history import Item, pack_history
from lcc_transcripts.codex.records import BLOBS_KEY, OWN_KEY, is_item, payload_of
from lcc_transcripts.codex.replay import Replay
from lcc_transcripts.codex.retained import retained_context

_TURN_SETTINGS = ("model", "comp_hash", "realtime_active", "cyber_access_program")


def checkpoint_records(
    replay: Replay,
    records: Sequence[Record],
    history: Sequence[Item],
    tokens: int,
    blobs: Iterable[str],
) -> list[Record]:
    """What to append so that Codex sends `history`, which holds about `tokens`.

    The rest comes from `records`, in which nothing has folded, so the approval reviewer loses no
    message. The `compacted` record is one line, so it takes effect whole or not at all.
    """
    baseline = _baseline(records)
    compacted = _compacted(replay, records, history, baseline)
    compacted[BLOBS_KEY] = list(blobs)
    usage = _lowered_usage(replay.latest.get("token_count", {}), tokens)
    # The count comes first, or a kill right after the checkpoint would bring on a summary.
    appended = [*usage, {"type": "compacted", "payload": compacted}]
    # Without these two, Codex would send its instructions and the environment a second time.
    for kind in ("world_state", "turn_context"):
        if kind in baseline:
            appended.append({"type": kind, "payload": baseline[kind]})
    # Codex reads back only as far as the last checkpoint, so these two are repeated after it.
    if "thread_settings_applied" in replay.latest:
        appended.append({"type": "event_msg", "payload": replay.latest["thread_settings_applied"]})
    return appended + usage


def _compacted(
    replay: Replay, records: Sequence[Record], history: Sequence[Item], baseline: Record
) -> Record:
    """The payload of the `compacted` record: the history, and the state that goes with it."""
    earlier: Record = {}
    for record in records:
        if record.get("type") == "compacted":
            earlier = payload_of(record)
    # What lcc does not know of an earlier checkpoint is carried over as it is.
    payload = earlier | {"message": ""} | pack_history(history)
    payload.pop("compaction_response_id", None)
    payload.update(_window(replay, earlier))
    if "token_usage_record" in replay.latest:
        payload["latest_token_usage_record"] = replay.latest["token_usage_record"]
    retained = retained_context(records, _retention(replay))
    if retained:
        payload["retained_context"] = retained
    if isinstance(earlier.get("guardian_history"), list):
        later_items = [payload_of(record) for record in records if is_item(record)]
        payload["guardian_history"] = earlier["guardian_history"] + later_items
    # With this key Codex stops looking before the checkpoint, where an older thread has its state.
    if "world_state" in baseline or payload_of(replay.header).get("history_mode") == "paginated":
        payload["resume_metadata"] = _resume_metadata(replay, earlier, baseline)
    payload[OWN_KEY] = baseline
    return payload


def _baseline(records: Sequence[Record]) -> Record:
    """The `world_state` and `turn_context` that say what Codex has told the model so far."""
    baseline: Record = {}
    for record in records:
        kind = record.get("type")
        payload = payload_of(record)
        if kind == "compacted":
            # lcc's own checkpoint has a copy, in case a kill lost the records after it.
            baseline = dict(as_dict(payload.get(OWN_KEY)))
        elif kind == "turn_context" or (kind == "world_state" and payload.get("full")):
            baseline[kind] = payload
        elif kind == "world_state" and kind in baseline:
            whole = as_dict(baseline[kind])
            state = patched(whole, {"state": payload.get("state")}).get("state")
            baseline[kind] = whole | {"state": state}
    return baseline


def _window(replay: Replay, earlier: Record) -> Record:
    """The fields that keep the thread in its context window, beyond those of `earlier`."""
    if "window_number" in earlier or isinstance(earlier.get("window_id"), int):
        return {}
    if earlier:
        return {"window_number": replay.checkpoints}
    window_id = as_dict(payload_of(replay.header).get("context_window")).get("window_id")
    if not window_id:
        return {"window_number": 0}
    return {"window_number": 0, "first_window_id": window_id, "window_id": window_id}


def _retention(replay: Replay) -> Record:
    """The thread's limits on what Codex retains for its approval reviewer, if it has any."""
    event = replay.latest.get("thread_settings_applied", {})
    limits = as_dict(as_dict(event.get("thread_settings")).get("guardian_retention"))
    if not limits or "thread_id" not in event:
        return {}
    return {"thread_id": event["thread_id"]} | limits


def _resume_metadata(replay: Replay, earlier: Record, baseline: Record) -> Record:
    """What Codex needs for a resume, so that it does not have to read before the checkpoint."""
    metadata = dict(as_dict(earlier.get("resume_metadata")))
    turn = replay.latest.get("task_started", {})
    context = as_dict(baseline.get("turn_context"))
    latest = {
        "last_started_turn_id": turn.get("turn_id"),
        "turn_attribution": turn.get("turn_attribution"),
        "multi_agent_version": context.get("multi_agent_version"),
        "dynamic_tools": replay.latest.get("dynamic_tools_updated"),
    }
    for key, value in latest.items():
        if value is not None:
            metadata[key] = value
    if "model" in context:
        settings = {}
        for key in _TURN_SETTINGS:
            if key in context:
                settings[key] = context[key]
        metadata["previous_turn_settings"] = settings
    return metadata


def _lowered_usage(event: Record, tokens: int) -> list[Record]:
    """The last token count again, but at most `tokens`. Codex summarises by this figure."""
    info = as_dict(event.get("info"))
    last = as_dict(info.get("last_token_usage"))
    if not last:
        return []
    total = min(tokens, as_count(last.get("total_tokens")))
    lowered = dict.fromkeys(last, 0) | {"total_tokens": total}
    info = info | {"last_token_usage": lowered}
    return [{"type": "event_msg", "payload": event | {"info": info}}]
