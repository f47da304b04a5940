"""`lcc plugins`."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

import click

from lcc._cli.options import make_host
from lcc._cli.printing import emit_lines, stdout_guarded, tell
from lcc._core.errors import LccError
from lcc._plugins.consent import is_remote

if TYPE_CHECKING:
    from lcc._plugins.host import Host
    from lcc._plugins.loading import Kind

_SLOW_IMPORT_SECONDS = 1


def _state(host: Host, kind: Kind, name: str) -> str:
    started = time.monotonic()
    try:
        plugin = host.plugins.load(kind, name)
        host.settings_of(plugin)
    except LccError as error:
        return f"FAILED\n    {error}"
    seconds = time.monotonic() - started
    state = "remote" if is_remote(plugin.info) else "local"
    if plugin.info.deprecated:
        state += ", deprecated"
    if seconds > _SLOW_IMPORT_SECONDS:
        state += f", slow to import ({seconds:.1f} s)"
    if plugin.info.unavailable:
        state += f"\n    {plugin.info.unavailable}"
    return state


@click.command("plugins")
def plugins_command() -> None:
    """List the installed clients, readers, providers, stashes and reporters."""
    from lcc._plugins.discovery import distribution_of, unreadable_distributions
    from lcc._plugins.loading import GROUPS

    host = make_host()
    rows = []
    with stdout_guarded():
        for kind in GROUPS:
            for entry in host.plugins.entries(kind):
                state = _state(host, kind, entry.name)
                rows.append(f"{kind:<9} {entry.name:<12} {distribution_of(entry):<35} {state}")
    for name in unreadable_distributions():
        tell(f"Note: the entry points of {name} cannot be read, so any plugin of it is left out.")
    emit_lines(rows)
