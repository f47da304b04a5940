"""`lcc stash`: upkeep."""

from __future__ import annotations

import time
from pathlib import Path

import click

from lcc._cli.shared import PATH, emit, make_host, stash_option, tell
from lcc._core.errors import LccError
from lcc._core.pages.page import plural
from lcc._core.stubs import format_size

_DAYS = click.FloatRange(0)


@click.group("stash")
def stash_command() -> None:
    """Look after the stash. Nothing is ever deleted unasked."""


@stash_command.command()
@stash_option
def ls(stash: str | None) -> None:
    """List the blobs: digest, bytes, when last stored."""
    backend = make_host(stash=stash).store.stash
    entries = sorted(backend.entries(), key=lambda entry: entry.stored_at)
    emit(
        "".join(
            f"{digest}  {size:>9}  {time.strftime('%Y-%m-%d %H:%M', time.localtime(stored_at))}\n"
            for digest, size, stored_at in entries
        )
    )
    total = format_size(sum(entry.size for entry in entries))
    tell(f"{plural(len(entries), 'blob')}, {total}, in {backend.location}")


@stash_command.command()
@stash_option
def verify(stash: str | None) -> None:
    """Check every hash, and that no blob is missing that a pass or a session names."""
    from lcc._stash import upkeep as mend

    health = mend.verify(make_host(stash=stash))
    for state, digests in (("damaged", health.damaged), ("missing", health.missing)):
        emit("".join(f"{state}  {digest}\n" for digest in sorted(digests)))
    tell(
        f"{len(health.sound):,} sound, {len(health.damaged)} damaged, {len(health.missing)} missing"
    )
    if health.damaged or health.missing:
        same = " with the same --stash" * bool(stash)
        raise LccError(f"the stash is incomplete; run `lcc stash repair`{same}")


@stash_command.command()
@click.argument("folders", nargs=-1, type=PATH, metavar="[DIR]...")
@stash_option
def repair(folders: tuple[Path, ...], stash: str | None) -> None:
    """Rebuild missing and damaged blobs from session files.

    It reads the files that the ledger names, and those under each DIR. Default: both clients'
    folders.
    """
    from lcc._stash import upkeep as mend

    rebuilt, lost = mend.repair(make_host(stash=stash), folders)
    emit("".join(f"not found  {digest}\n" for digest in sorted(lost)))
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
    from lcc._stash import upkeep as mend

    store = make_host().store
    copied, present, damaged = mend.copy(store.open(source), store.open(target))
    tell(f"Copied {plural(copied, 'blob')}; {present:,} were there already.")
    if damaged:
        raise LccError(f"left out {plural(len(damaged), 'damaged blob')}; run `lcc stash repair`")


@stash_command.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--apply", is_flag=True, help="Do it. Without this, gc only previews.")
@click.option("--older-than", type=_DAYS, default=30, metavar="DAYS", help="Old from (30).")
@click.option(
    "--untracked-older-than",
    type=_DAYS,
    metavar="DAYS",
    help="Also take blobs of this age whose stubs lcc cannot track.",
)
@click.option("--grace", type=_DAYS, default=7, metavar="DAYS", help="Time in the trash (7).")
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

    With IDs, only those, whatever their age. A blob that a session refers to always stays.

    \b
    Examples:
      lcc stash gc
      lcc stash gc --untracked-older-than 180 --apply
    """
    from lcc._stash.gc import Policy, collect, survey

    host = make_host(stash=stash)
    named = [blob_id.lower() for blob_id in ids]
    sweep = survey(host, Policy(older_than, untracked_older_than, named, grace, sole_user))
    emit("".join(f"{blob.digest}  {blob.size:>9}\n" for blob in sweep.garbage))
    for why, count in sweep.kept.most_common():
        tell(f"Kept {count:,}: {why}.")
    if sweep.needed_again:
        verb = "Took" if apply else "--apply would take"
        tell(f"{verb} {plural(len(sweep.needed_again), 'blob')} out of the trash: they are in use.")
    expired = f"{plural(len(sweep.expired), 'blob')} from the trash for good"
    if apply:
        moved = plural(collect(host.store, sweep), "blob")
        tell(f"Moved {moved} to the trash, where recall still finds them. Deleted {expired}.")
    else:
        size = format_size(sum(blob.size for blob in sweep.garbage))
        moved = plural(len(sweep.garbage), "blob")
        tell(f"Preview: --apply would move {moved} ({size}) to the trash, and delete {expired}.")
