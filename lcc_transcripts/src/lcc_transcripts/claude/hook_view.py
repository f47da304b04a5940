"""Match a hook's rows with the client's view of the request, which alone shows what they hide.

What the view adds is written into the rows, under keys of our own:

`hidden`    on a blank assistant row, its block: thinking, or the work of a server tool.
`model`     on an assistant row, the model that wrote it, if the client announced one.
`sent`      on a result, its blocks, if its `text` does not show them.
`riders`    on the last result of a batch, the injected texts that are lost if the batch is rebuilt.
`attached`  on any row, the other blocks that are sent after it.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from lcc_transcripts._shared.builder import THINKING_TYPES
from lcc_transcripts._shared.records import Record, as_dict, as_list, as_str
from lcc_transcripts.claude.state import is_listing, unwrapped

_REMINDER = "<system-reminder>"
_BETWEEN_REMINDERS = re.compile(r"(?<=</system-reminder>)\s+(?=<system-reminder>)")
_MODEL_ANNOUNCEMENT = re.compile(r"You are powered by the model (?:named .*? ID is )?(\S+)\.")


def entries(record: Record, key: str) -> list[Record]:
    return list(map(as_dict, as_list(record.get(key))))


def is_blank(row: Record) -> bool:
    return not (row.get("text") or row.get("toolUses"))


def is_thinking(row: Record) -> bool:
    return as_dict(row.get("hidden")).get("type") in THINKING_TYPES


def _blocks(holder: Record) -> list[Record]:
    content = holder.get("content")
    return [{"type": "text", "text": content}] if as_str(content) else entries(holder, "content")


@dataclass(eq=False)
class Exchange:
    """One response, and all that is sent after it until the next one."""

    response: list[Record] = field(default_factory=list)
    """Its assistant rows."""
    results: list[Record] = field(default_factory=list)
    """The rows of its results."""
    prompts: list[Record] = field(default_factory=list)
    """The rows after those: the user's, and any that are not sent, such as the client's errors."""
    answer: list[Record] = field(default_factory=list)
    """The blocks that the view has after the response."""
    in_view: bool = True

    @property
    def rows(self) -> list[Record]:
        return self.response + self.results + self.prompts


Place = tuple[Exchange, list[Record]]
"""Of a text or a call: its exchange, and the blocks right before it that no row shows."""


def _split_view(view: list[Record]) -> tuple[list[Exchange], dict[str, list[Place]]]:
    """The view's exchanges, and the places of each text and call id. `""` stands for the end."""
    exchanges = [Exchange()]
    places: dict[str, list[Place]] = {}
    hidden: list[Record] = []
    in_response = False
    for message in view:
        if message.get("role") != "assistant":
            exchanges[-1].answer += _blocks(message)
            in_response = False
            continue
        if not in_response:
            exchanges.append(Exchange())
            in_response = True
        for block in _blocks(message):
            key = as_str(block.get("id") or block.get("text")).strip()
            if block.get("type") not in ("text", "tool_use"):
                hidden.append(block)
            elif key:
                places.setdefault(key, []).append((exchanges[-1], hidden))
                hidden = []
    places[""] = [(exchanges[-1], hidden)]
    return exchanges, places


def _fill_blank_rows(rows: list[Record], blocks: list[Record]) -> None:
    """Give blank rows their blocks. Those of server tools look just like those of thinking."""
    if len(rows) == len(blocks):
        for row, block in zip(rows, blocks, strict=True):
            row["hidden"] = block
    elif rows and all(block.get("type") in THINKING_TYPES for block in blocks):
        # The client leaves out thinking that the API has refused, or that nothing followed.
        texts = [as_str(block.get("thinking")) for block in blocks]
        for row in rows:
            row["hidden"] = {"type": "thinking", "thinking": ""}
        rows[-1]["hidden"]["thinking"] = "\n".join(filter(None, texts))


def _place_responses(rows: list[Record], places: dict[str, list[Place]]) -> dict[int, Exchange]:
    """The exchange of each assistant row that the view shows, by the row's index."""
    groups: list[tuple[str, list[int]]] = [("", [])]
    for index in reversed(range(len(rows))):
        row = rows[index]
        if row.get("role") != "assistant":
            continue
        key = as_str(row.get("text")).strip()
        for use in entries(row, "toolUses")[:1]:
            key = key or as_str(use.get("tool_use_id"))
        if key:
            groups.append((key, []))
        groups[-1][1].insert(0, index)
    placed = {}
    for key, indices in groups:
        if not places.get(key):
            continue  # older than the view, so nothing tells what these rows are
        exchange, hidden = places[key].pop()
        _fill_blank_rows([rows[index] for index in indices if is_blank(rows[index])], hidden)
        placed.update(dict.fromkeys(indices, exchange))
    return placed


def _group_rows(rows: list[Record], view: list[Record]) -> list[Exchange]:
    """Put each row in its exchange. A quick result may have come before the response's end."""
    in_view, places = _split_view(view)
    placed = _place_responses(rows, places)
    exchanges = [Exchange(in_view=False)]
    unused = set(in_view)
    for index, row in enumerate(rows):
        current, exchange = exchanges[-1], placed.get(index)
        if row.get("toolResults"):
            current.results.append(row)
        elif exchange is current:
            current.response.append(row)
        elif exchange and exchange in unused:
            unused.remove(exchange)
            exchange.response.append(row)
            exchanges.append(exchange)
        elif row.get("toolUses"):
            exchanges.append(Exchange([row], in_view=False))
        else:
            current.prompts.append(row)
    # The view may start in the middle of the conversation, after any response.
    first = len(exchanges)
    for number, exchange in enumerate(exchanges):
        if exchange.in_view:
            first = number
            break
    exchanges[first - 1].answer = in_view[0].answer
    exchanges[first - 1].in_view = True
    return exchanges


def _compare_result(result: Record, blocks: list[Record]) -> str:
    """Note what a result's row does not show. Returns the text that is appended to it."""
    shown = as_str(result.get("text")).strip()
    if all(block.get("type") == "text" for block in blocks):
        for joiner in ("\n", ""):
            sent = joiner.join(as_str(block.get("text")) for block in blocks).strip()
            if sent.startswith(shown):
                # The client words an empty result itself.
                return sent[len(shown) :].strip() if shown or _REMINDER in sent else ""
    result["sent"] = blocks
    return ""


def _without_own_rows(texts: list[str], exchange: Exchange) -> list[str]:
    """The texts that have no row of their own."""
    texts = list(texts)
    for row in exchange.prompts:
        own = as_str(row.get("text")).strip()
        if own in texts:
            texts.remove(own)
            continue
        for index, text in enumerate(texts):
            if own.startswith(_REMINDER) and own in text:  # folded into the result before it
                texts[index] = text.replace(own, "", 1).strip()
                break
            if text in own:  # a row joins the texts of its message
                texts[index] = ""
    return [text for text in texts if text]


def _note_answer(exchange: Exchange) -> None:
    """Write into an exchange's rows what the view shows after its response."""
    results = {}
    for row in exchange.results:
        for result in entries(row, "toolResults"):
            results[as_str(result.get("tool_use_id"))] = result
    texts, attached = [], []
    for block in exchange.answer:
        if block.get("type") == "text":
            texts.append(as_str(block.get("text")).strip())
        elif block.get("type") != "tool_result":
            attached.append(block)
        elif as_str(block.get("tool_use_id")) in results:
            texts.append(_compare_result(results.pop(block["tool_use_id"]), _blocks(block)))
    if results:
        exchange.in_view = False
    riders = []
    for text in _without_own_rows(texts, exchange):
        for piece in _BETWEEN_REMINDERS.split(text):
            # After a prompt, nothing tells whether a text goes with it or with the results.
            may_ride = exchange.results and not exchange.prompts
            comes_again = is_listing(piece) or unwrapped(piece).startswith("SessionStart")
            if may_ride and not comes_again:
                riders.append(piece)
            else:
                attached.append({"type": "text", "text": piece})
    if riders:
        exchange.results[-1]["riders"] = riders
    lasting = [row for row in exchange.rows if not is_thinking(row)]
    if attached and lasting:
        lasting[-1]["attached"] = attached


def injected_texts(exchange: Exchange) -> list[str]:
    """The texts after a response that no row shows."""
    texts = []
    for row in exchange.rows:
        texts += as_list(row.get("riders"))
        texts += [as_str(block.get("text")) for block in entries(row, "attached")]
    return texts


def match_rows(rows: list[Record], view: list[Record], model: str) -> list[Exchange]:
    """Group the rows into exchanges, and write into them what only the view shows.

    `model` stands for the responses before which the view announces none.
    """
    exchanges = _group_rows(rows, view)
    for exchange in exchanges:
        for row in exchange.response:
            row["model"] = model
        _note_answer(exchange)
        for text in injected_texts(exchange):
            announced = _MODEL_ANNOUNCEMENT.match(unwrapped(text))
            if announced:
                model = announced[1]
    return exchanges
