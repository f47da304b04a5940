"""The page of a measurement."""

from __future__ import annotations

from lcc._core.pages.page import Page, Section, Table, plural
from lcc._core.pages.verdict import verdict_lines, verdict_sections
from lcc._core.reports.measurement import InputMap, Measurement, ModeResult

_PAYBACK_NOTE = (
    "Each mode stops at the target, and Most is about what it could save without one. Payback is "
    "the number of requests after which a pass has paid for the prompt cache that it loses. "
    "`lcc eval` compares what the modes keep."
)


def measurement_page(measurement: Measurement) -> Page:
    opening = [*verdict_lines(measurement), *_skipped(measurement)]
    sections = [Section(paragraphs=tuple(opening))]
    if measurement.verdict:
        sections += verdict_sections(measurement.verdict)
    notes = (*_facts(measurement), _PAYBACK_NOTE)
    sections.append(Section("Tokens saved by one pass now", notes, _savings_table(measurement)))
    input_map = measurement.input_map
    if input_map and input_map.responses:
        sections.append(_recorded_input_section(input_map))
        sections.append(_estimated_input_section(input_map))
    elif input_map:
        sections.append(Section("Billed input", ("These logs record no usage.",)))
    formats = ", ".join(f"{count:,} {name}" for name, count in measurement.formats.items())
    return Page(f"{plural(measurement.sessions, 'session')} measured ({formats})", sections)


def _skipped(measurement: Measurement) -> list[str]:
    if not (measurement.files_skipped or measurement.files_broken):
        return []
    others = plural(measurement.files_skipped, "other file")
    broken = plural(measurement.files_broken, "broken or empty session")
    return [f"Skipped {others} and {broken}."]


def _facts(measurement: Measurement) -> tuple[str, ...]:
    messages = plural(measurement.messages, "message")
    calls = plural(measurement.tool_calls, "tool call")
    tokens = f"{measurement.tokens_before:,} live tokens ({measurement.token_count_method})"
    facts = [f"{messages}, {calls}, {tokens}. Target: {measurement.target}."]
    if measurement.records_left_out:
        records = plural(measurement.records_left_out, "record")
        sessions = plural(measurement.sessions_with_history_left_out, "session")
        facts.append(f"Earlier history is left out: {records} in {sessions}.")
    for mode in measurement.modes:
        if mode.failures:
            facts.append(f"{mode.mode} failed on {plural(mode.failures, 'session')}.")
    return tuple(facts)


def _savings_table(measurement: Measurement) -> Table:
    header: tuple[str, ...]
    if measurement.sessions == 1:
        header = ("Mode", "Tokens after", "Saved", "Most", "Messages kept", "Payback", "ms")
        make_row = _row_for_one_session
    else:
        worth_it = f"Over {measurement.min_reduction:.0%}"
        header = ("Mode", "Q1", "Median", "Q3", "P90", "Most", worth_it, "Msgs lost", "Payback")
        make_row = _row_for_many_sessions
    table = Table(header, [])
    for mode in measurement.modes:
        if mode.sessions:
            table.rows.append(make_row(mode))
        else:
            dashes = ["-"] * (len(header) - 2)
            table.rows.append((mode.mode, "failed", *dashes))
    return table


def _name(mode: ModeResult) -> str:
    return f"{mode.mode} (default)" if mode.is_default else mode.mode


def _most(mode: ModeResult, form: str) -> str:
    return "-" if mode.most_median is None else format(mode.most_median, form)


def _row_for_one_session(mode: ModeResult) -> tuple[str, ...]:
    return (
        _name(mode),
        f"{mode.tokens_after:,}",
        f"{mode.reduction_median:.1%}",
        _most(mode, ".1%"),
        f"{mode.messages_kept}/{mode.messages_kept + mode.messages_lost}",
        str(mode.payback_requests_median or "-"),
        f"{mode.milliseconds:,}",
    )


def _row_for_many_sessions(mode: ModeResult) -> tuple[str, ...]:
    return (
        _name(mode),
        f"{mode.reduction_q1:.0%}",
        f"{mode.reduction_median:.0%}",
        f"{mode.reduction_q3:.0%}",
        f"{mode.reduction_p90:.0%}",
        _most(mode, ".0%"),
        f"{mode.share_worth_it:.0%}",
        str(mode.messages_lost),
        str(mode.payback_requests_median or "-"),
    )


def _recorded_input_section(input_map: InputMap) -> Section:
    total = sum(input_map.recorded.values())
    table = Table(("Kind", "Tokens", "Share", "Of the price"), [])
    for kind, tokens in input_map.recorded.items():
        share = f"{tokens / total:.1%}"
        price_share = f"{input_map.price_shares[kind]:.1%}"
        table.rows.append((kind.replace("_", " "), f"{tokens:,}", share, price_share))
    responses = plural(input_map.responses, "response")
    note = f"From the usage of {responses}, earlier history included."
    return Section("Billed input (recorded)", (note,), table)


def _estimated_input_section(input_map: InputMap) -> Section:
    table = Table(("Content", "Share"), [])
    for content, share in input_map.estimated.items():
        table.rows.append((content.replace("_", " "), f"{share:.1%}"))
    note = "Each block is charged for every request that carried it."
    return Section("What it was spent on (estimated)", (note,), table)
