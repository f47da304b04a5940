"""One picture: the map of a pass, the chart of a measurement or the curves of an evaluation."""

from __future__ import annotations

from lcc.plugin import (
    Evaluation,
    Explanation,
    Measurement,
    PassReport,
    PluginInfo,
    Report,
    hookimpl,
)
from lcc.reporters._templates import render


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="The map of a pass, or the chart of another report")


@hookimpl
def lcc_render_report(report: Report) -> str | None:
    if isinstance(report, Measurement):
        return render("chart.svg", measurement=report)
    if isinstance(report, Evaluation):
        return render("picture.svg", evaluation=report, report=None)
    if isinstance(report, Explanation):
        report = report.report
    if isinstance(report, PassReport):
        return render("picture.svg", evaluation=None, report=report)
    return None
