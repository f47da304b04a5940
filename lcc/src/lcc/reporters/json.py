"""The typed report as JSON."""

from __future__ import annotations

import re
from dataclasses import replace

from lcc.plugin import Explanation, PluginInfo, Report, hookimpl, to_json

# JSON allows these bare, and a terminal would obey them.
_STEERS_A_TERMINAL = r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069]"


def _escape(found: re.Match[str]) -> str:
    return f"\\u{ord(found[0]):04x}"


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="Every field, with a versioned schema")


@hookimpl
def lcc_render_report(report: Report) -> str:
    if isinstance(report, Explanation):
        report = replace(report.report, decisions=report.shown)
    return re.sub(_STEERS_A_TERMINAL, _escape, to_json(report, indent=2)) + "\n"
