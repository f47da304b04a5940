"""Markdown, to paste into an issue or a document."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lcc.plugin import (
    Explanation,
    PassReport,
    PluginInfo,
    Report,
    Table,
    hookimpl,
    page_of,
    printable,
)


def _escaped(text: str) -> str:
    """Return text that shows as it is written.

    GitHub links bare addresses and notifies @names, so those are broken up too.
    """
    return re.sub(r"[\\`*_\[\]<>|&#~!$@]|:(?=//)|(?<=www)\.", r"\\\g<0>", printable(text))


def _row(cells: Sequence[str]) -> str:
    escaped = [_escaped(cell).replace("\n", "<br>") for cell in cells]
    return f"| {' | '.join(escaped)} |"


def _table(table: Table) -> str:
    alignment = "---" if table.prose else "---:"
    rule = ["---"] + [alignment] * (len(table.header) - 1)
    lines = [_row(table.header), _row(rule)]
    for row in table.rows:
        lines.append(_row(row))
    return "\n".join(lines)


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="Markdown with tables")


@hookimpl
def lcc_render_report(report: Report) -> str:
    if isinstance(report, PassReport):
        report = Explanation.of(report)
    page = page_of(report)
    chunks = [f"## lcc: {_escaped(page.title)}"]
    for section in page.sections:
        if section.heading:
            chunks.append(f"### {_escaped(section.heading)}")
        if section.table:
            chunks.append(_table(section.table))
        for paragraph in section.paragraphs:
            chunks.append(_escaped(paragraph).replace("\n", " "))
    return "\n\n".join(chunks) + "\n"
