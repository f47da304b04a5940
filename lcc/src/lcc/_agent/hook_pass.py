"""A compaction inside Claude Code: go as deep as needed, or hand over to the summary."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from lcc._agent.start_hooks import StartHooks
from lcc._core.errors import LccError
from lcc._core.jsontext import dump_json
from lcc._core.model import Copy
from lcc._core.pages.passes import saving_line
from lcc._core.source import Source
from lcc._core.tokens.counter import TokenCounter
from lcc._pass.changes import Changes
from lcc._pass.compact import Plan, ledger_entry, make_plan, prepare_context, rehearse, with_figures
from lcc._pass.thinking import thinking_edits
from lcc._plugins.host import Host
from lcc._plugins.readers import Reading, find_sessions, read
from lcc._stash.past_reports import save_report
from lcc._stash.resolve import resolve_stubs

if TYPE_CHECKING:
    from pathlib import Path

    from lcc._core.model import Transcript
    from lcc._plugins.settings import Settings
    from lcc._stash.ledger import Pass

Event = dict[str, Any]

_ROOM = 0.5
"""After a pass, the context should fill no more than this share of what it may."""
_FIXED_TOKENS = 20_000
"""About what the system prompt and tools take, which no pass shrinks."""
_DEEPEST = 0.9
_READ_FIELDS = ("session", "cwd", "model", "cacheSeconds", "messages", "api")
_ROW_FIELDS = ("role", "text", "toolUses", "toolResults")
_MAX_REPLY_BYTES = 4 * 1024**2 - 4096


def _with_room(settings: Settings, event: Event) -> Settings:
    """The client's count covers the main conversation only."""
    tokens, limit = event.get("tokens") or 0, event.get("window") or 0
    if event.get("agent") or not limit or tokens <= 2 * _FIXED_TOKENS:
        return settings
    if event.get("trigger") == "auto":
        limit = min(limit, tokens)
    share = min((tokens - _ROOM * limit) / (tokens - _FIXED_TOKENS), _DEEPEST)
    return replace(settings, reduce=max(settings.reduce, round(share, 2)))


def _read(host: Host, event: Event, **for_reader: object) -> Reading:
    given = {key: event.get(key) for key in _READ_FIELDS}
    return read(host, Source(data=dump_json({"lcc_hook": 1} | for_reader | given)))


def _models_whose_thinking_stays(transcript: Transcript, settings: Settings) -> list[str]:
    edits = thinking_edits(transcript, settings)
    models = set()
    for block in transcript.blocks:
        if block.kind == "thinking" and block.id not in edits:
            models.add(block.model)
    return sorted(models)


def _injected(reading: Reading) -> list[str]:
    return [block.text for block in reading.transcript.blocks if block.kind == "attachment"]


def _plans(host: Host, event: Event, reading: Reading, hooks: StartHooks) -> Iterator[Plan]:
    """Plans that go ever deeper: riders move to rows of their own, then large inputs leave."""
    settings = replace(_with_room(host.settings, event), inputs=False)
    goal = event.get("instructions") or ""
    facts = {
        "repeated": hooks.out_of_date(_injected(reading)),
        "thinkingStays": _models_whose_thinking_stays(reading.transcript, settings),
    }
    if any(facts.values()):
        reading = _read(host, event, **facts)
    context = prepare_context(host, reading, settings, goal)
    yield make_plan(host, reading, settings, context)
    reading = _read(host, event, carry=True, **facts)
    for inputs in dict.fromkeys((False, event["options"].get("stashInputs") is True)):
        settings = replace(settings, inputs=inputs)
        deeper = prepare_context(host, reading, settings, goal)
        if len(deeper.candidates) > len(context.candidates):
            context = deeper
            yield make_plan(host, reading, settings, context)


def _session_file(host: Host, event: Event, reading: Reading) -> Path | None:
    name = f"agent-{event['agent']}" if event.get("agent") else reading.transcript.session
    return next(find_sessions(host, session=name), None)


def _for_client(row: Event) -> Event | str:
    """A row's handle, or else the fields from which the client builds it."""
    if "handle" in row:
        return str(row["handle"])
    for result in row.get("toolResults") or ():
        result.pop("recordFields", None)
    return {key: row[key] for key in _ROW_FIELDS if key in row}


def _still_attached(rows: list[Event]) -> Iterator[str]:
    """The injected texts on the rows that the client keeps whole."""
    for row in rows:
        if "handle" in row:
            for block in row.get("attached", ()):
                yield block.get("text", "")


def _entry(host: Host, event: Event, reading: Reading, outcome: str) -> Pass:
    path = _session_file(host, event, reading)
    entry = ledger_entry("hook", outcome, reading, Copy(path, reading.transcript.session))
    return entry._replace(source=entry.output)


def _hand_over(host: Host, event: Event, reading: Reading, why: str) -> Event:
    """Stash the whole conversation, so that search and recall reach it after the summary."""
    if event.get("turnEnd"):
        host.store.ledger.record(_entry(host, event, reading, f"skipped: {why}"))
        return {"skip": f"lcc left the context as it is: {why}"}
    try:
        archive, stubbed = Changes(), resolve_stubs(host.store, reading.transcript).resolved
        for block in reading.transcript.blocks:
            if content := stubbed[block.id].original if block.id in stubbed else block.content:
                archive.stash(block, content)
        # These inputs stay in no context as stubs, so the guard has no reason to watch for them.
        stashed = [row._replace(kind="archive") for row in archive.stashed]
        entry = _entry(host, event, reading, f"summary: {why}")._replace(output="")
        host.store.keep(entry, stashed, archive.blobs)
    except LccError as error:
        return {"toast": f"Claude summarises, because {why}. Nothing could be stashed: {error}"}
    return {"toast": f"Claude summarises, because {why}. Search still reaches the conversation."}


def _pass(host: Host, event: Event, reading: Reading) -> Event | str:
    """The reply, or why there is none."""
    hooks = StartHooks(_session_file(host, event, reading))
    for plan in _plans(host, event, reading, hooks):
        if plan.selection.reached:
            break
    counter = TokenCounter(approximate_because="the hook does not load the vocabulary")
    copy = Copy(session=reading.transcript.session)
    output, report = rehearse(plan, copy, counter)
    if not report.worth_it:
        save_report(host, report)
        return f"a pass frees only {report.reduction:.0%} (under {report.min_reduction:.0%})"
    rows = json.loads(output)["messages"]
    reply = {
        "rows": list(map(_for_client, rows)),
        "startOutput": hooks.instructions(_injected(reading), _still_attached(rows)),
    }
    if len(dump_json(reply)) > _MAX_REPLY_BYTES:
        return "the edits are over the 4 MiB that the client reads"
    entry = with_figures(_entry(host, event, reading, "compacted"), report)
    # The session keeps its file, so what its earlier passes recorded need not be recorded again.
    recorded = {row[:2] for row, _ in host.store.ledger.of_session(entry.session)}
    edited = {stubbed.digest for stubbed in plan.changes.stubbed.values()}
    stashed = [r for r in plan.changes.stashed if r.digest in edited or r[:2] not in recorded]
    entry = host.store.keep(
        entry, stashed, {r.digest: plan.changes.blobs[r.digest] for r in stashed}
    )
    save_report(host, replace(report, applied=True, stash=entry.stash))
    toast = f"Compacted with no summary: {saving_line(report)}. What left can be recalled."
    problems = (report.degradation_reason, *report.notices)
    return reply | {"toast": toast + "".join(f" Note: {p}." for p in problems if p)}


def compact_rows(host: Host, event: Event, fault: str = "") -> Event:
    """`rows` replace the history, `skip` leaves it, and with neither the client summarises.

    With a `fault` in the plugin's options there is no pass, but the conversation is still stashed.
    """
    if event.get("trigger") == "precompute":
        return {"skip": "lcc needs no head start"}
    outcome: Event | str = fault
    reading = _read(host, event)
    try:
        outcome = outcome or _pass(host, event, reading)
    except LccError as error:
        outcome = f"the pass failed: {error}"
    return _hand_over(host, event, reading, outcome) if isinstance(outcome, str) else outcome
