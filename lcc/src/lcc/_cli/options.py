"""The options that several commands have, and the host and source that they give."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from lcc._cli.printing import tell_notices
from lcc._plugins.host import Host

if TYPE_CHECKING:
    from lcc._core.source import Source

Command = TypeVar("Command", bound=Callable[..., Any])

INPUT = click.Path(path_type=Path, allow_dash=True, readable=False)
PATH = click.Path(path_type=Path, readable=False)

stash_option = click.option(
    "--stash", metavar="WHERE", help="A folder, sqlite:///FILE or s3://BUCKET/PREFIX."
)
copy_option = click.option(
    "--copy", is_flag=True, help="Write a separate session, and add nothing to this one."
)
mode_option = click.option(
    "--mode",
    type=click.Choice(["blocks", "tool-calls"]),
    help="Read as plain text (blocks) or as a conversation (tool-calls). Default: detect.",
)


def add_options(command: Command, *options: Callable[[Command], Command]) -> Command:
    for option in reversed(options):
        command = option(command)
    return command


def pass_options(command: Command) -> Command:
    """Add the flags that shape a pass. Each overrides the setting of its name."""
    return add_options(
        command,
        click.option(
            "--reduce",
            type=float,
            metavar="SHARE",
            help="Remove this share of the tokens. Default: 0.5.",
        ),
        click.option(
            "--max-tokens", type=click.IntRange(1), metavar="N", help="Leave at most N tokens."
        ),
        click.option(
            "--deep",
            is_flag=True,
            default=None,
            help="Remove most old tool traffic, as in a live session.",
        ),
        click.option(
            "--keep-share",
            type=float,
            metavar="SHARE",
            help="With --deep, old tool traffic keeps this share of the window. Default: 0.07.",
        ),
        click.option(
            "--fold",
            type=click.Choice(["none", "calls", "messages"], case_sensitive=False),
            help="What may leave whole, for a note. Default: calls, and none in an array.",
        ),
        click.option(
            "--min-reduction",
            type=float,
            metavar="SHARE",
            help="A pass that saves less is not worth it. Default: 0.25.",
        ),
        click.option(
            "--preserve-recent",
            type=int,
            metavar="N",
            help="Keep the last N texts, calls and results. Default: 6.",
        ),
        click.option(
            "--inputs/--no-inputs", default=None, help="Also put stubs into large old tool inputs."
        ),
        click.option(
            "--keep-regex", multiple=True, metavar="RE", help="Keep what matches this pattern."
        ),
        click.option(
            "--keep-tool", multiple=True, metavar="GLOB", help="Keep the calls of these tools."
        ),
        click.option(
            "--keep-path", multiple=True, metavar="GLOB", help="Keep the calls on these files."
        ),
        click.option(
            "--model", metavar="NAME", help="The language model, if the input names none."
        ),
        click.option("--specialist-model", metavar="PATH", help="A model from `lcc train`."),
        click.option(
            "--require-exact-tokens",
            is_flag=True,
            default=None,
            help="Fail if the vocabulary for exact counts is missing.",
        ),
    )


def user_options(**flags: Any) -> dict[str, Any]:
    """The settings that flags give. One after the command beats the same one before it."""
    options = dict(click.get_current_context().find_root().params)
    for name, value in flags.items():
        if value is not None and value != ():
            options[name] = value
    return options


def make_host(*, dry_run: bool = False, forgiving: bool = False, **flags: Any) -> Host:
    """Build the host for a command. Its notices are printed when the command ends."""
    host = Host.for_user(user_options(**flags), dry_run=dry_run, forgiving=forgiving)
    root = click.get_current_context().find_root()
    root.call_on_close(lambda: tell_notices(host.take_notices()))
    return host


def open_input(host: Host, name: Path) -> Source:
    """Open a file, a session by its reference, or with `-`, stdin."""
    from lcc._core.source import Source
    from lcc._plugins.clients import open_named

    if str(name) != "-":
        return open_named(host, name)
    return Source(data=sys.stdin.buffer.read() if sys.stdin else b"")
