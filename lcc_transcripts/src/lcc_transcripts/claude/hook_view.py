"""Match a hook's rows with the client's view of the request, which alone shows what they hide."""

from __future__ import annotations

import re
from typing import NamedTuple

from lcc_transcripts._shared.builder import THINKING_TYPES
from lcc_transcripts._shared.records import Record, as_str
from lcc_transcripts.claude.hook_attached import add_attached_rows, blocks_of
from lcc_transcripts.claude.hook_rows import Exchange, is_blank, records_at, text_of
from lcc_transcripts.claude.state import unwrapped

_MODEL_ANNOUNCEMENT = re.compile(r"You are powered by the model (?:named .*? ID is )?(\S+)\.")
_END = ""
"""Stands for the end of the conversation, where a text or a call's id would."""


class _Place(NamedTuple):
    """Where an assistant's text or call is in the view."""

    exchange: Exchange
    hidden: list[Record]
    """The blocks right before it that no row shows."""


class _View(NamedTuple):
    exchanges: list[Exchange]
    """They have no rows yet. The first has what comes before any response."""
    places: dict[str, list[_Place]]
    """By text or call id, in order."""


class _RowGroup(NamedTuple):
    """An assistant row with a text or a call, and the blank assistant rows before it."""

    key: str
    indices: list[int]


def match_rows(rows: list[Record], view: list[Record], model: str) -> list[Exchange]:
    """Group the rows into exchanges, and write into them what only the view shows.

    `model` stands for the responses before which the view announces none.
    """
    exchanges = _group_rows(rows, _read_view(view))
    for exchange in exchanges:
        for row in exchange.response:
            row["model"] = model
        add_attached_rows(exchange)
        for row in exchange.attached:
            announced = _MODEL_ANNOUNCEMENT.match(unwrapped(text_of(row)))
            if announced:
                model = announced[1]
    return exchanges


def _read_view(messages: list[Record]) -> _View:
    exchanges = [Exchange()]
    places: dict[str, list[_Place]] = {}
    hidden: list[Record] = []
    in_response = False
    for message in messages:
        if message.get("role") != "assistant":
            exchanges[-1].answer += blocks_of(message)
            in_response = False
            continue
        if not in_response:
            exchanges.append(Exchange())
            in_response = True
        for block in blocks_of(message):
            key = as_str(block.get("id") or block.get("text")).strip()
            if block.get("type") not in ("text", "tool_use"):
                hidden.append(block)
            elif key:
                places.setdefault(key, []).append(_Place(exchanges[-1], hidden))
                hidden = []
    places[_END] = [_Place(exchanges[-1], hidden)]
    return _View(exchanges, places)


def _key_of(row: Record) -> str:
    """The text or the call id by which an assistant row is found in the view, if it has one."""
    text = as_str(row.get("text")).strip()
    uses = records_at(row, "toolUses")
    if text or not uses:
        return text
    return as_str(uses[0].get("tool_use_id"))


def _assistant_groups(rows: list[Record]) -> list[_RowGroup]:
    """The assistant rows in groups, from the last group to the first."""
    groups = [_RowGroup(_END, [])]
    for index in reversed(range(len(rows))):
        if rows[index].get("role") != "assistant":
            continue
        key = _key_of(rows[index])
        if key:
            groups.append(_RowGroup(key, []))
        groups[-1].indices.insert(0, index)
    return groups


def _fill_blank_rows(rows: list[Record], blocks: list[Record]) -> None:
    """Give blank rows their blocks. Those of server tools look just like those of thinking."""
    if len(rows) == len(blocks):
        for row, block in zip(rows, blocks, strict=True):
            row["hidden"] = block
        return
    texts = []
    for block in blocks:
        if block.get("type") not in THINKING_TYPES:
            return
        if as_str(block.get("thinking")):
            texts.append(block["thinking"])
    # The client leaves out thinking that the API has refused, or that nothing followed.
    for row in rows:
        row["hidden"] = {"type": "thinking", "thinking": ""}
    if rows:
        rows[-1]["hidden"]["thinking"] = "\n".join(texts)


def _place_responses(rows: list[Record], view: _View) -> dict[int, Exchange]:
    """The exchange of each assistant row that the view shows, by the row's index.

    Matching goes from the end, since the view may lack the oldest messages.
    """
    exchange_of_row = {}
    for group in _assistant_groups(rows):
        places = view.places.get(group.key)
        if not places:
            continue  # older than the view, so nothing tells what these rows are
        place = places.pop()
        blank_rows = []
        for index in group.indices:
            exchange_of_row[index] = place.exchange
            if is_blank(rows[index]):
                blank_rows.append(rows[index])
        _fill_blank_rows(blank_rows, place.hidden)
    return exchange_of_row


def _group_rows(rows: list[Record], view: _View) -> list[Exchange]:
    """Put each row in its exchange. A quick result may have come before the response's end."""
    exchange_of_row = _place_responses(rows, view)
    exchanges = [Exchange(in_view=False)]
    unused = set(view.exchanges)
    for index, row in enumerate(rows):
        current = exchanges[-1]
        exchange = exchange_of_row.get(index)
        if row.get("toolResults"):
            current.results.append(row)
        elif exchange is current:
            current.response.append(row)
        elif exchange and exchange in unused:
            unused.remove(exchange)
            exchange.response.append(row)
            exchanges.append(exchange)
        elif row.get("toolUses"):
            exchanges.append(Exchange(response=[row], in_view=False))
        else:
            current.prompts.append(row)
    # The view may start in the middle of the conversation, after any response.
    last_before_view = exchanges[0]
    for exchange in exchanges:
        if exchange.in_view:
            break
        last_before_view = exchange
    last_before_view.answer = view.exchanges[0].answer
    last_before_view.in_view = True
    return exchanges
