"""Plain text that fits the terminal. Nothing from a session can steer it."""

from __future__ import annotations

import shutil
import textwrap
from collections.abc import Iterator

import click

from lcc.plugin import PluginInfo, Report, Table, hookimpl, page_of, printable

_WIDEST = 100
_COLOURS = {"removed": "magenta", "trimmed": "yellow", "kept": "green"}


def _wrapped(text: str, width: int, indent: str = "") -> Iterator[str]:
    for line in printable(text).split("\n"):
        hanging = indent + "  " * bool(indent)
        yield from textwrap.wrap(
            line, width, initial_indent=indent, subsequent_indent=hanging, break_on_hyphens=False
        )


def _figures(table: Table) -> Iterator[str]:
    rows = [[printable(cell) for cell in row] for row in (table.header, *table.rows)]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for number, (name, *figures) in enumerate(rows):
        line = "  ".join([name.ljust(first), *map(str.rjust, figures, widths)])
        yield click.style(line, underline=True) if number == 0 else line


def _entries(table: Table, width: int) -> Iterator[str]:
    """The short cells on one line, and the last two, which are sentences, below it."""
    for action, *facts, subject, why in table.rows:
        label = click.style(printable(action).ljust(7), fg=_COLOURS.get(action))
        yield "  ".join([label, *map(printable, filter(None, facts))])
        yield from _wrapped(subject, width, "  ")
        yield from (click.style(line, dim=True) for line in _wrapped(why, width, "  "))


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="Text for the terminal")


@hookimpl
def lcc_render_report(report: Report) -> str:
    page = page_of(report)
    width = max(min(shutil.get_terminal_size().columns, _WIDEST), 40)
    lines = [click.style(line, bold=True) for line in _wrapped(page.title, width)]
    for section in page.sections:
        if section.heading:
            lines += ["", click.style(printable(section.heading), bold=True)]
        if table := section.table:
            lines += _entries(table, width) if table.prose else _figures(table)
        for paragraph in section.paragraphs:
            lines += _wrapped(paragraph, width)
        if section.command:
            lines.append("  " + printable(section.command).replace("\n", "\\n"))
    return "\n".join(lines) + "\n"
