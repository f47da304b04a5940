"""The pages of a pass and of its explanation."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from lcc._core.pages.page import Page, Section, Table, plural
from lcc._core.reports.explanation import Explanation
from lcc._core.reports.passes import Decision, PassReport
from lcc._core.stubs import format_size

_REASONS_SHOWN = 6


def saving_line(report: PassReport) -> str:
    """Return the tokens before and after a pass, and the share saved, in one line."""
    line = (
        f"{report.tokens_before:,} → {report.tokens_after:,} tokens, {report.reduction:.0%} saved"
    )
    if report.token_count_method == "exact":
        return line
    return f"about {line}"


def _reasoning_facts(report: PassReport) -> Iterator[str]:
    """Say what the pass costs the model of its own reasoning."""
    if report.thinking_removed:
        took = "Took" if report.applied else "Would take"
        yield (
            f"{took} out {plural(report.thinking_removed, 'thinking block')}, which a changed "
            "history voids; the readable ones go to the stash."
        )
    if report.remarks_kept:
        yield f"The text of {plural(report.remarks_kept, 'remark')} between calls stays."
    if report.reasoning_dropped:
        yield (
            f"The API will drop the {plural(report.reasoning_dropped, 'reasoning item')} after "
            "the first changed result."
        )
    elif any(decision.kind == "reasoning" for decision in report.decisions):
        yield report.thinking_policy


def _what_holds_the_rest(report: PassReport) -> str:
    """List the largest reasons for which tokens stay. A report from lcc 0.1 has none."""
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


def _what_left(report: PassReport, changed: list[Decision]) -> str:
    """Say how many blocks or runs went to the stash, and how many messages stayed."""
    if report.applied:
        kept = "Kept"
        stashed = "Stashed"
        ending = "; `lcc recall ID` returns each."
    else:
        kept = "Would keep"
        stashed = "Would stash"
        ending = "."

    if report.format == "text":
        runs = 0
        for decision in changed:
            for run in decision.runs:
                if run.removed:
                    runs += 1
        # A text that leaves whole lists no runs.
        return f"{stashed} {plural(max(runs, 1), 'passage')} of a plain text{ending}"

    actions = Counter(decision.action for decision in changed)
    amounts = []
    if actions["removed"]:
        amounts.append(f"all of {plural(actions['removed'], 'block')}")
    if actions["trimmed"]:
        amounts.append(f"part of {plural(actions['trimmed'], 'block')}")
    if report.calls_folded:
        results = "its result" if report.calls_folded == 1 else "their results"
        amounts.insert(0, f"{plural(report.calls_folded, 'call')} with {results}")
    elif actions["folded"]:
        amounts.append(f"{plural(actions['folded'], 'block')} behind notes")
    listed = " and ".join(filter(None, [", ".join(amounts[:-1]), amounts[-1]]))
    messages = f"{report.messages_kept:,} of {plural(report.messages, 'message')}"
    return f"{kept} {messages} byte for byte. {stashed} {listed}{ending}"


def _outcome_facts(report: PassReport) -> Iterator[str]:
    """Say what the pass did, and whether that was enough and worth it."""
    changed = []
    for decision in report.decisions:
        if decision.action != "kept" and decision.kind != "thinking":
            changed.append(decision)

    if changed:
        yield _what_left(report, changed)
        yield from _reasoning_facts(report)
    elif report.target_met:
        yield f"Nothing to do: the target ({report.target}) is met already."
    else:
        yield "Nothing to do: there is nothing that can safely be removed."
    if not report.target_met:
        yield f"The target ({report.target}) was not reached. {_what_holds_the_rest(report)}"
    if changed and not report.worth_it:
        yield f"Not worth it: under {report.min_reduction:.0%} (--min-reduction)."
    if report.payback_requests and report.format != "text":
        yield (
            "The pass loses the prompt cache once, and pays back after "
            f"{plural(report.payback_requests, 'request')} (with cache reads at "
            f"{report.cache_read_price:g} and writes at {report.cache_write_price:g} times the "
            "input price)."
        )


def _caveats(report: PassReport) -> Iterator[str]:
    """Say what failed, what was sent, and what the figures leave out."""
    if report.degraded:
        yield f"Degraded: {report.degradation_reason}."
    traffic = report.network
    if traffic and report.dry_run:
        yield f"Would send {plural(len(traffic.withheld), 'request')} to {traffic.destination}."
    elif traffic:
        requests = plural(traffic.requests, "request")
        yield f"Sent {requests} ({format_size(traffic.bytes)}) to {traffic.destination}."
    if report.records_left_out:
        records = plural(report.records_left_out, "record")
        yield f"Passed over {records} of history that the client no longer sends."
    if report.approximate_because:
        yield f"Counts are approximate: {report.approximate_because}."
    if report.uncounted:
        kinds = ", ".join(f"{what} ({count:,})" for what, count in report.uncounted.items())
        yield f"Of unknown size, so the real request may be larger: {kinds}."
    for notice in report.notices:
        yield f"Note: {notice}."


def _output_section(report: PassReport) -> Section | None:
    """Say where the result went and how to go on from it, if there is anything to say."""
    command = ""
    if report.dry_run:
        sentence = "Dry run: nothing was stashed or sent, and no output written."
    elif not report.applied:
        sentence = "Nothing was written; -o OUT writes it anyway."
    elif report.checkpoint:
        sentence = "Appended a checkpoint, so the session keeps its id. Resume with:"
        command = report.resume or report.output
    elif report.resume:
        sentence = "Resume with:"
        command = report.resume
    elif report.output:
        sentence = "Written to:"
        command = report.output
    else:
        return None
    return Section(paragraphs=(sentence,), command=command)


def pass_title(report: PassReport) -> str:
    provider = report.provider
    if report.mode:
        provider += f":{report.mode}"
    return f"{saving_line(report)} ({provider}, check {report.structural_check})"


def pass_page(report: PassReport) -> Page:
    sections = [Section(paragraphs=(*_outcome_facts(report), *_caveats(report)))]
    output = _output_section(report)
    if output:
        sections.append(output)
    return Page(pass_title(report), sections)


def label_of(decision: Decision) -> str:
    """Name the block of a decision, as in "Read output: setup.py" or "user message"."""
    if decision.tool:
        return f"{decision.tool} {decision.kind}: {decision.target}".rstrip(": ")
    if decision.kind == "message":
        return f"{decision.role} message"
    return f"{decision.kind}: {decision.target}" if decision.target else decision.kind


def _reasons(decision: Decision) -> str:
    """Return the reason for each run that is worth listing, or else the one for the block."""
    lines = []
    for run in decision.runs:
        if run.removed:
            lines.append(f"lines {run.first}-{run.last} left: {run.reason}")
        elif decision.kind == "text":
            lines.append(f"lines {run.first}-{run.last} stay: {run.reason}")
    if lines:
        return "\n".join(lines)
    if decision.protected:
        return f"protected: {decision.reason}"
    return decision.reason


def _decision_row(decision: Decision) -> tuple[str, ...]:
    tokens = f"{decision.tokens_before:,}"
    if decision.action != "kept":
        tokens += f" → {decision.tokens_after:,}"
    size = f"{format_size(decision.bytes)}, {tokens} tokens"
    return decision.action, decision.id, size, label_of(decision), _reasons(decision)


def _protections_table(report: PassReport) -> Table:
    blocks: Counter[str] = Counter()
    tokens: Counter[str] = Counter()
    for decision in report.decisions:
        if decision.protected:
            blocks[decision.reason] += 1
            tokens[decision.reason] += decision.tokens_after
    table = Table(("Protection", "Blocks", "Tokens"), [])
    for reason, count in tokens.most_common():
        table.rows.append((reason, f"{blocks[reason]:,}", f"{count:,}"))
    return table


def explanation_page(explanation: Explanation) -> Page:
    report = explanation.report
    page = pass_page(report)
    facts: list[str] = []
    for section in page.sections:
        if not section.command:
            facts.extend(section.paragraphs)
    facts.append(report.semantic_guarantee)
    sections = [Section(paragraphs=tuple(facts))]

    protections = _protections_table(report)
    if protections.rows:
        sections.append(Section("What was protected", table=protections))

    rows = [_decision_row(decision) for decision in explanation.shown]
    decisions = Table(("Action", "Id", "Size", "Block", "Why"), rows, prose=True)
    sections.append(
        Section(f"Decisions ({len(rows):,} of {len(report.decisions):,})", table=decisions)
    )
    return Page(page.title, sections)
