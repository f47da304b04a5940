"""`lcc stash`: upkeep."""

from __future__ import annotations

import time
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lcc._cli.options import PATH, make_host, stash_option
from lcc._cli.printing import emit_lines, tell
from lcc._core.errors import LccError
from lcc._core.files import files_under
from lcc._core.pages.page import plural
from lcc._core.source import Source
from lcc._core.stubs import format_size
from lcc._stash.carry_over import open_store

if TYPE_CHECKING:
    from collections.abc import Collection

    from lcc._core.contracts import StashEntry

_DAYS = click.FloatRange(0)


def _count_and_size(entries: Collection[StashEntry]) -> tuple[str, str]:
    return plural(len(entries), "blob"), format_size(sum(entry.size for entry in entries))


def _emit_digests(state: str, digests: Collection[str]) -> None:
    emit_lines(f"{state}  {digest}" for digest in sorted(digests))


@click.group("stash")
def stash_command() -> None:
    """Look after the stash. Nothing is ever deleted unasked."""


@stash_command.command()
@stash_option
def ls(stash: str | None) -> None:
    """List the blobs: digest, bytes, when last stored."""
    backend = open_store(make_host(stash=stash)).stash
    entries = sorted(backend.entries(), key=attrgetter("stored_at"))
    lines = []
    for entry in entries:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.stored_at))
        lines.append(f"{entry.digest}  {entry.size:>9}  {when}")
    emit_lines(lines)
    count, size = _count_and_size(entries)
    tell(f"{count}, {size}, in {backend.location}")


@stash_command.command()
@stash_option
def verify(stash: str | None) -> None:
    """Check every hash, and that no blob is missing that a pass or a session names."""
    from lcc._stash import upkeep

    sound, damaged, missing = upkeep.verify(open_store(make_host(stash=stash)))
    _emit_digests("damaged", damaged)
    _emit_digests("missing", missing)
    tell(f"{len(sound):,} sound, {len(damaged)} damaged, {len(missing)} missing")
    if damaged or missing:
        same = " with the same --stash" if stash else ""
        raise LccError(f"the stash is incomplete; run `lcc stash repair`{same}")


@stash_command.command()
@click.argument("folders", nargs=-1, type=PATH, metavar="[DIR]...")
@stash_option
def repair(folders: tuple[Path, ...], stash: str | None) -> None:
    """Rebuild missing and damaged blobs from sessions.

    It reads what the ledger names, and the files under each DIR. Default: all your sessions.
    """
    from lcc._stash import upkeep

    sources = []
    for folder in folders:
        sources += [Source(path) for path in files_under(folder)]
    rebuilt, lost = upkeep.repair(open_store(make_host(stash=stash)), sources if folders else None)
    _emit_digests("not found", lost)
    tell(f"Rebuilt {plural(len(rebuilt), 'blob')}.")
    if lost:
        raise LccError(f"no file holds {plural(len(lost), 'blob')}; try another DIR, or a backup")


@stash_command.command()
@click.argument("source", metavar="FROM")
@click.argument("target", metavar="TO")
def copy(source: str, target: str) -> None:
    """Copy every blob from one stash to another.

    \b
    Example:
      lcc stash copy ~/.local/share/lcc/stash s3://my-bucket/lcc
    """
    from lcc._stash import upkeep

    store = open_store(make_host())
    copied, present, damaged = upkeep.copy(store.open(source), store.open(target))
    tell(f"Copied {plural(copied, 'blob')}; {present:,} were there already.")
    if damaged:
        raise LccError(f"left out {plural(len(damaged), 'damaged blob')}; run `lcc stash repair`")


@stash_command.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--apply", is_flag=True, help="Do it. Without this, gc only previews.")
@click.option(
    "--older-than",
    type=_DAYS,
    default=30,
    metavar="DAYS",
    help="Take only blobs of this age. Default: 30.",
)
@click.option(
    "--untracked-older-than",
    type=_DAYS,
    metavar="DAYS",
    help="Also take blobs of this age whose stubs lcc cannot track.",
)
@click.option(
    "--grace",
    type=_DAYS,
    default=7,
    metavar="DAYS",
    help="How long a blob stays in the trash. Default: 7.",
)
@click.option("--sole-user", is_flag=True, help="Vouch that nobody else uses this stash.")
@stash_option
def gc(
    ids: tuple[str, ...],
    apply: bool,
    older_than: float,
    untracked_older_than: float | None,
    grace: float,
    sole_user: bool,
    stash: str | None,
) -> None:
    """Move old blobs that nothing refers to into a trash.

    Blobs that you name by ID go whatever their age, unless a session refers to them.

    \b
    Examples:
      lcc stash gc
      lcc stash gc --untracked-older-than 180 --apply
    """
    from lcc._stash.gc import Policy, collect, survey

    store = open_store(make_host(stash=stash))
    named = [blob_id.lower() for blob_id in ids]
    found = survey(store, Policy(older_than, untracked_older_than, named, grace, sole_user))
    emit_lines(f"{blob.digest}  {blob.size:>9}" for blob in found.garbage)
    for reason, count in found.kept.most_common():
        tell(f"Kept {count:,}: {reason}.")
    if found.needed_again:
        verb = "Took" if apply else "--apply would take"
        tell(f"{verb} {plural(len(found.needed_again), 'blob')} out of the trash: they are in use.")
    expired = f"{plural(len(found.expired), 'blob')} from the trash for good"
    if apply:
        moved = plural(collect(store, found), "blob")
        tell(f"Moved {moved} to the trash, where recall still finds them. Deleted {expired}.")
    else:
        moved, size = _count_and_size(found.garbage)
        tell(f"Preview: --apply would move {moved} ({size}) to the trash, and delete {expired}.")
