"""Divide a hook's rows into the oldest, which the client summarises, and those that stay."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from lcc_transcripts.claude.hook_events import Summary
from lcc_transcripts.claude.hook_rows import rows_for_client, user_row
from lcc_transcripts.claude.hook_texts import is_typed

if TYPE_CHECKING:
    from lcc.plugin import SummaryPlan
    from lcc_transcripts._shared.records import Record
    from lcc_transcripts.claude.hook_document import Rows


def partial_summary(document: Rows, plan: SummaryPlan) -> Summary:
    """Return the rows to summarise, which are no more than the plan says, and those that stay."""
    cut = _cut_after(document, document.row_of(plan.keep_from))
    oldest = [row["handle"] for row in document.rows[:cut] if "handle" in row]
    rows = [user_row(plan.note, injected=True)] if plan.note else []
    for in_place in document.revised_rows(plan.edits)[cut:]:
        rows += in_place
    prompts = rows_for_client(_prompts_before(document, cut, plan))
    return Summary(oldest, prompts, rows_for_client(rows))


def _cut_after(document: Rows, wanted: int) -> int:
    """The index of the first row that stays, which follows a response with all its results."""
    start = 0
    for exchange in document.exchanges:
        end_of_results = start + len(exchange.response) + len(exchange.results)
        if exchange.response and end_of_results >= wanted:
            return end_of_results
        start += len(exchange.rows)
    return start


def _prompts_before(document: Rows, cut: int, plan: SummaryPlan) -> Iterator[Record]:
    """Rows with the words of the prompts that would be summarised, and none of their files."""
    chosen = set(plan.prompts)
    for block in document.transcript.blocks:
        if document.row_of(block.id) >= cut:
            break
        is_prompt = block.kind == "message" and block.role == "user" and bool(block.text)
        is_wanted = block.id in chosen or (is_prompt and block.id >= plan.keep_from)
        if is_wanted or (not block.call and is_typed(block.text)):
            yield user_row(block.text)
