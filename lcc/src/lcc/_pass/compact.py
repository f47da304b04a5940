"""The one pass, which the CLI, the Python API, the MCP server and the hook all call."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from lcc._core.errors import LccError
from lcc._core.files import is_plain_file
from lcc._core.model import Copy
from lcc._core.result import Result
from lcc._core.stubs import list_ids
from lcc._core.tokens.counter import TokenCounter
from lcc._pass.changes import Changes, make_changes
from lcc._pass.check import check, read_back
from lcc._pass.describe import count_tokens, describe
from lcc._pass.output import check_closed, choose_output, write
from lcc._pass.protect import Context, countable, prepare
from lcc._pass.rank import Ranked, rank
from lcc._pass.select import Selection, select
from lcc._plugins.readers import check_destinations, read
from lcc._stash.ledger import Pass, new_pass
from lcc._stash.past_reports import save_report
from lcc._stash.resolve import resolve_stubs

if TYPE_CHECKING:
    from lcc._core.reports.passes import PassReport
    from lcc._core.source import Source
    from lcc._plugins.host import Host
    from lcc._plugins.readers import Mode, Reading
    from lcc._plugins.settings import Settings


@dataclass(frozen=True)
class Plan:
    """Everything decided, and nothing yet stored."""

    reading: Reading
    settings: Settings
    context: Context
    ranked: Ranked
    selection: Selection
    changes: Changes
    fits_already: bool = False
    """The input is under `max_tokens`, so nothing was ranked."""

    @property
    def notices(self) -> tuple[str, ...]:
        notices = (*self.reading.notices, *self.ranked.notices)
        dead = set[str]().union(*self.context.stubs.dead.values())
        if dead:
            lost = f"the stash lacks {list_ids(dead)} from an earlier pass; run `lcc stash repair`"
            notices += (lost,)
        return notices


def prepare_context(host: Host, reading: Reading, settings: Settings, goal: str = "") -> Context:
    stubs = resolve_stubs(host.store, reading.transcript)
    context = prepare(reading.transcript, settings, stubs, goal)
    return replace(context, sealed=reading.source.sealed)


def make_plan(
    host: Host, reading: Reading, settings: Settings, context: Context, mode: str = ""
) -> Plan:
    ranked = rank(host, context, settings, mode)
    selection = select(context, ranked, settings)
    return Plan(reading, settings, context, ranked, selection, make_changes(context, selection))


def rehearse(plan: Plan, copy: Copy, counter: TokenCounter) -> tuple[bytes, PassReport]:
    """Render the output and check it, in memory."""
    counter.count_ahead(filter(None, plan.changes.edits.values()))
    output = plan.reading.render(plan.changes.edits, copy)
    written = read_back(plan.reading, output, appended=copy.appends)
    check(plan.reading, plan.changes, written)
    return output, describe(plan, written, counter)


def _plan_for_target(
    host: Host, reading: Reading, settings: Settings, goal: str, counter: TokenCounter
) -> Plan:
    """Plan a pass, or no change at all if the input is under the size already."""
    context = prepare_context(host, reading, settings, goal)
    if settings.max_tokens:
        sizes, _ = count_tokens(reading.transcript.blocks, {}, counter)
        if sum(sizes) <= settings.max_tokens:
            plan = make_plan(host, reading, settings, replace(context, candidates={}))
            return replace(plan, ranked=replace(plan.ranked, notices=()), fits_already=True)
    return make_plan(host, reading, settings, context)


def _deepen(plan: Plan, report: PassReport) -> Plan:
    """Cut more, where the estimate had the target met and the count has not."""
    settings = plan.settings
    allowed = settings.max_tokens or report.tokens_before * (1 - settings.reduce)
    estimated_rest = max(sum(plan.context.sizes) - plan.selection.saving, 1)
    excess = estimated_rest * (1.01 - allowed / report.tokens_after)
    selection = select(plan.context, plan.ranked, settings, plan.selection.saving + excess)
    return replace(plan, selection=selection, changes=make_changes(plan.context, selection))


def ledger_entry(via: str, outcome: str, reading: Reading, copy: Copy) -> Pass:
    source, output = reading.source.path, copy.path
    return new_pass(via, outcome)._replace(
        session=reading.transcript.session,
        output_session=copy.session,
        source=str(source.resolve()) if source else "",
        # A device or a pipe takes the stubs where gc cannot look.
        output=str(output.resolve()) if output and is_plain_file(output) else "",
        project=reading.transcript.cwd,
    )


def with_figures(entry: Pass, report: PassReport) -> Pass:
    return entry._replace(
        provider=report.provider,
        tokens_before=report.tokens_before,
        tokens_after=report.tokens_after,
    )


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
    settings: Settings | None = None,
    counter: TokenCounter | None = None,
) -> Result[PassReport]:
    """Make a pass over `source`, and store and write its result.

    `separate` asks for a copy where a checkpoint would be appended. `report_path` is where the
    caller will write the report; it is only checked here.
    """
    settings = settings or host.settings
    counter = counter or TokenCounter(required=settings.require_exact_tokens)
    reading = read(host, source, mode)
    check_destinations(host, reading.files, output, report_path)
    copy = choose_output(reading, output, separate=separate)
    notices = check_closed(reading, copy, dry_run=host.dry_run)
    counter.count_ahead([countable(block) for block in reading.transcript.blocks])
    plan = _plan_for_target(host, reading, settings, goal, counter)
    content, report = rehearse(plan, copy, counter)
    while plan.selection.reached and not report.target_met:
        plan = _deepen(plan, report)
        content, report = rehearse(plan, copy, counter)
    report = replace(report, checkpoint=copy.appends, notices=report.notices + notices)
    if host.dry_run:
        return Result(replace(report, dry_run=True, notices=report.notices + host.take_notices()))
    if copy.path and not output and not _is_wanted(plan, report):
        # Nobody asked for this file, and resuming it would only cost the prompt cache.
        entry = ledger_entry(via, "not worth it", reading, Copy())
        host.store.ledger.record(with_figures(entry, report))
        report.notices += host.take_notices()
        save_report(host, report)
        return Result(report)
    report = replace(
        report,
        applied=True,
        session=copy.session,
        stash=_commit(host, via, plan, copy, content, report),
        output=str(copy.path or ""),
        resume=copy.resume,
    )
    report.notices += host.take_notices()
    save_report(host, report)
    return Result(report, content, copy.path)


def _is_wanted(plan: Plan, report: PassReport) -> bool:
    """A pass that is not worth its cost is still made if it brings a session under its ceiling."""
    if plan.settings.max_tokens and plan.changes.edits and report.target_met:
        return True
    return report.worth_it


def _commit(
    host: Host, via: str, plan: Plan, copy: Copy, content: bytes, report: PassReport
) -> str:
    """Store the blobs and then write the output. Returns the stash that they went to."""
    if not (plan.changes.edits or copy.path):
        return ""
    entry = with_figures(ledger_entry(via, "compacted", plan.reading, copy), report)
    entry = host.store.keep(entry, plan.changes.stashed, plan.changes.blobs)
    try:
        write(plan.reading, copy, content)
    except LccError:
        host.store.ledger.amend(entry.id, "failed: the output could not be written")
        raise
    return entry.stash
