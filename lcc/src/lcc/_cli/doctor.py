"""`lcc doctor`."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING

import click

from lcc._cli.options import make_host, stash_option, user_options
from lcc._cli.printing import emit_lines, stdout_guarded
from lcc._core.clients import Status
from lcc._pass.services import HostServices
from lcc._stash.carry_over import open_store

if TYPE_CHECKING:
    from lcc._core.events import Event


def _describe(event: Event) -> str:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(event.time))
    line = f"{when}  {event.via}: {event.outcome.value}"
    if event.detail:
        line += f": {event.detail}"
    if event.provider:
        line += f", {event.tokens_before:,} → {event.tokens_after:,} tokens ({event.provider})"
    return line


@click.command("doctor")
@stash_option
def doctor_command(stash: str | None) -> None:
    """Check the installation, and say how to fix it."""
    from lcc._analysis.health import LATEST_EVENTS, examine

    host = make_host(stash=stash, forgiving=True)
    with stdout_guarded():
        store = open_store(host)
        findings = examine(store, HostServices(host, user_options(stash=stash)))
    lines = [f"{status.value:<4}  {subject:<14}  {text}" for status, subject, text in findings]
    lines += ["", "Last passes:"]
    events = store.ledger.events(limit=LATEST_EVENTS)
    lines += [f"  {_describe(event)}" for event in events] or ["  none yet"]
    emit_lines(lines)
    if any(finding.status is Status.FIX for finding in findings):
        sys.exit(1)
