"""Put back what every stub and note stands for. It is checked and committed like a pass."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from lcc._core.collector import collector_paused
from lcc._core.edits import Replace, edits_for_reader
from lcc._core.errors import InputError
from lcc._core.events import Outcome
from lcc._core.result import RestoreReport, Result
from lcc._core.stubs import has_garbled_stubs, list_ids
from lcc._pass.changes import Changes
from lcc._pass.check import render_and_check
from lcc._pass.commit import commit, new_event
from lcc._pass.output import check_destinations, choose_destination
from lcc._pass.thinking import thinking_edits
from lcc._plugins.readers import read
from lcc._stash.resolve import Stubs, resolve_stubs

if TYPE_CHECKING:
    from lcc._core.model import Copy
    from lcc._core.source import Source
    from lcc._plugins.readers import Mode, Reading
    from lcc._stash.store import Store

_MISSING_IDS_SHOWN = 50


@collector_paused()
def restore(
    store: Store,
    source: Source,
    via: str,
    *,
    output: Path | None = None,
    separate: bool = False,
    mode: Mode | None = None,
) -> Result[RestoreReport]:
    """Restore every stub whose blob is there. The report's `missing` names the others."""
    reading = read(store.host, source, mode)
    transcript = reading.transcript
    check_destinations(store.host, reading.files, output)
    destination = choose_destination(reading, output, separate=separate)
    notices = transcript.notices + destination.check_closed()

    stubs = resolve_stubs(store, transcript, restoring=source)
    if any(has_garbled_stubs(block.text) for block in transcript.blocks):
        garbling = (
            f"{source.name} has stubs that were saved in another encoding, which garbled their "
            "middle dot. Restore the file that lcc wrote, or put the dots back and save it as UTF-8"
        )
        if not (stubs.resolved or stubs.notes):
            raise InputError(garbling)
        notices += (garbling,)
    changes = Changes()
    for block_id, stubbed in stubs.resolved.items():
        changes.edits[block_id] = Replace(block_id, stubbed.original)
    missing = stubs.missing
    if stubs.notes:
        from lcc._pass.folding.unfold import add_unfolds

        missing |= add_unfolds(changes, store, stubs.notes, source)
    if changes.edits:
        changes.edit_thinking(transcript, thinking_edits(transcript, store.host.settings))

    content = b""
    if changes.edits or not destination.is_checkpoint:
        content = _render(reading, changes, destination.copy)
        if changes.claims:
            event = destination.fill_in(new_event(via, Outcome.RESTORED))
            commit(store, event, changes, write=lambda: destination.write(content))
        else:
            destination.write(content)
    report = RestoreReport(
        restored=len(stubs.resolved) + len(changes.inserts),
        resume=destination.copy.resume,
        notices=notices + _notices(stubs),
        missing=tuple(sorted(missing)),
        checkpoint=destination.is_checkpoint,
    )
    return Result(report, content, destination.copy.path)


def _render(reading: Reading, changes: Changes, copy: Copy) -> bytes:
    if reading.transcript.is_plain_text:
        # It has no structure to check, and a long one would be in memory twice.
        return reading.render(edits_for_reader(reading.transcript, changes.edits.values()), copy)
    return render_and_check(reading, changes, copy).content


def _notices(stubs: Stubs) -> tuple[str, ...]:
    notices = []
    if stubs.quoted:
        ids = list_ids(stubs.quoted)
        notices.append(f"left as they are, since they seem to be quoted or edited: {ids}")
    if stubs.unknown_are_doubtful:
        notices.append(
            f"left as they are, since no pass on this machine made them: "
            f"{list_ids(stubs.unknown_ids)}. Unless they are quoted, they need another stash"
        )
    return tuple(notices)


def describe_missing(store: Store, report: RestoreReport) -> str:
    """Say which stubs could not be restored, and what to try."""
    return (
        f"cannot restore {list_ids(report.missing, _MISSING_IDS_SHOWN)} from the stash "
        f"{store.stash.location}, so those stubs stay. If they went to another, pass --stash; "
        "otherwise run `lcc stash repair [DIR]`"
    )
