"""The typed report as JSON."""

from __future__ import annotations

import re
from dataclasses import replace

from lcc.plugin import Explanation, PluginInfo, Report, hookimpl, to_json


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="Every field, with a versioned schema")


@hookimpl
def lcc_render_report(report: Report) -> str:
    if isinstance(report, Explanation):
        report = replace(report.report, decisions=report.shown)
    # JSON allows these bare, and a terminal would obey them.
    steering = r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069]"
    return re.sub(steering, lambda found: f"\\u{ord(found[0]):04x}", to_json(report, 2)) + "\n"
