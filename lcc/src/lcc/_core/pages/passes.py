"""The pages of a pass and of its explanation."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from lcc._core.errors import InputError
from lcc._core.pages.page import Page, Section, Table, plural
from lcc._core.reports.passes import Decision, PassReport
from lcc._core.stubs import format_size


@dataclass(frozen=True)
class Explanation:
    """A pass, with the decisions that the user asked to see."""

    report: PassReport
    shown: tuple[Decision, ...]

    @staticmethod
    def of(report: PassReport) -> Explanation:
        """With every removal."""
        return explain(report)


FILTERS = ("removed", "trimmed", "kept", "protected", "all")
_REASONS_SHOWN = 6


def explain(report: PassReport, only: str = "", limit: int = 0, blob_id: str = "") -> Explanation:
    """By default every removal; with an id, the blocks that have it."""
    if only and only not in FILTERS:
        raise InputError(f"`only` is one of: {', '.join(FILTERS)}")

    def wanted(decision: Decision) -> bool:
        if blob_id and not (decision.id and blob_id.startswith(decision.id)):
            return False
        if not only:
            return bool(blob_id) or decision.action != "kept"
        return only in ("all", decision.action) or (only == "protected" and decision.protected)

    shown = tuple(filter(wanted, report.decisions))
    if blob_id and not shown:
        raise InputError(f"this pass has no such block with the id {blob_id}")
    return Explanation(report, shown[: limit or None])


def saving_line(report: PassReport) -> str:
    about = "about " * (report.token_count_method != "exact")
    return (
        f"{about}{report.tokens_before:,} → {report.tokens_after:,} tokens, "
        f"{report.reduction:.0%} saved"
    )


def _reasoning_facts(report: PassReport) -> Iterator[str]:
    """What the pass costs the model of its own reasoning."""
    if report.thinking_removed:
        took = "Took" if report.applied else "Would take"
        yield (
            f"{took} out {plural(report.thinking_removed, 'thinking block')}, which a changed "
            "history voids; the readable ones go to the stash."
        )
    if report.notes_kept:
        yield f"The text of {plural(report.notes_kept, 'note')} between calls stays."
    if report.reasoning_dropped:
        yield (
            f"The API will drop the {plural(report.reasoning_dropped, 'reasoning item')} after "
            "the first changed result."
        )
    elif any(decision.kind == "reasoning" for decision in report.decisions):
        yield report.thinking_policy


def _what_holds_the_rest(report: PassReport) -> str:
    """The largest reasons for which tokens stay. A report from lcc 0.1 has none."""
    if not report.remaining:
        return "The rest is protected or needed."
    reasons = list(report.remaining.items())
    lines = ["What holds the rest, in tokens:"]
    for reason, tokens in reasons[:_REASONS_SHOWN]:
        lines.append(f"{tokens:>9,}  {reason}")
    others = sum(tokens for _, tokens in reasons[_REASONS_SHOWN:])
    if others:
        lines.append(f"{others:>9,}  other reasons")
    return "\n".join(lines)


def _pass_facts(report: PassReport) -> Iterator[str]:
    changed = [d for d in report.decisions if d.action != "kept" and d.kind != "thinking"]
    actions = Counter(decision.action for decision in changed)
    kept, stashed = ("Kept", "Stashed") if report.applied else ("Would keep", "Would stash")
    recall = "; `lcc recall ID` returns each." if report.applied else "."
    if not changed and report.target_met:
        yield f"Nothing to do: the target ({report.target}) is met already."
    elif not changed:
        yield "Nothing to do: there is nothing that can safely be removed."
    elif report.format == "text":
        gaps = sum(run.removed for decision in changed for run in decision.runs) or 1
        yield f"{stashed} {plural(gaps, 'passage')} of a plain text{recall}"
    else:
        amounts = (("all", actions["removed"]), ("part", actions["trimmed"]))
        what = " and ".join(f"{share} of {plural(n, 'block')}" for share, n in amounts if n)
        messages = f"{report.messages_kept:,} of {plural(report.messages, 'message')}"
        yield f"{kept} {messages} byte for byte. {stashed} {what}{recall}"
    if changed:
        yield from _reasoning_facts(report)
    if not report.target_met:
        yield f"The target ({report.target}) was not reached. {_what_holds_the_rest(report)}"
    if changed and not report.worth_it:
        yield f"Not worth it: under {report.min_reduction:.0%} (--min-reduction)."
    if report.payback_requests:
        yield (
            f"The lost prompt cache pays back after {plural(report.payback_requests, 'request')}, "
            f"if a read costs {report.cache_read_price:g} and a write {report.cache_write_price:g}."
        )
    if report.degraded:
        yield f"Degraded: {report.degradation_reason}."
    if sent := report.network:
        count = f"{plural(sent.requests, 'request')} ({format_size(sent.bytes)})"
        withheld = f"Would send {plural(len(sent.withheld), 'request')}"
        yield f"{withheld if report.dry_run else f'Sent {count}'} to {sent.destination}."
    if report.records_left_out:
        yield f"Left out {plural(report.records_left_out, 'record')} of history that is not live."
    if report.approximate_because:
        yield f"Counts are approximate: {report.approximate_because}."
    if report.uncounted:
        kinds = ", ".join(f"{what} ({count:,})" for what, count in report.uncounted.items())
        yield f"Of unknown size, so the real request may be larger: {kinds}."
    yield from (f"Note: {notice}." for notice in report.notices)


def pass_page(report: PassReport) -> Page:
    provider = f"{report.provider}:{report.mode}".rstrip(":")
    sections = [Section(paragraphs=tuple(_pass_facts(report)))]
    if report.dry_run:
        sections.append(
            Section(paragraphs=("Dry run: nothing was stashed or sent, and no output written.",))
        )
    elif not report.applied:
        sections.append(Section(paragraphs=("Nothing was written; -o OUT writes it anyway.",)))
    elif report.checkpoint:
        said = "Appended a checkpoint, so the session keeps its id. Resume with:"
        sections.append(Section(paragraphs=(said,), command=report.resume or report.output))
    elif report.resume:
        sections.append(Section(paragraphs=("Resume with:",), command=report.resume))
    elif report.output:
        sections.append(Section(paragraphs=("Written to:",), command=report.output))
    return Page(f"{saving_line(report)} ({provider}, check {report.structural_check})", sections)


def label_of(decision: Decision) -> str:
    if not decision.tool:
        return f"{decision.role} {decision.kind}" if decision.kind == "message" else decision.kind
    return f"{decision.tool} {decision.kind}: {decision.target}".rstrip(": ")


def _decision_row(decision: Decision) -> tuple[str, ...]:
    size = f"{format_size(decision.bytes)}, {decision.tokens_before:,}"
    size += f" → {decision.tokens_after:,}" * (decision.action != "kept") + " tokens"
    runs = [
        f"lines {run.first}-{run.last} {'left' if run.removed else 'stay'}: {run.reason}"
        for run in decision.runs
        if run.removed or decision.kind == "text"
    ]
    why = "\n".join(runs) or "protected: " * decision.protected + decision.reason
    return decision.action, decision.id, size, label_of(decision), why


def explanation_page(explanation: Explanation) -> Page:
    report = explanation.report
    title, sections = pass_page(report)
    facts = [fact for section in sections if not section.command for fact in section.paragraphs]
    protections = Counter(d.reason for d in report.decisions if d.protected)
    held = Table(
        ("Protection", "Blocks"), [(why, f"{n:,}") for why, n in protections.most_common()]
    )
    rows = list(map(_decision_row, explanation.shown))
    return Page(
        title,
        [
            Section(paragraphs=(*facts, report.semantic_guarantee)),
            *[Section("What was protected", table=held)] * bool(protections),
            Section(
                f"Decisions ({len(rows):,} of {len(report.decisions):,})",
                table=Table(("Action", "Id", "Size", "Block", "Why"), rows, prose=True),
            ),
        ],
    )
