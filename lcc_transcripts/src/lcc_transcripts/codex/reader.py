"""Codex CLI rollouts: `$CODEX_HOME/sessions/YYYY/MM/DD/rollout-<time>-<thread id>.jsonl`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from lcc import InputError
from lcc.plugin import PluginInfo, Source, Stretch, Usage, hookimpl
from lcc_transcripts._shared.records import Record, as_count, as_dict, as_str, name_of, opens_with
from lcc_transcripts.codex import files as files
from lcc_transcripts.codex.blocks import Context
from lcc_transcripts.codex.records import is_header, is_item, kind_of, payload_of
from lcc_transcripts.codex.replay import Entry, Replay, with_ancestry
from lcc_transcripts.codex.rollout import Rollout


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="Codex CLI rollouts")


@hookimpl
def lcc_read_document(source: Source) -> Rollout | None:
    if not opens_with(source, is_header):
        return None
    notices: list[str] = []
    parents: list[Path] = []
    lines = with_ancestry(source, notices, parents)
    replay = Replay(next(lines)[1].record)
    for file, line in lines:
        replay.add(file, line)
    context = Context(replay)
    if context.is_empty:
        raise InputError(f"{name_of(source)} is a Codex rollout with no messages")
    return Rollout(source, replay, context, notices, parents)


class _Bill(NamedTuple):
    """The usage that Codex recorded for one response."""

    start: Entry | None
    used: Record
    model: str


def _stretch(replay: Replay, bills: list[_Bill]) -> Stretch:
    context = Context(replay)
    usage = []
    position = 0
    for bill in bills:
        total = as_count(bill.used.get("input_tokens"))
        read = as_count(bill.used.get("cached_input_tokens"))
        written = as_count(bill.used.get("cache_write_input_tokens"))
        position = context.starts.get(bill.start, position)
        uncached = max(total - read - written, 0)
        usage.append(Usage(position, uncached, written, read, model=bill.model))
    return Stretch(context.transcript([]), tuple(usage), context.summarised)


def _is_from_model(record: Record) -> bool:
    item = payload_of(record)
    kind = as_str(item.get("type"))
    written = item.get("role") == "assistant" or kind == "reasoning" or kind.endswith("_call")
    return is_item(record) and written


@hookimpl
def lcc_read_history(source: Source) -> Iterator[Stretch]:
    lines = with_ancestry(source, [], [])
    replay = Replay(next(lines)[1].record)
    own_from = as_count(replay.header.get("ordinal"))  # a fork's parents were billed on their own
    bills: list[_Bill] = []
    running_total = None
    response = None
    for file, line in lines:
        record = line.record
        if record.get("type") == "compacted":
            yield _stretch(replay, bills)
            bills = []
        entry = replay.add(file, line)
        if response is None and _is_from_model(record):
            response = entry
        if kind_of(record) != "token_count":
            continue
        info = as_dict(payload_of(record).get("info"))
        used = as_dict(info.get("last_token_usage"))
        # The event repeats without a new response, and then the running total stands still.
        if used and info.get("total_token_usage", object()) != running_total:
            if as_count(used.get("input_tokens")) and as_count(record.get("ordinal")) >= own_from:
                bills.append(_Bill(response or entry, used, replay.model))
            running_total = info.get("total_token_usage")
            response = None
    yield _stretch(replay, bills)


@hookimpl
def lcc_find_sessions(project: Path | None, session: str | None) -> Iterable[Path]:
    if session:
        return files.rollouts_of_thread(session)
    if project:
        return files.rollouts_of_project(project)
    return files.rollouts(files.codex_home())


@hookimpl
def lcc_list_session_places() -> list[Path]:
    return [files.codex_home() / files.ACTIVE, files.codex_home() / files.ARCHIVED]
