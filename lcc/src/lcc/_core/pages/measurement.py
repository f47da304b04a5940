"""The page of a measurement."""

from __future__ import annotations

from collections.abc import Iterator

from lcc._core.pages.page import Page, Section, Table, plural
from lcc._core.reports.measurement import InputMap, Measurement, ModeResult


def _mode_row(mode: ModeResult, single: bool) -> tuple[str, ...]:
    if not mode.sessions:
        return (mode.mode, "failed", *["-"] * (4 if single else 6))
    payback = str(mode.payback_requests_median or "-")
    if single:
        kept = f"{mode.messages_kept}/{mode.messages_kept + mode.messages_lost}"
        figures = (f"{mode.tokens_after:,}", f"{mode.reduction_median:.1%}", kept)
        return (mode.mode, *figures, payback, f"{mode.milliseconds:,}")
    shares = (mode.reduction_q1, mode.reduction_median, mode.reduction_q3, mode.reduction_p90)
    figures_of_many = (f"{share:.0%}" for share in (*shares, mode.share_worth_it))
    return (mode.mode, *figures_of_many, str(mode.messages_lost), payback)


def _input_map_sections(spent: InputMap) -> Iterator[Section]:
    if not spent.responses:
        yield Section("Billed input", ("These logs record no usage.",))
        return
    total = sum(spent.recorded.values())
    rows: list[tuple[str, ...]] = [
        (name.replace("_", " "), f"{n:,}", f"{n / total:.1%}", f"{spent.price_shares[name]:.1%}")
        for name, n in spent.recorded.items()
    ]
    yield Section(
        "Billed input (recorded)",
        (f"From the usage of {plural(spent.responses, 'response')}, earlier history included.",),
        Table(("Kind", "Tokens", "Share", "Of the price"), rows),
    )
    rows = [(name.replace("_", " "), f"{share:.1%}") for name, share in spent.estimated.items()]
    yield Section(
        "What it was spent on (estimated)",
        ("Each block is charged for every request that carried it.",),
        Table(("Content", "Share"), rows),
    )


def _measurement_facts(found: Measurement) -> Iterator[str]:
    yield (
        f"{plural(found.messages, 'message')}, {plural(found.tool_calls, 'tool call')}, "
        f"{found.tokens_before:,} live tokens ({found.token_count_method}). Target: {found.target}."
    )
    if found.records_left_out:
        yield (
            f"Earlier history is left out: {plural(found.records_left_out, 'record')} in "
            f"{plural(found.sessions_with_history_left_out, 'session')}."
        )
    if found.files_skipped or found.files_broken:
        yield (
            f"Skipped {plural(found.files_skipped, 'other file')} and "
            f"{plural(found.files_broken, 'broken or empty session')}."
        )
    for mode in found.modes:
        if mode.failures:
            yield f"{mode.mode} failed on {plural(mode.failures, 'session')}."


def measurement_page(found: Measurement) -> Page:
    single = found.sessions == 1
    many = ("Q1", "Median", "Q3", "P90", f"Over {found.min_reduction:.0%}", "Msgs lost", "Payback")
    one = ("Tokens after", "Saved", "Messages kept", "Payback", "ms")
    table = Table(("Mode", *(one if single else many)), [_mode_row(m, single) for m in found.modes])
    note = (
        "Payback is the number of requests after which a pass has paid for the prompt cache that "
        "it loses. `lcc eval` compares what the modes keep."
    )
    formats = ", ".join(f"{count:,} {name}" for name, count in found.formats.items())
    return Page(
        f"{plural(found.sessions, 'session')} measured ({formats})",
        [
            Section(paragraphs=tuple(_measurement_facts(found))),
            Section("Tokens saved", (note,), table),
            *(_input_map_sections(found.input_map) if found.input_map else ()),
        ],
    )
