"""The kinds of report, and the page of each."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

from lcc._consent import authorize
from lcc._errors import InputError
from lcc._pass.report import PassReport
from lcc._view.passes import Explanation, explanation_page, pass_page

if TYPE_CHECKING:
    from lcc._eval.report import Evaluation
    from lcc._host import Host
    from lcc._measure.report import Measurement
    from lcc._view.page import Page

Report: TypeAlias = "PassReport | Explanation | Measurement | Evaluation"


def page_of(report: Report) -> Page:
    if isinstance(report, PassReport):
        return pass_page(report)
    if isinstance(report, Explanation):
        return explanation_page(report)
    from lcc._measure.report import Measurement
    from lcc._view.evaluation import evaluation_page
    from lcc._view.measurement import measurement_page

    return measurement_page(report) if isinstance(report, Measurement) else evaluation_page(report)


def render(host: Host, report: Report, name: str) -> str:
    reporter = host.plugins.load("reporter", name)
    authorize(name, reporter.info, host.settings, named=True)
    text = reporter.call("lcc_render_report", report=report, settings=reporter.settings)
    if text is None:
        raise InputError(f"the reporter '{name}' has no form for this kind of report")
    if not isinstance(text, str):
        raise reporter.fault("returned no text")
    return text
