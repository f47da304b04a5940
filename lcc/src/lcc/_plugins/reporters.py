"""Lay out a report with a reporter plugin."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lcc._core.errors import InputError

if TYPE_CHECKING:
    from lcc._core.pages import Report
    from lcc._plugins.host import Host


def render(host: Host, report: Report, name: str) -> str:
    reporter = host.plugins.load("reporter", name)
    host.consent.check_chosen(name, reporter.info)
    text = reporter.call("lcc_render_report", report=report, settings=host.settings_of(reporter))
    if text is None:
        raise InputError(f"the reporter '{name}' has no form for this kind of report")
    if not isinstance(text, str):
        raise reporter.fault("returned no text")
    return text
