"""One pass from start to end, as the CLI, the Python API and the MCP server make it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from lcc._core.collector import collector_paused
from lcc._core.events import Outcome
from lcc._core.result import Result
from lcc._core.tokens.counter import TokenCounter
from lcc._pass.commit import commit, keep_report, new_event
from lcc._pass.output import Destination, check_destinations, choose_destination
from lcc._pass.plan import Plan, deepen, make_plan, plan_no_change, prepare_reading
from lcc._pass.preview import preview
from lcc._pass.sizes import count_sizes, countable
from lcc._plugins.readers import read
from lcc._stash.carry_over import open_store

if TYPE_CHECKING:
    from lcc._core.model import Transcript
    from lcc._core.reports.passes import PassReport
    from lcc._core.source import Source
    from lcc._plugins.host import Host
    from lcc._plugins.readers import Mode, Reading
    from lcc._stash.store import Store


@collector_paused()
def compact(
    host: Host,
    source: Source,
    via: str,
    *,
    output: Path | None = None,
    report_path: Path | None = None,
    separate: bool = False,
    goal: str = "",
    mode: Mode | None = None,
    counter: TokenCounter | None = None,
) -> Result[PassReport]:
    """Make a pass over `source`, and store and write its result.

    `separate` asks for a copy where a checkpoint would be added. `report_path` is where the
    caller will write the report; it is only checked here.
    """
    counter = counter or TokenCounter(required=host.settings.require_exact_tokens)
    reading = read(host, source, mode)
    check_destinations(host, reading.files, output, report_path)
    destination = choose_destination(reading, output, separate=separate)
    notices = destination.check_closed()
    if reading.transcript.is_plain_text:
        counter.allow_samples(host.settings.max_tokens)
    counter.count_ahead([countable(block) for block in reading.transcript.blocks])
    store = open_store(host)

    plan = _plan(store, reading, goal, counter)
    content, report, _ = preview(plan, destination.copy, counter)
    while plan.selection.reached and not report.target_met:
        plan = deepen(plan, report.tokens_before, report.tokens_after)
        content, report, _ = preview(plan, destination.copy, counter)
    report.checkpoint = destination.is_checkpoint
    report.notices += notices

    if host.dry_run:
        report.dry_run = True
        report.notices += host.take_notices()
        return Result(report)
    if destination.is_stored and not output and not _is_wanted(plan, report):
        # Nobody asked for this file, and resuming it would only cost the prompt cache.
        event = destination.fill_in(new_event(via, Outcome.NOT_WORTH_IT, report))
        store.ledger.record(event._replace(output="", output_session=""))
        keep_report(store, report)
        return Result(report)
    _finish(store, via, plan, destination, content, report)
    return Result(report, content, destination.copy.path)


def _plan(store: Store, reading: Reading, goal: str, counter: TokenCounter) -> Plan:
    """Plan a pass, or no change at all if the input is under its ceiling already."""
    host = reading.host
    prepared = replace(prepare_reading(store, reading, goal), counter=counter)
    if host.settings.max_tokens and _fits(reading.transcript, host.settings.max_tokens, counter):
        return plan_no_change(host, reading, prepared)
    return make_plan(host, reading, prepared)


def _fits(transcript: Transcript, ceiling: int, counter: TokenCounter) -> bool:
    tokens = sum(count_sizes(transcript.blocks, counter))
    if tokens > ceiling or not transcript.is_plain_text:
        return tokens <= ceiling
    from lcc._pass.plain_text.select import most_tokens_in

    return most_tokens_in([block.text for block in transcript.blocks], counter) <= ceiling


def _is_wanted(plan: Plan, report: PassReport) -> bool:
    """A pass that is not worth its cost is still made if it brings a session under its ceiling."""
    if plan.settings.max_tokens and plan.changes.edits and report.target_met:
        return True
    return report.worth_it


def _finish(
    store: Store,
    via: str,
    plan: Plan,
    destination: Destination,
    content: bytes,
    report: PassReport,
) -> None:
    report.session = destination.copy.session
    if not (plan.changes.edits or destination.is_stored):
        # The caller gets its input back, so there is nothing for the ledger to know.
        report.applied = True
        keep_report(store, report)
        return

    def write() -> None:
        destination.write(content)
        report.output = str(destination.copy.path or destination.reference)
        report.resume = destination.copy.resume

    event = destination.fill_in(new_event(via, Outcome.COMPACTED, report))
    commit(store, event, plan.changes, write=write, report=report)
