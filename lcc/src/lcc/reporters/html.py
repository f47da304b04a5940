"""One self-contained page, with no script and no outside request."""

from __future__ import annotations

from lcc.plugin import (
    Evaluation,
    Explanation,
    Measurement,
    PassReport,
    PluginInfo,
    Report,
    hookimpl,
    page_of,
)
from lcc.reporters._templates import render


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="One self-contained page with a map or charts")


@hookimpl
def lcc_render_report(report: Report) -> str:
    if isinstance(report, PassReport):
        report = Explanation.of(report)
    return render(
        "page.html",
        page=page_of(report),
        explained=report if isinstance(report, Explanation) else None,
        measurement=report if isinstance(report, Measurement) else None,
        evaluation=report if isinstance(report, Evaluation) else None,
    )
