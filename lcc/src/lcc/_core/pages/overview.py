"""A pass on one screen: the tokens that left and those that stayed, and why."""

from __future__ import annotations

from collections import Counter
from enum import Enum

from lcc._core.pages.page import plural
from lcc._core.pages.passes import label_of, pass_title
from lcc._core.reports.passes import Decision, PassReport
from lcc._core.text import one_line, printable

_MOST_LINES = 24
_MOST_WARNINGS = 3
_MOST_REASONS = 5
_MOST_REMOVALS = 5
_FIGURE_WIDTH = 9
_HOW_TO_ASK = "For more: `lcc explain ID`, or `lcc explain --only left` (or kept)."
_WHY_BY_VERDICT = {"rule": "by fixed rules", "judgement": "judged as least needed"}


class _Group(Enum):
    """The ways in which blocks leave. Each value takes a count with its noun."""

    CALLS = "{}, folded"
    OTHER_FOLDED = "{} outside calls, folded"
    TRIMMED = "part of {}"
    REMOVED = "all of {}"
    THINKING = "{} of thinking"


def overview_of(report: PassReport, *, width: int = 80, more: str = _HOW_TO_ASK) -> str:
    """Return what left and what stayed in a pass, as at most 24 lines of plain text.

    `more` is the last line, which says how to ask for the rest. The text is safe to print.
    """
    changed = [decision for decision in report.decisions if decision.action != "kept"]
    lines = [one_line(printable(pass_title(report)), width)]
    for warning in _warnings(report)[:_MOST_WARNINGS]:
        lines.append(one_line(printable(warning), width))
    lines += ["", *_what_left(report, changed, width)]
    lines += ["", *_what_stayed(report, width)]
    ending = ["", one_line(more, width)]
    room = _MOST_LINES - len(lines) - len(ending)
    lines += _largest_removals(changed, room, width)
    return "\n".join(lines + ending)


def _warnings(report: PassReport) -> list[str]:
    """Return what did not go as the user would expect, the most important first."""
    warnings = []
    if not report.applied:
        warnings.append("This pass was not applied: it shows what would have happened.")
    if report.degraded:
        warnings.append(f"Degraded: {report.degradation_reason}.")
    if not report.target_met:
        warnings.append(f"The target ({report.target}) was not reached.")
    for notice in report.notices:
        warnings.append(f"Note: {notice}.")
    return warnings


def _row(tokens: int, text: str, width: int) -> str:
    start = f"{tokens:>{_FIGURE_WIDTH},}  "
    return start + one_line(printable(text), width - len(start))


def _tokens_out(decision: Decision) -> int:
    """Return the tokens that left a block. A stub or note in place of all of it is not deducted."""
    if decision.action == "trimmed":
        return decision.tokens_before - decision.tokens_after
    return decision.tokens_before


def _group_of(decision: Decision) -> _Group:
    if decision.kind in ("thinking", "reasoning"):
        return _Group.THINKING
    if decision.action == "trimmed":
        return _Group.TRIMMED
    if decision.action == "removed":
        return _Group.REMOVED
    return _Group.CALLS if decision.tool else _Group.OTHER_FOLDED


def _describe_group(report: PassReport, group: _Group, decisions: list[Decision]) -> str:
    """Say what a group holds and why it left: by its blocks' own reason, if they all have one."""
    if group is _Group.CALLS:
        amount = plural(report.calls_folded, "call")
    else:
        amount = plural(len(decisions), "block")
    reasons = {decision.reason for decision in decisions}
    if len(reasons) == 1:
        why = reasons.pop()
    elif group is _Group.CALLS:
        why = "old, and least needed"
    elif group is _Group.OTHER_FOLDED:
        why = "old, or repeated later"
    else:
        why = _WHY_BY_VERDICT.get(report.verdict, "ranked as least needed")
    return f"{group.value.format(amount)}: {why}"


def _what_left(report: PassReport, changed: list[Decision], width: int) -> list[str]:
    if not changed:
        return ["Nothing was removed."]
    members: dict[_Group, list[Decision]] = {}
    tokens: Counter[_Group] = Counter()
    in_their_place = 0
    for decision in changed:
        group = _group_of(decision)
        members.setdefault(group, []).append(decision)
        tokens[group] += _tokens_out(decision)
        if decision.action != "trimmed":
            in_their_place += decision.tokens_after

    heading = f"What left: {plural(tokens.total(), 'token')}"
    if in_their_place:
        heading += f", for {in_their_place:,} in stubs and notes"
    lines = [one_line(heading, width)]
    for group, count in tokens.most_common():
        if count:
            lines.append(_row(count, _describe_group(report, group, members[group]), width))
    return lines


def _what_stayed(report: PassReport, width: int) -> list[str]:
    tokens: Counter[str] = Counter()
    for decision in report.decisions:
        if decision.action == "kept":
            tokens[decision.reason] += decision.tokens_after
        elif decision.action == "trimmed":
            tokens["the more needed lines of what left in part"] += decision.tokens_after

    heading = f"What stayed: {plural(tokens.total(), 'token')}"
    if report.messages:
        heading += f", with {report.messages_kept:,} of {plural(report.messages, 'message')}"
    reasons = (+tokens).most_common()  # the plus leaves out those with no tokens
    if len(reasons) > _MOST_REASONS:
        others = reasons[_MOST_REASONS - 1 :]
        other_tokens = sum(count for _, count in others)
        reasons[_MOST_REASONS - 1 :] = [(f"{len(others)} other reasons", other_tokens)]
    lines = [one_line(heading, width)]
    for reason, count in reasons:
        lines.append(_row(count, reason, width))
    return lines


def _largest_removals(changed: list[Decision], room: int, width: int) -> list[str]:
    """Return as many of the largest removals as fit in `room` lines, each with its id."""
    stashed = [decision for decision in changed if decision.id]
    if not stashed:
        return []
    stashed.sort(key=_tokens_out, reverse=True)
    lines = ["", "The largest that left"]
    for decision in stashed[:_MOST_REMOVALS]:
        start = _row(_tokens_out(decision), decision.id, width) + "  "
        lines.append(start + _short_label(decision, width - len(start)))
    return lines[:room]


def _short_label(decision: Decision, width: int) -> str:
    """Name a block in `width` characters. The middle goes, since a path ends in its file's name."""
    label = " ".join(printable(label_of(decision)).split())
    if len(label) <= width:
        return label
    head = width // 2
    tail = width - head - 1
    return f"{label[:head]}…{label[len(label) - tail :]}"
