"""Divide a thread into the stretches between its compactions, with each response's usage."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lcc.plugin import Stretch, Usage
from lcc_transcripts._shared.records import Record, as_count, as_dict, as_str
from lcc_transcripts.codex.blocks import Context
from lcc_transcripts.codex.forks import Lineage
from lcc_transcripts.codex.records import is_item, kind_of, payload_of
from lcc_transcripts.codex.replay import Entry, Replay


class _Response(NamedTuple):
    """One response of the model, with the tokens that Codex recorded for it."""

    first_entry: Entry | None
    tokens: Record
    model: str


def read_stretches(lineage: Lineage) -> Iterator[Stretch]:
    replay = Replay(lineage.header)
    # A fork's parents were billed as threads of their own.
    first_own_ordinal = as_count(lineage.header.get("ordinal"))
    responses: list[_Response] = []
    running_total = None
    first_entry = None
    for source, line in lineage.lines():
        record = line.record
        if record.get("type") == "compacted":
            yield _stretch(replay, responses)
            responses = []
        entry = replay.add(source, line)
        if first_entry is None and _is_from_model(record):
            first_entry = entry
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
            responses.append(_Response(first_entry or entry, tokens, replay.model))
        running_total = info.get("total_token_usage")
        first_entry = None
    yield _stretch(replay, responses)


def _is_from_model(record: Record) -> bool:
    if not is_item(record):
        return False
    item = payload_of(record)
    kind = as_str(item.get("type"))
    return item.get("role") == "assistant" or kind == "reasoning" or kind.endswith("_call")


def _stretch(replay: Replay, responses: list[_Response]) -> Stretch:
    context = Context(replay)
    usage = []
    position = 0
    for response in responses:
        total = as_count(response.tokens.get("input_tokens"))
        read = as_count(response.tokens.get("cached_input_tokens"))
        written = as_count(response.tokens.get("cache_write_input_tokens"))
        uncached = max(total - read - written, 0)
        # A response that was rolled back has no place of its own.
        position = context.starts.get(response.first_entry, position)
        usage.append(Usage(position, uncached, written, read, model=response.model))
    return Stretch(context.transcript(), tuple(usage), context.summarised)
