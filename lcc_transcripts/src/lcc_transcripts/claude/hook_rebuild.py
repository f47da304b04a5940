"""Which of a hook's rows may be rebuilt, and which others must be rebuilt with them.

The client rebuilds a row that has no handle from its role, text and tool blocks alone. It loses
its images, the client's record of the result, and all attachments up to the next row. A rebuilt
assistant row is also a response of its own, which parts the rows around it from their results.
"""

from __future__ import annotations

from collections.abc import Collection

from lcc_transcripts._shared.records import Record, as_list, as_str
from lcc_transcripts.claude.hook_view import Exchange, entries, is_thinking
from lcc_transcripts.claude.state import (
    STATE,
    is_announcement,
    is_listing,
    is_stateless,
    unwrapped,
)

_HIDDEN = "rebuilding it would lose something that the hook cannot see"
_RIDER = "a prompt or a reminder rides on it"
_THINKING = "rebuilding its call would lose the thinking before it"
_OWN_KEYS = ("role", "text", "toolUses", "toolResults")


def is_note(row: Record) -> bool:
    return is_thinking(row) and bool(as_str(row["hidden"].get("thinking")).strip())


def _riders(exchange: Exchange) -> list[str]:
    return as_list(exchange.results[-1].get("riders")) if exchange.results else []


def _first_call(response: list[Record]) -> int:
    for index, row in enumerate(response):
        if row.get("toolUses"):
            return index
    return len(response)


def _rides_on_a_call(exchange: Exchange) -> bool:
    """Whether a rider may hang on the row of a call, as text from before the tool ran does."""
    return any(unwrapped(rider).startswith("PreToolUse") for rider in _riders(exchange))


class Limits:
    """Why each part of an exchange may not be rebuilt; empty where it may.

    `carry` allows riders to move to a row of their own, `repeated` are the injected texts that
    the client will add again, and `thinking_stays` says that the API does not bind the thinking.
    """

    def __init__(
        self, exchange: Exchange, *, carry: bool, repeated: Collection[str], thinking_stays: bool
    ) -> None:
        self._exchange = exchange
        self._thinking_stays = thinking_stays
        self._tools = {}
        for row in exchange.response:
            for use in entries(row, "toolUses"):
                self._tools[as_str(use.get("tool_use_id"))] = as_str(use.get("tool"))
        self._batch = self._why_not_batch(repeated)
        response = self._why_not_response()
        if _rides_on_a_call(exchange):
            self._batch = self._batch or response
        if _riders(exchange) and not carry:
            self._batch = self._batch or _RIDER
        self.calls = response or self._batch

    def result(self, result: Record) -> str:
        return self._why_not_alone(result) or self._batch

    def _why_not_alone(self, result: Record) -> str:
        tool = self._tools.get(as_str(result.get("tool_use_id")))
        if tool is not None and not is_stateless(tool, as_list(result.get("recordFields"))):
            return STATE
        kinds = [block.get("type") for block in entries(result, "sent")]
        is_one_image = kinds == ["image"] and not as_str(result.get("text")).strip()
        return _HIDDEN if "sent" in result and not is_one_image else ""

    def _why_not_batch(self, repeated: Collection[str]) -> str:
        exchange = self._exchange
        if not exchange.in_view:
            return _HIDDEN
        for row in exchange.rows:
            for block in entries(row, "attached"):
                text = as_str(block.get("text"))
                comes_again = is_listing(text) or unwrapped(text) in repeated
                if not (comes_again and row.get("toolResults")):
                    return _HIDDEN
        if any(map(is_announcement, _riders(exchange))):
            return STATE
        # Which row a rider hangs on is unknown, so all must be safe to rebuild, or none is.
        has_riders = any(row.get("riders") or row.get("attached") for row in exchange.results)
        for row in exchange.results:
            for result in entries(row, "toolResults"):
                if "sent" in result and self._may_hide_a_rider(result):
                    return _HIDDEN
                if has_riders and ("sent" in result or self._why_not_alone(result)):
                    return self._why_not_alone(result) or _HIDDEN
        return ""

    def _may_hide_a_rider(self, result: Record) -> bool:
        """Whether the client folded injected text into a result that it could not be cut from."""
        texts = [as_str(block.get("text")) for block in entries(result, "sent")]
        return any("<system-reminder>" in text for text in texts)

    def _why_not_response(self) -> str:
        response = self._exchange.response
        if not all(map(is_stateless, self._tools.values())):
            return STATE
        first = _first_call(response)
        for row in response[first:]:
            if not (row.get("toolUses") or is_thinking(row)):
                return _HIDDEN  # rebuilt calls make one batch only if nothing is between them
        if not self._thinking_stays or not any(map(is_thinking, response)):
            return ""
        # The client drops thinking that is all that is left of its response.
        has_text = any(as_str(row.get("text")).strip() for row in response[:first])
        return "" if has_text and not any(map(is_thinking, response[first:])) else _THINKING


def put_notes_first(exchange: Exchange) -> None:
    """Move the notes, and the texts before them, to the front, so that no batch is split."""
    spoken: list[Record] = []
    others: list[Record] = []
    for row in reversed(exchange.response):
        if is_note(row) or (spoken and row.get("text") and not row.get("toolUses")):
            spoken.append(row)
        else:
            others.append(row)
    exchange.response = spoken[::-1] + others[::-1]


def _rebuilt(row: Record) -> Record:
    """What the client keeps of a row. What was attached to it, the client adds again."""
    return {key: row[key] for key in (*_OWN_KEYS, "attached") if key in row}


def _is_rebuilt(row: Record) -> bool:
    return "handle" not in row


def rebuild(exchange: Exchange) -> list[Record]:
    """The rows to hand back for an exchange whose edited rows have lost their handles."""
    response, results = list(exchange.response), list(exchange.results)
    first = _first_call(response)
    riders = _riders(exchange)
    calls_too = any(map(_is_rebuilt, response[first:]))
    has_riders = any(row.get("riders") or row.get("attached") for row in results)
    whole_batch = has_riders and (calls_too or any(map(_is_rebuilt, results)))
    if calls_too or (whole_batch and _rides_on_a_call(exchange)):
        response[first:] = map(_rebuilt, response[first:])
    # A note that has become text must not stand between two rows of the old response.
    for index in reversed(range(first)):
        if _is_rebuilt(response[index]):
            response[: index + 1] = map(_rebuilt, response[: index + 1])
            break
    if not whole_batch:
        return response + results + exchange.prompts
    results = list(map(_rebuilt, results))
    if riders:
        results.append({"role": "user", "text": "\n\n".join(riders), "toolUses": [], "carried": 1})
    return response + results + exchange.prompts
