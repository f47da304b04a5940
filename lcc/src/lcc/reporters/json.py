"""The typed report as JSON."""

from __future__ import annotations

from dataclasses import replace

from lcc.plugin import Explanation, PluginInfo, Report, hookimpl, to_json


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="Every field, with a versioned schema")


@hookimpl
def lcc_render_report(report: Report) -> str:
    if isinstance(report, Explanation):
        report = replace(report.report, decisions=report.shown)
    return to_json(report, indent=2) + "\n"
