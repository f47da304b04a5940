"""Markdown, to paste into an issue or a document."""

from __future__ import annotations

import re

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
    # GitHub links bare addresses and notifies @names, so those are broken up too.
    return re.sub(r"[\\`*_\[\]<>|&#~!$@]|:(?=//)|(?<=www)\.", r"\\\g<0>", printable(text))


def _table(table: Table) -> str:
    rule = ["---", *["---" if table.prose else "---:"] * (len(table.header) - 1)]
    head, *rows = (
        [_escaped(cell).replace("\n", "<br>") for cell in row]
        for row in (table.header, *table.rows)
    )
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *rows))


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="Markdown with tables")


@hookimpl
def lcc_render_report(report: Report) -> str:
    page = page_of(Explanation.of(report) if isinstance(report, PassReport) else report)
    chunks = [f"## lcc: {_escaped(page.title)}"]
    for section in page.sections:
        chunks += [f"### {_escaped(section.heading)}"] * bool(section.heading)
        chunks += [_table(section.table)] if section.table else []
        chunks += (_escaped(paragraph).replace("\n", " ") for paragraph in section.paragraphs)
    return "\n\n".join(chunks) + "\n"
