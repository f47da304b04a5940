"""Divide a thread into the stretches between its compactions, with each response's usage."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from lcc.plugin import Compaction, Stretch, Usage
from lcc_transcripts._shared.records import Record, as_count, as_dict, as_str
from lcc_transcripts.codex.blocks import Context
from lcc_transcripts.codex.forks import Lineage
from lcc_transcripts.codex.records import is_item, is_own_checkpoint, kind_of, payload_of
from lcc_transcripts.codex.replay import Entry, Replay


class _Response(NamedTuple):
    """One response of the model, with the tokens that Codex recorded for it."""

    first_entry: Entry | None
    tokens: Record
    model: str
    time: str


def read_stretches(lineage: Lineage) -> Iterator[Stretch]:
    replay = Replay(lineage.header)
    # A fork's parents were billed as threads of their own.
    first_own_ordinal = as_count(lineage.header.get("ordinal"))
    responses: list[_Response] = []
    running_total = None
    first_entry = None
    first_time = ""
    compaction = Compaction()
    busy_since = ""
    for source, line in lineage.lines():
        record = line.record
        time = as_str(record.get("timestamp"))
        if record.get("type") == "compacted":
            yield _stretch(replay, responses, compaction)
            responses = []
            compaction = _compaction(record, busy_since)
        if is_item(record) or kind_of(record) == "task_started":
            busy_since = time
        entry = replay.add(source, line)
        if first_entry is None and _is_from_model(record):
            first_entry = entry
            first_time = time
        if kind_of(record) != "token_count":
            continue
        info = as_dict(payload_of(record).get("info"))
        tokens = as_dict(info.get("last_token_usage"))
        # The event repeats without a new response, and then the running total stands still.
        is_repeat = "total_token_usage" in info and info["total_token_usage"] == running_total
        if is_repeat or not tokens:
            continue
        is_own = as_count(record.get("ordinal")) >= first_own_ordinal
        if is_own and as_count(tokens.get("input_tokens")):
            responses.append(
                _Response(first_entry or entry, tokens, replay.model, first_time or time)
            )
        running_total = info.get("total_token_usage")
        first_entry = None
        first_time = ""
    yield _stretch(replay, responses, compaction)


def _compaction(checkpoint: Record, busy_since: str) -> Compaction:
    """Codex logs no duration, but it starts to summarise right after an item or a turn's start."""
    time = as_str(checkpoint.get("timestamp"))
    if is_own_checkpoint(checkpoint):
        return Compaction(is_summary=False, is_requested=True, time=time)
    try:
        seconds = (
            datetime.fromisoformat(time) - datetime.fromisoformat(busy_since)
        ).total_seconds()
    except (ValueError, TypeError):
        seconds = 0
    return Compaction(seconds=max(seconds, 0), time=time)


def _is_from_model(record: Record) -> bool:
    if not is_item(record):
        return False
    item = payload_of(record)
    kind = as_str(item.get("type"))
    return item.get("role") == "assistant" or kind == "reasoning" or kind.endswith("_call")


def _stretch(replay: Replay, responses: list[_Response], compaction: Compaction) -> Stretch:
    context = Context(replay, is_history=True)
    usage = []
    position = 0
    for response in responses:
        total = as_count(response.tokens.get("input_tokens"))
        read = as_count(response.tokens.get("cached_input_tokens"))
        written = as_count(response.tokens.get("cache_write_input_tokens"))
        uncached = max(total - read - written, 0)
        # A response that was rolled back has no place of its own.
        position = context.starts.get(response.first_entry, position)
        output = as_count(response.tokens.get("output_tokens"))
        usage.append(
            Usage(position, uncached, written, read, response.model, 0, output, response.time)
        )
    return Stretch(context.transcript(), tuple(usage), context.summarised, compaction)
