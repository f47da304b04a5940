"""The typed result of `lcc explain`: a pass, and a choice of its decisions."""

from __future__ import annotations

from dataclasses import dataclass

from lcc._core.reports.passes import Decision, PassReport


@dataclass(frozen=True)
class Explanation:
    """A pass, with the decisions that the user asked to see."""

    report: PassReport
    shown: tuple[Decision, ...]
    brief: bool = False
    """The user chose no decisions. A form for the screen then gives `overview_of(report)`."""

    @staticmethod
    def of(report: PassReport) -> Explanation:
        """Return the explanation that shows every removal."""
        removals = [decision for decision in report.decisions if decision.action != "kept"]
        return Explanation(report, tuple(removals))
