"""`lcc pin` and `lcc unpin`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from lcc._cli.options import INPUT, make_host, open_input
from lcc._cli.printing import emit_lines, stdout_guarded, tell
from lcc._core.errors import InputError
from lcc._pass.pinning import pin, unpin
from lcc._plugins.clients import calling_sessions, newest_first, no_sessions, open_session
from lcc._plugins.readers import read
from lcc._stash.carry_over import open_store
from lcc._stash.pins import load_pins
from lcc._stash.scope import scope_of_session

if TYPE_CHECKING:
    from lcc._core.source import Source
    from lcc._plugins.readers import Reading
    from lcc._stash.store import Store

_session_option = click.option(
    "--session",
    type=INPUT,
    metavar="FILE",
    help="The session. Default: the one that runs lcc, or this folder's newest.",
)


def _source(store: Store, named: Path | None) -> Source:
    host = store.host
    if named:
        return open_input(host, named)
    callers = calling_sessions(host, {})
    if callers:
        source = scope_of_session(store, callers[0]).source if len(callers) == 1 else None
        if not source:
            raise InputError("cannot tell which session this runs in; pass --session")
        return source
    for session in newest_first(host, Path.cwd()):
        return open_session(host, session)
    raise InputError(f"{no_sessions(host)} for {Path.cwd()}; pass --session")


def _open(named: Path | None) -> tuple[Store, Reading]:
    store = open_store(make_host())
    reading = read(store.host, _source(store, named))
    if not reading.transcript.session:
        raise InputError(f"{reading.source.name} is no session; for it, use --keep-path")
    return store, reading


@click.command("pin")
@click.argument("names", nargs=-1, metavar="[ID|PATH]...")
@_session_option
def pin_command(names: tuple[str, ...], session: Path | None) -> None:
    """Keep a file or an output in one session's context.

    Of a file, the last whole read or write stays, with the calls on it since. With no argument,
    the pins are listed.

    \b
    Examples:
      lcc pin docs/spec.md
      lcc pin a4685c71f6e6
    """
    with stdout_guarded():
        store, reading = _open(session)
        for name in names:
            tell(pin(store, reading.transcript.session, name, reading))
    if not names:
        pinned = load_pins(store.host, reading.transcript.session).pinned
        emit_lines(pinned)
        if not pinned:
            tell("Nothing is pinned in this session.")


@click.command("unpin")
@click.argument("names", nargs=-1, required=True, metavar="ID|PATH...")
@_session_option
def unpin_command(names: tuple[str, ...], session: Path | None) -> None:
    """Let a pinned file or output leave again.

    \b
    Example:
      lcc unpin docs/spec.md
    """
    with stdout_guarded():
        store, reading = _open(session)
        for name in names:
            tell(unpin(store, reading.transcript.session, name))
