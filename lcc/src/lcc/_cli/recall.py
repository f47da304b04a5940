"""`lcc recall` and `lcc search`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from lcc._cli.options import INPUT, make_host, open_input, stash_option
from lcc._cli.printing import emit, stdout_guarded, tell
from lcc._core.errors import InputError
from lcc._stash.carry_over import open_store
from lcc._stash.recall import as_text, recall


@click.command("recall")
@click.argument("id")
@click.option("--lines", default="", metavar="A-B", help="Only these lines, counted from 1.")
@click.option("--grep", default="", metavar="RE", help="Only matching lines, with their numbers.")
@stash_option
def recall_command(id: str, lines: str, grep: str, stash: str | None) -> None:
    """Print the exact bytes behind a stub.

    \b
    Examples:
      lcc recall a4685c71f6e6 --lines 40-120
      lcc recall a4685c71f6e6 --grep 'Error|FAILED'
      lcc recall 0c1f55d2a9be > screenshot.png
    """
    with stdout_guarded():
        data = recall(open_store(make_host(stash=stash, forgiving=True)), id, lines, grep)
    if sys.stdout.isatty() and as_text(data) is None:
        raise InputError(f"{id} is an image or another binary file; redirect it to a file")
    if grep and not data:
        tell("No line matches.")
    emit(data)


@click.command("search")
@click.argument("query", nargs=-1, required=True)
@click.option(
    "--session", type=INPUT, metavar="FILE", help="Default: the caller, or this folder's last pass."
)
@click.option("--all", "everything", is_flag=True, help="Search what left every session.")
@click.option(
    "--limit", type=click.IntRange(1), default=20, metavar="N", help="Lines to show (20)."
)
@stash_option
def search_command(
    query: tuple[str, ...], session: Path | None, everything: bool, limit: int, stash: str | None
) -> None:
    """Find lines in what left a session.

    Exact matches come first, then lines that share words with QUERY. Each is printed as
    ID:LINE: TEXT, which `lcc recall ID --lines A-B` can widen.

    \b
    Examples:
      lcc search ECONNREFUSED
      lcc search --all "migration rollback"
    """
    from lcc._stash.scope import Scope, scope_by_default, scope_of_everything, scope_of_source
    from lcc._stash.search import INEXACT, format_hits, search

    if session and everything:
        raise InputError("give --session or --all, not both")
    host = make_host(stash=stash, forgiving=True)
    with stdout_guarded():
        store = open_store(host)
        if session:
            scope = Scope(scope_of_source(store, open_input(host, session)), str(session))
        elif everything:
            scope = Scope(scope_of_everything(store), "any session")
        else:
            scope = scope_by_default(store)
        findings = search(store, " ".join(query), scope.ids, limit)
    if findings.unsearched:
        tell(f"Incomplete: {findings.unsearched}.")
    elif not scope.ids:
        tell(f"Nothing has left {scope.subject}; --all searches what left the others.")
    elif not findings.hits:
        tell(f"No match in the {len(scope.ids):,} blocks that left {scope.subject}.")
    if findings.are_inexact:
        tell(INEXACT)
    emit(format_hits(findings.hits))
