"""Put back what every stub stands for."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from lcc._errors import RecallError
from lcc._output import check_closed, choose_output, write
from lcc._pass.changes import Changes
from lcc._pass.check import check, read_back
from lcc._pass.run import ledger_entry
from lcc._pass.thinking import thinking_edits
from lcc._reading import check_destinations, read
from lcc._result import RestoreReport, Result
from lcc._storage.stubbed import resolve_stubs

if TYPE_CHECKING:
    from lcc._host import Host
    from lcc._reading import Mode
    from lcc._source import Source


def _listed(ids: set[str]) -> str:
    return ", ".join(sorted(ids)[:5]) + (f" and {len(ids) - 5} more" if len(ids) > 5 else "")


def restore(
    host: Host,
    source: Source,
    via: str,
    output: Path | None = None,
    mode: Mode | None = None,
    *,
    separate: bool = False,
) -> Result[RestoreReport]:
    reading = read(host, source, mode)
    check_destinations(host, reading.files, output)
    transcript = reading.transcript
    familiar = bool(host.store.ledger.passes(session=transcript.session or "-"))
    stubs = resolve_stubs(host.store, transcript, from_elsewhere=not familiar)
    unknown = set(stubs.unknown.values())
    # In a session that this machine has never seen, stubs that all name nothing are no quotes.
    if missing := set(stubs.dead.values()) | (set() if familiar or stubs.resolved else unknown):
        raise RecallError(
            f"cannot restore {_listed(missing)} from the stash {host.store.stash.location}. "
            "If they went to another, pass --stash; otherwise run `lcc stash repair [DIR]`"
        )
    notices = reading.notices
    if unknown:
        notices += (f"left as they are, since they seem to be quoted: {_listed(unknown)}",)
    changes = Changes({number: stubbed.original for number, stubbed in stubs.resolved.items()})
    if changes.edits:
        changes.edit_thinking(transcript, thinking_edits(transcript, host.settings))
    copy = choose_output(reading, output, separate=separate)
    notices += check_closed(reading, copy)
    if copy.appends and not changes.edits:
        return Result(RestoreReport(0, copy.resume, notices), b"", copy.path)
    content = reading.render(changes.edits, copy)
    check(reading, Changes(changes.edits), read_back(reading, content, appended=copy.appends))
    if changes.blobs:
        entry = ledger_entry(via, "restored", reading, copy)
        host.store.keep(entry, changes.stashed, changes.blobs)
    write(reading, copy, content)
    return Result(RestoreReport(len(stubs.resolved), copy.resume, notices), content, copy.path)
