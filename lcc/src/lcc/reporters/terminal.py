"""Plain text that fits the terminal. Nothing from a session can steer it."""

from __future__ import annotations

import shutil
import sys
import textwrap
from collections.abc import Iterator

import click

from lcc.plugin import (
    Explanation,
    PluginInfo,
    Report,
    Table,
    hookimpl,
    overview_of,
    page_of,
    printable,
)

_NARROWEST = 40
_WIDEST = 100
_COLOURS = {"removed": "magenta", "trimmed": "yellow", "kept": "green"}


def _wrapped(text: str, width: int, indent: str = "") -> Iterator[str]:
    """Yield the lines of a text. An indented line goes on at twice its indent.

    A long word stays whole, since it may be a path that the user wants to copy.
    """
    for line in printable(text).split("\n"):
        yield from textwrap.wrap(
            line,
            width,
            initial_indent=indent,
            subsequent_indent=indent * 2,
            break_on_hyphens=False,
            break_long_words=False,
        )


def _command_lines(command: str) -> list[str]:
    """On Windows each step has a line. Elsewhere a line break can only be in a file's name."""
    shown = printable(command)
    if sys.platform != "win32":
        shown = shown.replace("\n", "\\n")
    return [f"  {line}" for line in shown.split("\n")]


def _table_of_figures(table: Table, room: int) -> list[str]:
    """Return a table in aligned columns: names to the left and figures to the right."""
    rows = []
    for row in (table.header, *table.rows):
        rows.append([printable(cell) for cell in row])
    widths = []
    for column in zip(*rows, strict=True):
        widths.append(max(map(len, column)))
    name_width, *figure_widths = widths
    room_for_names = room - sum(figure_widths) - 2 * len(figure_widths)
    name_width = min(name_width, max(room_for_names, _NARROWEST))

    lines = []
    for name, *figures in rows:
        *first_lines, last_line = textwrap.wrap(name, name_width, subsequent_indent="  ") or [""]
        lines += first_lines
        cells = [last_line.ljust(name_width)]
        for figure, width in zip(figures, figure_widths, strict=True):
            cells.append(figure.rjust(width))
        lines.append("  ".join(cells))
    lines[0] = click.style(lines[0], underline=True)
    return lines


def _table_of_prose(table: Table, width: int) -> Iterator[str]:
    """Yield each row's short cells on one line, and its last two, which are sentences, below it."""
    for action, *facts, subject, reason in table.rows:
        cells = [click.style(printable(action).ljust(7), fg=_COLOURS.get(action))]
        for fact in facts:
            if fact:
                cells.append(printable(fact))
        yield "  ".join(cells)
        yield from _wrapped(subject, width, "  ")
        for line in _wrapped(reason, width, "  "):
            yield click.style(line, dim=True)


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="Text for the terminal")


@hookimpl
def lcc_render_report(report: Report) -> str:
    width = max(min(shutil.get_terminal_size().columns, _WIDEST), _NARROWEST)
    if isinstance(report, Explanation) and report.brief:
        more = "For more, add an id, or --only left, kept or protected."
        title, rest = overview_of(report.report, width=width, more=more).split("\n", 1)
        return f"{click.style(title, bold=True)}\n{rest}\n"
    page = page_of(report)
    lines = [click.style(line, bold=True) for line in _wrapped(page.title, width)]
    for section in page.sections:
        if section.heading:
            lines += ["", click.style(printable(section.heading), bold=True)]
        if section.table and section.table.prose:
            lines += _table_of_prose(section.table, width)
        elif section.table:
            lines += _table_of_figures(section.table, width)
        for paragraph in section.paragraphs:
            lines += _wrapped(paragraph, width)
        if section.command:
            lines += _command_lines(section.command)
    return "\n".join(lines) + "\n"
