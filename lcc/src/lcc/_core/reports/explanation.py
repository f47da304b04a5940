"""The typed result of `lcc explain`: a pass, and a choice of its decisions."""

from __future__ import annotations

from dataclasses import dataclass

from lcc._core.errors import InputError
from lcc._core.reports.passes import Decision, PassReport

FILTERS = ("removed", "trimmed", "kept", "protected", "all")


@dataclass(frozen=True)
class Explanation:
    """A pass, with the decisions that the user asked to see."""

    report: PassReport
    shown: tuple[Decision, ...]

    @staticmethod
    def of(report: PassReport) -> Explanation:
        """Return the explanation that shows every removal."""
        return explain(report)


def explain(report: PassReport, only: str = "", limit: int = 0, blob_id: str = "") -> Explanation:
    """Choose the decisions to show: by default every removal, and with an id, its blocks."""
    if only and only not in FILTERS:
        raise InputError(f"`only` is one of: {', '.join(FILTERS)}")
    if blob_id and not only:
        only = "all"
    shown = []
    for decision in report.decisions:
        if blob_id and not (decision.id and blob_id.startswith(decision.id)):
            continue
        if _passes_filter(decision, only):
            shown.append(decision)
    if blob_id and not shown:
        raise InputError(f"this pass has no such block with the id {blob_id}")
    if limit:
        shown = shown[:limit]
    return Explanation(report, tuple(shown))


def _passes_filter(decision: Decision, only: str) -> bool:
    if not only:
        return decision.action != "kept"
    if only == "protected":
        return decision.protected
    return only in ("all", decision.action)
