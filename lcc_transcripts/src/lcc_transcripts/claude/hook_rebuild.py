"""Which of a hook's rows may be rebuilt, and which others must be rebuilt with them.

The client rebuilds a row that has no handle from its role, text and tool blocks alone. It loses
its images, the client's record of the result, and all attachments up to the next row. A rebuilt
assistant row is also a response of its own, which parts the rows around it from their results.
"""

from __future__ import annotations

from collections.abc import Collection

from lcc_transcripts._shared.records import Record, as_list, as_str
from lcc_transcripts.claude.hook_rows import (
    CLIENT_FIELDS,
    OTHER_ATTACHMENTS,
    RESULT_ATTACHMENTS,
    Exchange,
    is_note,
    is_thinking,
    records_at,
)
from lcc_transcripts.claude.state import (
    HAS_STATE,
    is_announcement,
    is_listing,
    is_stateless,
    unwrapped,
)

_HIDDEN = "rebuilding it would lose something that the hook cannot see"
_HAS_ATTACHMENT = "a prompt or a reminder is attached to it"
_THINKING = "rebuilding its call would lose the thinking before it"


def _first_call(response: list[Record]) -> int:
    """The index of the first row with a call, or the number of rows if there is none."""
    for index, row in enumerate(response):
        if row.get("toolUses"):
            return index
    return len(response)


def _results_have_attachments(exchange: Exchange) -> bool:
    for row in exchange.results:
        if row.get(RESULT_ATTACHMENTS) or row.get(OTHER_ATTACHMENTS):
            return True
    return False


def _calls_may_have_attachments(exchange: Exchange) -> bool:
    """Whether a text that is sent after the results may be attached to the row of a call.

    That is so for what a hook printed before the tool ran.
    """
    return any(unwrapped(text).startswith("PreToolUse") for text in exchange.result_attachments)


def _may_hide_an_attachment(result: Record) -> bool:
    """Whether the client merged a reminder into a result that its row does not show."""
    for block in records_at(result, "sent"):
        if "<system-reminder>" in as_str(block.get("text")):
            return True
    return False


class Protections:
    """Why each part of an exchange may not be rebuilt. An empty reason means that it may.

    `carry` allows text that is attached to results to move to a row of its own. `repeated` are
    the attachments that the client will add again. `thinking_stays` says that the API does not
    bind the thinking, so that a pass leaves it.
    """

    def __init__(
        self, exchange: Exchange, *, carry: bool, repeated: Collection[str], thinking_stays: bool
    ) -> None:
        self._exchange = exchange
        self._thinking_stays = thinking_stays
        self._tool_of_call = {}
        for row in exchange.response:
            for use in records_at(row, "toolUses"):
                self._tool_of_call[as_str(use.get("tool_use_id"))] = as_str(use.get("tool"))

        of_response = self._of_response()
        of_batch = self._of_whole_batch(repeated)
        if not of_batch and _calls_may_have_attachments(exchange):
            of_batch = of_response
        if not of_batch and exchange.result_attachments and not carry:
            of_batch = _HAS_ATTACHMENT
        self._of_batch = of_batch
        self.of_calls = of_response or of_batch

    def of_result(self, result: Record) -> str:
        return self._of_result_alone(result) or self._of_batch

    def _of_result_alone(self, result: Record) -> str:
        tool = self._tool_of_call.get(as_str(result.get("tool_use_id")))
        if tool is not None and not is_stateless(tool, as_list(result.get("recordFields"))):
            return HAS_STATE
        if "sent" not in result:
            return ""
        kinds = [block.get("type") for block in records_at(result, "sent")]
        is_one_image = kinds == ["image"] and not as_str(result.get("text")).strip()
        return "" if is_one_image else _HIDDEN

    def _of_whole_batch(self, repeated: Collection[str]) -> str:
        exchange = self._exchange
        if not exchange.in_view:
            return _HIDDEN
        for row in exchange.rows:
            for block in records_at(row, OTHER_ATTACHMENTS):
                text = as_str(block.get("text"))
                comes_again = is_listing(text) or unwrapped(text) in repeated
                if not (comes_again and row.get("toolResults")):
                    return _HIDDEN
        if any(map(is_announcement, exchange.result_attachments)):
            return HAS_STATE
        # Which row a text is attached to is unknown, so either all may be rebuilt, or none.
        all_or_none = _results_have_attachments(exchange)
        for row in exchange.results:
            for result in records_at(row, "toolResults"):
                if _may_hide_an_attachment(result):
                    return _HIDDEN
                if not all_or_none:
                    continue
                reason = self._of_result_alone(result)
                if reason or "sent" in result:
                    return reason or _HIDDEN
        return ""

    def _of_response(self) -> str:
        response = self._exchange.response
        if not all(map(is_stateless, self._tool_of_call.values())):
            return HAS_STATE
        first_call = _first_call(response)
        for row in response[first_call:]:
            if not (row.get("toolUses") or is_thinking(row)):
                return _HIDDEN  # rebuilt calls make one batch only if nothing is between them
        if not self._thinking_stays or not any(map(is_thinking, response)):
            return ""
        if any(map(is_thinking, response[first_call:])):
            return _THINKING
        # The client drops thinking that is all that is left of its response.
        for row in response[:first_call]:
            if as_str(row.get("text")).strip():
                return ""
        return _THINKING


def put_notes_first(exchange: Exchange) -> None:
    """Move the notes, and the texts before them, to the front, so that no batch is split."""
    front: list[Record] = []
    rest: list[Record] = []
    for row in reversed(exchange.response):
        is_text = row.get("text") and not row.get("toolUses")
        if is_note(row) or (is_text and front):
            front.append(row)
        else:
            rest.append(row)
    front.reverse()
    rest.reverse()
    exchange.response = front + rest


def _as_rebuilt(rows: list[Record]) -> list[Record]:
    """What the client keeps of rows without their handles.

    A row with other attachments may be rebuilt only if the client adds those again.
    """
    rebuilt = []
    for row in rows:
        rebuilt.append({key: row[key] for key in (*CLIENT_FIELDS, OTHER_ATTACHMENTS) if key in row})
    return rebuilt


def _is_rebuilt(row: Record) -> bool:
    return "handle" not in row


def rebuild(exchange: Exchange) -> list[Record]:
    """The rows to hand back for an exchange whose edited rows have lost their handles."""
    first_call = _first_call(exchange.response)
    texts = exchange.response[:first_call]
    calls = exchange.response[first_call:]
    results = exchange.results

    rebuilds_calls = any(map(_is_rebuilt, calls))
    is_edited = rebuilds_calls or any(map(_is_rebuilt, results))
    if is_edited and _results_have_attachments(exchange):
        results = _as_rebuilt(results)
        if exchange.result_attachments:
            text = "\n\n".join(exchange.result_attachments)
            results.append({"role": "user", "text": text, "toolUses": [], "carried": 1})
        if _calls_may_have_attachments(exchange):
            rebuilds_calls = True
    if rebuilds_calls:
        calls = _as_rebuilt(calls)
    # A note that has become text must not stand between two rows of the old response.
    for index in reversed(range(len(texts))):
        if _is_rebuilt(texts[index]):
            texts[: index + 1] = _as_rebuilt(texts[: index + 1])
            break
    return texts + calls + results + exchange.prompts
