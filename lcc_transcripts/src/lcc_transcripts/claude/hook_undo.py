"""Put the rows that an undo brings back into a form from which the client builds a valid request.

It builds a row from text alone. And a built call never joins a response that it has kept: the
results of the one or the other would go missing.
"""

from __future__ import annotations

from collections.abc import Iterator

from lcc.plugin import to_json
from lcc_transcripts._shared.records import Record, as_str
from lcc_transcripts.claude.hook_rebuild import without_handle
from lcc_transcripts.claude.hook_rows import records_at, text_of
from lcc_transcripts.claude.state import unwrapped


def as_the_client_can_build(rows: list[Record]) -> list[Record]:
    for row in rows:
        if "handle" not in row and not row.get("attached"):
            _join_texts(row)
    arranged = []
    for exchange in _exchanges(rows):
        arranged += _with_whole_batches(exchange)
    return arranged


def _join_texts(row: Record) -> None:
    """Give a row and its results their blocks as one text. Pictures are stubs by now."""
    if "blocks" in row:
        row["text"] = _as_text(records_at(row, "blocks"))
    for result in records_at(row, "toolResults"):
        if "sent" in result:
            result["text"] = _as_text(records_at(result, "sent"))
            del result["sent"]


def _as_text(blocks: list[Record]) -> str:
    texts = []
    for block in blocks:
        texts.append(text_of(block) if block.get("type") == "text" else to_json(block))
    return "\n".join(texts)


def _exchanges(rows: list[Record]) -> Iterator[list[Record]]:
    """Yield each response with all that follows it until the next."""
    exchange: list[Record] = []
    for row in rows:
        if exchange and row.get("role") == "assistant" and exchange[-1].get("role") != "assistant":
            yield exchange
            exchange = []
        exchange.append(row)
    yield exchange


def _ids_in(row: Record) -> set[str]:
    """The ids of a row's calls and results."""
    parts = records_at(row, "toolUses") + records_at(row, "toolResults")
    return {as_str(part.get("tool_use_id")) for part in parts}


def _with_whole_batches(exchange: list[Record]) -> list[Record]:
    """Return an exchange in which the calls of a batch are all kept or all built."""
    calls = [row for row in exchange if row.get("toolUses")]
    built = [row for row in calls if "handle" not in row]
    if not built:
        return exchange
    built_ids: set[str] = set().union(*map(_ids_in, built))
    opening = []
    results = []
    rest = []
    for row in exchange:
        if row.get("toolResults"):
            results.append(row)
        elif row.get("role") != "assistant":
            rest.append(row)
        elif not row.get("toolUses"):
            opening.append(row)

    # What a hook prints before a tool runs is attached to the call, and would go with it.
    calls_carry = any(
        row.get("attached") and unwrapped(text_of(row)).startswith("PreToolUse") for row in rest
    )
    kept = [row for row in calls if "handle" in row]
    if not kept or not (calls_carry or any(row.get("held") for row in kept)):
        return [*opening, *map(without_handle, calls), *results, *rest]

    # The calls that stayed cannot be built, so those that come back are a batch before them.
    results_of_built = [row for row in results if _ids_in(row) <= built_ids]
    others = [row for row in exchange if not _ids_in(row) & built_ids]
    return [*built, *results_of_built, *others]
