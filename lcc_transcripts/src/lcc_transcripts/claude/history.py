"""Read the whole history of a session file: each context between two compactions, with usage."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from lcc.plugin import Compaction, Source, Stretch, Usage
from lcc_transcripts._shared.records import Record, as_count, as_dict, as_list, as_str, read_lines
from lcc_transcripts.claude.document import SessionFile
from lcc_transcripts.claude.log import Log
from lcc_transcripts.claude.nodes import made_up_uuid, model_of
from lcc_transcripts.claude.records import content_of


class _Response(NamedTuple):
    first_line: int
    time: str
    requests: list[Usage]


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
        requests = _requests_of(line.record, log)
        if not requests:
            continue
        # Every record of a response repeats its usage.
        response_id = as_str(line.record["message"].get("id")) or made_up_uuid(line.number)
        if response_id in responses:
            responses[response_id] = responses[response_id]._replace(requests=requests)
        elif response_id not in earlier_ids:
            time = as_str(line.record.get("timestamp"))
            responses[response_id] = _Response(line.number, time, requests)
    yield _stretch(log, responses.values(), compaction)


def _compaction_at(boundary: Record) -> Compaction:
    metadata = as_dict(boundary.get("compactMetadata"))
    return Compaction(
        is_summary=False,
        is_requested=metadata.get("trigger") == "manual",
        seconds=as_count(metadata.get("durationMs")) / 1000,
        time=as_str(boundary.get("timestamp")),
    )


def _requests_of(record: Record, log: Log) -> list[Usage]:
    """The tokens that were billed for a record's response, if any were.

    With a tool that the API runs itself, one response takes several requests, and has their sum.
    """
    total = as_dict(as_dict(record.get("message")).get("usage"))
    if not total:
        return []
    iterations = as_list(total.get("iterations"))
    requests = []
    for tokens in map(as_dict, iterations if len(iterations) > 1 else [total]):
        usage = Usage(
            0,
            uncached=as_count(tokens.get("input_tokens")),
            cache_write=as_count(tokens.get("cache_creation_input_tokens")),
            cache_read=as_count(tokens.get("cache_read_input_tokens")),
            model=as_str(tokens.get("model")) or model_of(record),
            cache_seconds=log.facts.cache_seconds,
            output=as_count(tokens.get("output_tokens")),
            aside=log.tree.is_aside(record) or tokens.get("type", "message") != "message",
        )
        if usage.input:
            requests.append(usage)
    return requests


def _stretch(log: Log, responses: Iterable[_Response], compaction: Compaction) -> Stretch:
    """The context that the log has so far, with each usage at the position of its response."""
    session = SessionFile(log, [], is_history=True)
    usages = []
    for response in responses:
        index = bisect_left(session.furthest_lines, response.first_line)
        for usage in response.requests:
            usages.append(replace(usage, position=session.block_starts[index], time=response.time))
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
