"""What the commands have in common: options, the host, and printing."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from lcc._plugins.host import Host

if TYPE_CHECKING:
    from lcc._core.source import Source

F = TypeVar("F", bound=Callable[..., Any])

INPUT = click.Path(path_type=Path, allow_dash=True, readable=False)
PATH = click.Path(path_type=Path, readable=False)

stash_option = click.option(
    "--stash", metavar="WHERE", help="A folder, sqlite:///FILE or s3://BUCKET/PREFIX."
)
copy_option = click.option(
    "--copy", is_flag=True, help="Write a separate session, and append nothing to this one."
)
mode_option = click.option(
    "--mode",
    type=click.Choice(["blocks", "tool-calls"]),
    help="Read as plain text, or as a transcript. Default: detect.",
)


def options(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def pass_options(command: F) -> F:
    """The flags that shape a pass. Each overrides the setting of its name."""
    return options(
        click.option("--reduce", type=float, metavar="SHARE", help="Remove this share (0.5)."),
        click.option("--max-tokens", type=click.IntRange(1), metavar="N", help="Get under N."),
        click.option("--min-reduction", type=float, metavar="SHARE", help="Worth it from (0.25)."),
        click.option("--preserve-recent", type=int, metavar="N", help="Keep the last N parts (6)."),
        click.option("--inputs/--no-inputs", default=None, help="Also stash large old inputs."),
        click.option("--keep-regex", multiple=True, metavar="RE", help="Protect what matches."),
        click.option("--keep-tool", multiple=True, metavar="GLOB", help="Protect these tools."),
        click.option(
            "--model", metavar="NAME", help="The language model, if the input names none."
        ),
        click.option("--specialist-model", metavar="PATH", help="A model from `lcc train`."),
        click.option(
            "--require-exact-tokens", is_flag=True, default=None, help="Fail rather than estimate."
        ),
    )(command)


def make_host(**flags: Any) -> Host:
    """A flag after the command beats the same flag before it."""
    root = click.get_current_context().find_root()
    given = {name: value for name, value in flags.items() if value not in (None, ())}
    host = Host.from_flags(**root.params | given)
    root.call_on_close(lambda: tell_notices(host.take_notices()))
    return host


def source_of(path: Path) -> Source:
    from lcc._core.source import Source
    from lcc._plugins.readers import source_at

    if str(path) != "-":
        return source_at(path)
    return Source(data=sys.stdin.buffer.read() if sys.stdin else b"")


def stdout_guarded() -> redirect_stdout[Any]:
    """While plugins run, so that a stray `print` cannot end up inside the data."""
    return redirect_stdout(sys.stderr)


def emit(data: bytes | str) -> None:
    """Data goes to stdout: exactly into a pipe or file, and harmlessly onto a terminal."""
    from lcc._core.text import encode, printable

    data = encode(data) if isinstance(data, str) else data
    if sys.stdout.isatty():
        text = data.decode(errors="backslashreplace").replace("\r\n", "\n")
        click.echo(printable(text), nl=not text.endswith("\n"))
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


def tell(message: str) -> None:
    from lcc._core.text import printable

    click.echo(printable(message), err=True)


def tell_notices(notices: Iterable[str]) -> None:
    for notice in notices:
        tell(f"Note: {notice}.")


@contextmanager
def progress(total: int) -> Iterator[Callable[[], None]]:
    hidden = total < 2 or not sys.stderr.isatty()
    bar: Any = click.progressbar(
        length=total, label="Sessions", show_pos=True, file=sys.stderr, hidden=hidden
    )
    with bar:
        yield lambda: bar.update(1)


def reporter_for(path: Path) -> str:
    by_suffix = {".html": "html", ".htm": "html", ".md": "markdown", ".svg": "svg"}
    return by_suffix.get(path.suffix.lower(), "json")
