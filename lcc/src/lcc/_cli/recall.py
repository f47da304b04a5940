"""`lcc recall` and `lcc search`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lcc._cli.options import INPUT, make_host, open_input, stash_option
from lcc._cli.printing import emit, stdout_guarded, tell
from lcc._core.errors import InputError
from lcc._stash.carry_over import open_store
from lcc._stash.lookup import look_up
from lcc._stash.recall import Excerpt, readable_text

if TYPE_CHECKING:
    from lcc._stash.scope import Scope
    from lcc._stash.store import Store

_session_option = click.option(
    "--session",
    type=INPUT,
    metavar="FILE",
    help="The session. Default: the one that runs lcc, or the last one compacted here.",
)


def _scope_of(store: Store, session: Path | None) -> Scope:
    from lcc._stash.scope import scope_by_default, scope_of_source

    if session:
        return scope_of_source(open_input(store.host, session))
    return scope_by_default(store)


@click.command("recall")
@click.argument("id", metavar="ID|PATH")
@click.option("--lines", default="", metavar="A-B", help="Only these lines, counted from 1.")
@click.option("--grep", default="", metavar="RE", help="Only matching lines, with their numbers.")
@click.option(
    "-C", "--context", type=click.IntRange(0), default=0, metavar="N", help="Lines around a match."
)
@_session_option
@stash_option
def recall_command(
    id: str, lines: str, grep: str, context: int, session: Path | None, stash: str | None
) -> None:
    """Print the exact bytes behind a stub or a note.

    A PATH gives the last version of that file that the session saw or wrote.

    \b
    Examples:
      lcc recall a4685c71f6e6 --lines 40-120
      lcc recall a4685c71f6e6 --grep 'Error|FAILED' -C 2
      lcc recall src/zones.py
      lcc recall 0c1f55d2a9be > screenshot.png
    """
    with stdout_guarded():
        store = open_store(make_host(stash=stash, forgiving=True))
        wanted = Excerpt(lines, grep, context)
        data, source = look_up(store, id, wanted, lambda: [_scope_of(store, session)])
    if sys.stdout.isatty() and readable_text(data) is None:
        raise InputError(f"{id} is an image or another binary file; redirect it to a file")
    if source:
        tell(source)
    if grep and not data:
        tell("No line matches.")
    emit(data)


@click.command("search")
@click.argument("query", nargs=-1)
@_session_option
@click.option("--all", "everything", is_flag=True, help="Search the whole stash, not one session.")
@click.option("--tool", default="", metavar="GLOB", help="Only calls of this tool.")
@click.option(
    "--path", default="", metavar="GLOB", help="Only calls on a file whose path has this."
)
@click.option("--failed", is_flag=True, help="Only calls that failed.")
@click.option(
    "--limit", type=click.IntRange(1), metavar="N", help="Show N lines, not the best few."
)
@stash_option
def search_command(
    query: tuple[str, ...],
    session: Path | None,
    everything: bool,
    limit: int | None,
    stash: str | None,
    **filters: Any,
) -> None:
    """Find calls and lines in a session's history.

    QUERY is an exact string, a command, a file's name or plain words. Under a heading for each
    call, its best lines are printed as ID:LINE: TEXT, which `lcc recall ID --lines A-B` can widen.

    \b
    Examples:
      lcc search ECONNREFUSED
      lcc search why did the migration fail
      lcc search --tool Bash --failed
      lcc search --all "migration rollback"
    """
    from lcc._stash.scope import scope_of_everything
    from lcc._stash.search.find import INEXACT, search
    from lcc._stash.search.hits import format_hits
    from lcc._stash.search.index import Filters

    if session and everything:
        raise InputError("give --session or --all, not both")
    host = make_host(stash=stash, forgiving=True)
    with stdout_guarded():
        store = open_store(host)
        scope = scope_of_everything(store) if everything else _scope_of(store, session)
        findings = search(store, " ".join(query), [scope], Filters(**filters), limit or 0)
    if findings.unsearched:
        tell(f"Incomplete: {findings.unsearched}.")
    elif not findings.searched:
        tell(f"Nothing has left {scope.subject}; --all searches what left the others.")
    elif not findings.hits:
        tell(f"No match in {scope.subject}.")
    if findings.are_inexact:
        tell(INEXACT)
    emit(format_hits(findings.hits))
    if findings.has_more:
        tell("More match: narrow the search, or raise --limit.")
