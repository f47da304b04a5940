"""Data goes to stdout, and everything else to stderr. No session's text can steer a terminal."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import click

from lcc._core.text import encode, printable, without_colours
from lcc._core.text_files import decode_file, without_stray_bytes


def stdout_guarded() -> redirect_stdout[Any]:
    """Send stdout to stderr while plugins run, so that a stray `print` cannot enter the data."""
    return redirect_stdout(sys.stderr)


def emit(data: bytes | str) -> None:
    """Print data: exactly into a pipe or file, and harmlessly onto a terminal."""
    if isinstance(data, str):
        data = encode(data)
    if sys.stdout.isatty():
        text = without_stray_bytes(decode_file(data).text)
        text = re.sub(r"\r+\n?", "\n", without_colours(text))
        click.echo(printable(text), nl=not text.endswith("\n"))
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


def emit_lines(lines: Iterable[str]) -> None:
    emit("".join(f"{line}\n" for line in lines))


def tell(message: str) -> None:
    click.echo(printable(message), err=True)


def tell_notices(notices: Iterable[str]) -> None:
    for notice in notices:
        tell(f"Note: {notice}.")


@contextmanager
def progress(total: int) -> Iterator[Callable[[], None]]:
    """Show a bar on a terminal. It gives the function to call after each session."""
    hidden = total < 2 or not sys.stderr.isatty()
    bar: Any = click.progressbar(
        length=total, label="Sessions", show_pos=True, file=sys.stderr, hidden=hidden
    )
    with bar:
        yield lambda: bar.update(1)
