"""The verdict of a measurement in words: whole sessions with lcc, beside what really happened."""

from __future__ import annotations

from lcc._core.pages.page import Section, Table, plural
from lcc._core.reports.measurement import Comparison, Measurement, Outcome

_SECONDS_SHOWN_UP_TO = 90
_MINUTES_SHOWN_UP_TO = 180
_CENTS_SHOWN_UP_TO = 1000

_BASIS = "What this rests on"
_NEEDS_NOTE = (
    "A value (an identifier, file name or number) or a line is needed if the agent wrote it, or "
    "fetched it again and wrote it, over ten calls after it last appeared. It is kept if the "
    "context still held it."
)
_LEFT_OUT = (
    "Left out: the agent's actions are replayed as they were, so it neither recalls what a pass "
    "moved nor skips what it fetched again after a summary. Also the quality of its answers, the "
    "reasoning that a pass or a summary costs, and the second or two that a pass takes."
)


def verdict_lines(measurement: Measurement) -> list[str]:
    """Return the plain lines with which a measurement opens."""
    verdict = measurement.verdict
    lines = []
    if verdict:
        lines.append(_conclusion(verdict))
        lines.append(_bill_line(verdict))
        lines += _kept_lines(verdict)
        if verdict.recorded.passes:
            lines.append(f"What happened includes {_passes(verdict.recorded.passes)} of lcc's.")
    if measurement.sessions_compacted_by_hand:
        sessions = plural(measurement.sessions_compacted_by_hand, "session")
        lines.append(
            f"The client of {sessions} lets lcc work only between runs. For each pass there, you "
            "would have had to leave it and run `lcc compact --deep`."
        )
    if measurement.sessions_without_usage:
        sessions = plural(measurement.sessions_without_usage, "session")
        lines.append(f"No verdict on {sessions} with no recorded usage to compare with.")
    if measurement.replays_failed:
        sessions = plural(measurement.replays_failed, "session")
        lines.append(f"No verdict on {sessions} that the reader or the default provider failed on.")
    return lines


def verdict_sections(verdict: Comparison) -> list[Section]:
    """Return the figures behind those lines, and what they rest on."""
    outcomes = (verdict.recorded, verdict.replayed, *verdict.other_settings)
    basis = (_recorded_line(verdict), _modelled_line(verdict))
    if not any(outcome.summaries or outcome.passes for outcome in outcomes):
        return [Section(_BASIS, basis)]
    return [
        Section("Whole sessions", _table_notes(verdict), _table(verdict)),
        Section(_BASIS, (*basis, _LEFT_OUT)),
    ]


def _summaries(count: int) -> str:
    return "1 summary" if count == 1 else f"{count:,} summaries"


def _passes(count: int) -> str:
    return "1 pass" if count == 1 else f"{count:,} passes"


def _duration(seconds: int) -> str:
    if seconds <= _SECONDS_SHOWN_UP_TO:
        return plural(seconds, "second")
    if seconds <= 60 * _MINUTES_SHOWN_UP_TO:
        return plural(round(seconds / 60), "minute")
    return f"{seconds / 3600:,.1f} hours"


def _money(dollars: float | None) -> str:
    if dollars is None:
        return "-"
    return f"${dollars:,.2f}" if dollars < _CENTS_SHOWN_UP_TO else f"${dollars:,.0f}"


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _conclusion(verdict: Comparison) -> str:
    recorded, replayed = verdict.recorded, verdict.replayed
    spared = recorded.summaries - replayed.summaries
    if spared > 0:
        summaries = _summaries(spared)
        if replayed.summaries:
            summaries = f"{spared:,} of {_summaries(recorded.summaries)}"
        waiting = _duration(max(recorded.waiting_seconds - replayed.waiting_seconds, 0))
        line = f"lcc would have spared you {summaries} and {waiting} of waiting"
        line += f", with {_passes(replayed.passes)}." if replayed.passes else "."
    elif verdict.would_help:
        line = f"lcc would have spared you no summary, but {_passes(replayed.passes)} would have "
        line += "cut the bill."
    elif not (replayed.passes or replayed.summaries):
        line = "lcc would not have helped: no context grew large enough for a summary or a pass."
    elif spared < 0:
        line = f"lcc would not have helped: the replay needs {_summaries(replayed.summaries)}."
    elif recorded.summaries:
        line = "lcc would not have helped: it spares no summary, and does not cut the bill."
    else:
        line = "lcc would not have helped: there was no summary to spare, and the work ended "
        line += "before the last pass had paid for itself."
    if verdict.sessions > 1 and verdict.sessions_with_a_pass:
        line += f" It would have made a pass in {verdict.sessions_with_a_pass:,} of "
        line += f"{verdict.sessions:,} sessions, and spared a summary or cut the bill in "
        line += f"{verdict.sessions_helped:,}."
    return line


def _bill_line(verdict: Comparison) -> str:
    recorded, replayed = verdict.recorded, verdict.replayed
    if replayed.bill_ratio == 1:
        line = "The bill would have been the same"
        money = _money(recorded.dollars)
    else:
        line = f"The bill would have been {replayed.bill_ratio:.2f} times the real one"
        money = f"{_money(replayed.dollars)} against {_money(recorded.dollars)}"
    if not verdict.sessions_priced:
        return f"{line}. lcc knows no price for the model."
    line += f": {money} at list prices"
    if verdict.sessions_priced < verdict.sessions:
        line += f", for the {plural(verdict.sessions_priced, 'session')} with a known price"
    return f"{line}."


def _kept_lines(verdict: Comparison) -> list[str]:
    recorded, replayed = verdict.recorded, verdict.replayed
    with_lcc = []
    real = []
    for name, modelled, happened in (
        ("values", replayed.values_kept, recorded.values_kept),
        ("lines", replayed.lines_kept, recorded.lines_kept),
    ):
        if modelled is not None and happened is not None:
            with_lcc.append(f"{modelled:.1%} of the {name}")
            real.append(f"{happened:.1%}")
    if not with_lcc:
        return []
    return [
        f"The context would have kept {' and '.join(with_lcc)} that the agent went on to need, "
        f"against {' and '.join(real)} as it happened. What a pass moves out can be recalled."
    ]


def _table(verdict: Comparison) -> Table:
    header = ("Course", "Summaries", "Minutes", "Passes", "Bill", "Cost", "Values", "Lines")
    own = verdict.replayed.keep_share or 0
    table = Table(header, [_row("as it happened", verdict.recorded)])
    table.rows.append(_row(f"with lcc, {own:g}", verdict.replayed))
    for outcome in verdict.other_settings:
        share = outcome.keep_share or 0
        name = "cheaper" if share < own else "richer"
        table.rows.append(_row(f"{name}, {share:g}", outcome))
    return table


def _row(name: str, outcome: Outcome) -> tuple[str, ...]:
    return (
        name,
        f"{outcome.summaries:,}",
        f"{outcome.waiting_seconds / 60:,.1f}",
        f"{outcome.passes:,}",
        f"{outcome.bill_ratio:.2f}",
        _money(outcome.dollars),
        _percent(outcome.values_kept),
        _percent(outcome.lines_kept),
    )


def _table_notes(verdict: Comparison) -> tuple[str, ...]:
    setting = "The number in a course's name is its keep_share, the setting for what a pass leaves."
    if not (verdict.values_needed or verdict.lines_needed):
        return (setting,)
    values = plural(verdict.values_needed, "value")
    lines = plural(verdict.lines_needed, "line")
    return (setting, f"The agent needed {values} and {lines}. {_NEEDS_NOTE}")


def _recorded_line(verdict: Comparison) -> str:
    requests = plural(verdict.requests, "request")
    line = f"Recorded: the tokens, model, time and use of the prompt cache of {requests}"
    if verdict.recorded.summaries:
        line += f", and {_summaries(verdict.recorded.summaries)}"
    return f"{line}."


def _modelled_line(verdict: Comparison) -> str:
    modelled = ["every figure with lcc, as if it could make a pass before any request"]
    if verdict.recorded.summaries:
        modelled.append("the cost of writing a summary, which logs do not record")
    if verdict.untimed_summaries:
        modelled.append(f"the wait for {_summaries(verdict.untimed_summaries)} with no time logged")
    if verdict.unreadable_summaries:
        unreadable = _summaries(verdict.unreadable_summaries)
        modelled.append(f"what was kept by {unreadable} with no text logged")
    if verdict.sessions_with_window_assumed and verdict.sessions == 1:
        modelled.append(f"a window of {verdict.timeline.window:,} tokens (--window sets it)")
    elif verdict.sessions_with_window_assumed:
        sessions = plural(verdict.sessions_with_window_assumed, "session")
        modelled.append(f"the window of {sessions} (--window sets it)")
    return (
        f"Modelled: {'; '.join(modelled)}. With no pass, the model is "
        f"{abs(verdict.model_error):.1%} off the recorded bill."
    )
