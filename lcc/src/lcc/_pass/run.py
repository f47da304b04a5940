"""The one pass, which the CLI, the Python API, the MCP server and the hook all call."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from lcc._errors import LccError
from lcc._files import is_plain_file, write_output
from lcc._model import Copy
from lcc._pass.changes import Changes, make_changes
from lcc._pass.check import check, read_back
from lcc._pass.context import Context, prepare
from lcc._pass.describe import counted, describe
from lcc._pass.ranking import Ranked, rank
from lcc._pass.selection import Selection, select
from lcc._past_reports import save_report
from lcc._reading import check_destinations, read
from lcc._result import Result
from lcc._storage.ledger import Pass, new_pass
from lcc._storage.stubbed import resolve_stubs
from lcc._tokens.counter import TokenCounter

if TYPE_CHECKING:
    from lcc._host import Host
    from lcc._model import Source
    from lcc._pass.report import PassReport
    from lcc._reading import Mode, Reading
    from lcc._settings import Settings


@dataclass(frozen=True)
class Plan:
    """Everything decided, and nothing yet stored."""

    reading: Reading
    settings: Settings
    context: Context
    ranked: Ranked
    selection: Selection
    changes: Changes

    @property
    def notices(self) -> tuple[str, ...]:
        dead = sorted(set(self.context.stubs.dead.values()))
        lost = f"the stash lacks {', '.join(dead[:5])} from an earlier pass; run `lcc stash repair`"
        return (*self.reading.notices, *self.ranked.notices, *[lost] * bool(dead))


def prepare_context(host: Host, reading: Reading, settings: Settings, goal: str = "") -> Context:
    stubs = resolve_stubs(host.store, reading.transcript)
    return prepare(reading.transcript, settings, stubs, goal)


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
    written = read_back(plan.reading, output)
    check(plan.reading, plan.changes, written)
    return output, describe(plan, written, counter)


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
    goal: str = "",
    mode: Mode | None = None,
    settings: Settings | None = None,
    counter: TokenCounter | None = None,
) -> Result[PassReport]:
    """`report_path` is where the caller will write the report. It is only checked here."""
    settings = settings or host.settings
    counter = counter or TokenCounter(required=settings.require_exact_tokens)
    reading = read(host, source, mode)
    check_destinations(host, reading.files, output, report_path)
    counter.count_ahead(counted(reading.transcript.blocks, {}))
    plan = make_plan(host, reading, settings, prepare_context(host, reading, settings, goal))
    copy = reading.name_copy(output)
    content, report = rehearse(plan, copy, counter)
    if host.dry_run:
        return Result(replace(report, dry_run=True))
    if copy.path and not output and not report.worth_it:
        # Nobody asked for this file, and resuming it would only cost the prompt cache.
        entry = ledger_entry(via, "not worth it", reading, Copy())
        host.store.ledger.record(with_figures(entry, report))
        save_report(host, report)
        return Result(report)
    entry = with_figures(ledger_entry(via, "compacted", reading, copy), report)
    entry = host.store.keep(entry, plan.changes.stashed, plan.changes.blobs)
    if copy.path:
        try:
            write_output(copy.path, content)
        except LccError:
            host.store.ledger.amend(entry.id, "failed: the output could not be written")
            raise
    report = replace(
        report,
        applied=True,
        session=copy.session,
        stash=entry.stash,
        output=str(copy.path or ""),
        resume=copy.resume,
    )
    save_report(host, report)
    return Result(report, content, copy.path)
