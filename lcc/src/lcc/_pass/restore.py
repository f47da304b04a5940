"""Put back what every stub stands for."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from lcc._core.errors import StashError
from lcc._core.result import RestoreReport, Result
from lcc._core.stubs import list_ids
from lcc._pass.changes import Changes
from lcc._pass.check import check, read_back
from lcc._pass.compact import ledger_entry
from lcc._pass.output import check_closed, choose_output, write
from lcc._pass.thinking import thinking_edits
from lcc._plugins.readers import check_destinations, read
from lcc._stash.resolve import resolve_stubs

if TYPE_CHECKING:
    from lcc._core.source import Source
    from lcc._plugins.host import Host
    from lcc._plugins.readers import Mode


def restore(
    host: Host,
    source: Source,
    via: str,
    output: Path | None = None,
    mode: Mode | None = None,
    *,
    separate: bool = False,
) -> Result[RestoreReport]:
    """Restore every stub whose blob is there. The report's `missing` names the others."""
    reading = read(host, source, mode)
    check_destinations(host, reading.files, output)
    copy = choose_output(reading, output, separate=separate)
    notices = reading.notices + check_closed(reading, copy)
    transcript = reading.transcript
    stubs = resolve_stubs(host.store, transcript, restoring=True)
    if stubs.quoted:
        notices += (f"left as they are, since they seem to be quoted: {list_ids(stubs.quoted)}",)
    report = RestoreReport(len(stubs.resolved), copy.resume, notices, tuple(sorted(stubs.missing)))
    changes = Changes({number: stubbed.original for number, stubbed in stubs.resolved.items()})
    if changes.edits:
        changes.edit_thinking(transcript, thinking_edits(transcript, host.settings))
    elif copy.appends:
        return Result(report, b"", copy.path)
    content = reading.render(changes.edits, copy)
    check(reading, Changes(changes.edits), read_back(reading, content, appended=copy.appends))
    if changes.blobs:
        host.store.stash.put(changes.blobs)
        with suppress(StashError):  # the ledger is only an index
            entry = ledger_entry(via, "restored", reading, copy)
            host.store.ledger.record(
                entry._replace(stash=host.store.stash.location), changes.stashed
            )
    write(reading, copy, content)
    return Result(report, content, copy.path)


def describe_missing(host: Host, report: RestoreReport) -> str:
    """Say which stubs could not be restored, and what to try."""
    return (
        f"cannot restore {list_ids(report.missing, most=50)} from the stash "
        f"{host.store.stash.location}, so those stubs stay. If they went to another, pass --stash; "
        "otherwise run `lcc stash repair [DIR]`"
    )
