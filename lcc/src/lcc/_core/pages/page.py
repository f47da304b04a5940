"""A report in plain words and tables, which the reporters only lay out."""

from __future__ import annotations

from typing import NamedTuple


class Table(NamedTuple):
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    prose: bool = False
    """Its cells are sentences, not figures."""


class Section(NamedTuple):
    heading: str = ""
    paragraphs: tuple[str, ...] = ()
    table: Table | None = None
    command: str = ""


class Page(NamedTuple):
    """A whole report. Its strings may quote a session, so a reporter must escape every one."""

    title: str
    sections: list[Section]


def plural(count: int, noun: str) -> str:
    """Return a count with its noun, as in "1 block" and "1,200 blocks"."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"
