"""Choose which decisions of a pass `lcc explain` shows."""

from __future__ import annotations

from lcc._core.errors import InputError
from lcc._core.reports.explanation import Explanation
from lcc._core.reports.passes import Decision, PassReport

FILTERS = ("left", "removed", "trimmed", "folded", "kept", "protected", "all")


def explain(report: PassReport, only: str = "", limit: int = 0, blob_id: str = "") -> Explanation:
    """Choose the decisions to show: by default every removal, and with an id, its blocks."""
    if only and only not in FILTERS:
        raise InputError(f"`only` is one of: {', '.join(FILTERS)}")
    brief = not (only or limit or blob_id)
    if not only:
        only = "all" if blob_id else "left"
    shown = []
    for decision in report.decisions:
        ids = tuple(filter(None, (decision.id, decision.note)))
        if blob_id and not blob_id.startswith(ids):
            continue
        if _passes_filter(decision, only):
            shown.append(decision)
    if blob_id and not shown:
        raise InputError(f"this pass has no such block with the id {blob_id}")
    if limit:
        shown = shown[:limit]
    return Explanation(report, tuple(shown), brief)


def _passes_filter(decision: Decision, only: str) -> bool:
    if only == "protected":
        return decision.protected
    if only == "left":
        return decision.action != "kept"
    return only in ("all", decision.action)
