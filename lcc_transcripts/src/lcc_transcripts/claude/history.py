"""Read the whole history of a session file: each context between two compactions, with usage."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from lcc.plugin import Compaction, Source, Stretch, Usage
from lcc_transcripts._shared.records import Record, as_count, as_dict, as_str, read_lines
from lcc_transcripts.claude.document import SessionFile
from lcc_transcripts.claude.log import Log
from lcc_transcripts.claude.nodes import made_up_uuid, model_of
from lcc_transcripts.claude.records import content_of


class _Response(NamedTuple):
    first_line: int
    usage: Usage


def read_history(source: Source) -> Iterator[Stretch]:
    log = Log(source)
    responses: dict[str, _Response] = {}
    """Those since the last compaction, by id."""
    earlier_ids: set[str] = set()
    compaction = Compaction()
    summary = None
    for line in read_lines(source, []):
        if log.tree.is_boundary(line.record) and log.tree.message_count:
            yield _stretch(log, responses.values(), compaction)
            compaction = _compaction_at(line.record)
            earlier_ids.update(responses)
            responses = {}
        log.add(line)
        if line.record.get("isCompactSummary") and content_of(line.record) != summary:
            # A pass of lcc's has no summary, or repeats the last one.
            summary = content_of(line.record)
            compaction = replace(compaction, is_summary=True)
        usage = _usage_of(line.record, log)
        if usage is None:
            continue
        # Every record of a response repeats its usage.
        response_id = as_str(line.record["message"].get("id")) or made_up_uuid(line.number)
        if response_id in responses:
            first_line, first = responses[response_id]
            responses[response_id] = _Response(first_line, replace(usage, time=first.time))
        elif response_id not in earlier_ids:
            responses[response_id] = _Response(line.number, usage)
    yield _stretch(log, responses.values(), compaction)


def _compaction_at(boundary: Record) -> Compaction:
    metadata = as_dict(boundary.get("compactMetadata"))
    return Compaction(
        is_summary=False,
        is_requested=metadata.get("trigger") == "manual",
        seconds=as_count(metadata.get("durationMs")) / 1000,
    )


def _usage_of(record: Record, log: Log) -> Usage | None:
    """The tokens that were billed for a record's response, if any were."""
    usage = as_dict(as_dict(record.get("message")).get("usage"))
    uncached = as_count(usage.get("input_tokens"))
    written = as_count(usage.get("cache_creation_input_tokens"))
    read = as_count(usage.get("cache_read_input_tokens"))
    if not (uncached or written or read):
        return None
    return Usage(
        0,
        uncached,
        written,
        read,
        model_of(record),
        log.facts.cache_seconds,
        output=as_count(usage.get("output_tokens")),
        time=as_str(record.get("timestamp")),
        aside=log.tree.is_aside(record),
    )


def _stretch(log: Log, responses: Iterable[_Response], compaction: Compaction) -> Stretch:
    """The context that the log has so far, with each usage at the position of its response."""
    session = SessionFile(log, [])
    usages = []
    for response in responses:
        index = bisect_left(session.furthest_lines, response.first_line)
        usages.append(replace(response.usage, position=session.block_starts[index]))
    summarised = _blocks_from_summary(log, session)
    return Stretch(session.transcript, tuple(usages), summarised, compaction)


def _blocks_from_summary(log: Log, session: SessionFile) -> int:
    """How many of the first blocks are a summary and the records kept with it; 0 without one."""
    has_summary = False
    count = 0
    for index, node in enumerate(session.nodes):
        is_summary = bool(log.record_of(node).get("isCompactSummary"))
        if is_summary:
            has_summary = True
        if is_summary or log.tree.is_before_boundary(node):
            count = session.block_starts[index + 1]
    return count if has_summary else 0
