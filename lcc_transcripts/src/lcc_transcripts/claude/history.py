"""Read the whole history of a session file: each context between two compactions, with usage."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from lcc.plugin import Source, Stretch, Usage
from lcc_transcripts._shared.records import Record, as_count, as_dict, as_str, read_lines
from lcc_transcripts.claude.document import SessionFile
from lcc_transcripts.claude.log import Log
from lcc_transcripts.claude.nodes import made_up_uuid, model_of


class _Response(NamedTuple):
    first_line: int
    usage: Usage


def read_history(source: Source) -> Iterator[Stretch]:
    log = Log(source)
    responses: dict[str, _Response] = {}
    """Those since the last compaction, by id."""
    earlier_ids: set[str] = set()
    for line in read_lines(source, []):
        if log.tree.is_boundary(line.record) and log.tree.message_count:
            yield _stretch(log, responses.values())
            earlier_ids.update(responses)
            responses = {}
        log.add(line)
        usage = _usage_of(line.record, log.facts.cache_seconds)
        if usage is None:
            continue
        # Every record of a response repeats its usage.
        response_id = as_str(line.record["message"].get("id")) or made_up_uuid(line.number)
        if response_id in responses:
            responses[response_id] = _Response(responses[response_id].first_line, usage)
        elif response_id not in earlier_ids:
            responses[response_id] = _Response(line.number, usage)
    yield _stretch(log, responses.values())


def _usage_of(record: Record, cache_seconds: int) -> Usage | None:
    """The input tokens that were billed for a record's response, if any were."""
    usage = as_dict(as_dict(record.get("message")).get("usage"))
    uncached = as_count(usage.get("input_tokens"))
    written = as_count(usage.get("cache_creation_input_tokens"))
    read = as_count(usage.get("cache_read_input_tokens"))
    if not (uncached or written or read):
        return None
    return Usage(0, uncached, written, read, model_of(record), cache_seconds)


def _stretch(log: Log, responses: Iterable[_Response]) -> Stretch:
    """The context that the log has so far, with each usage at the position of its response."""
    session = SessionFile(log, [])
    usages = []
    for response in responses:
        index = bisect_left(session.furthest_lines, response.first_line)
        usages.append(replace(response.usage, position=session.block_starts[index]))
    return Stretch(session.transcript, tuple(usages), _blocks_from_summary(log, session))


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
