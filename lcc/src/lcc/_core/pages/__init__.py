"""The kinds of report, and the page of each."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

from lcc._core.pages.passes import explanation_page, pass_page
from lcc._core.reports.explanation import Explanation
from lcc._core.reports.passes import PassReport

if TYPE_CHECKING:
    from lcc._core.pages.page import Page
    from lcc._core.reports.evaluation import Evaluation
    from lcc._core.reports.measurement import Measurement
    from lcc._core.reports.trial import Trial

Report: TypeAlias = "PassReport | Explanation | Measurement | Evaluation | Trial"


def page_of(report: Report) -> Page:
    """Put a report of any kind into words and tables."""
    if isinstance(report, PassReport):
        return pass_page(report)
    if isinstance(report, Explanation):
        return explanation_page(report)
    # These are imported late, so that a pass does not pay for them.
    from lcc._core.pages.measurement import measurement_page
    from lcc._core.reports.measurement import Measurement

    if isinstance(report, Measurement):
        return measurement_page(report)
    from lcc._core.pages.evaluation import evaluation_page
    from lcc._core.pages.trial import trial_page
    from lcc._core.reports.trial import Trial

    if isinstance(report, Trial):
        return trial_page(report)
    return evaluation_page(report)
