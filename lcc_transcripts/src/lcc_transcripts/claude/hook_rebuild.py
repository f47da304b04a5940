"""Which of a hook's rows may be changed or taken out, and which others are then rebuilt too.

The client rebuilds a row that has no handle from its role, text and tool blocks alone. It loses
its images, the client's record of the result, and all attachments up to the next row. A rebuilt
assistant row is also a response of its own, which parts the rows around it from their results.

The view does not show which row a text is attached to. We call each row that could have it a
*carrier*. Once one carrier changes, all are rebuilt, and each attached text becomes a row.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from lcc.plugin import note_id
from lcc_transcripts._shared.bulk import is_bulk
from lcc_transcripts._shared.records import Record, as_list, as_str
from lcc_transcripts._shared.roles import role_of
from lcc_transcripts.claude.hook_rows import (
    Exchange,
    is_note,
    is_thinking,
    is_update,
    records_at,
    text_of,
)
from lcc_transcripts.claude.hook_texts import (
    follows_the_batch,
    is_summary,
    is_typed,
    needs_its_record,
)
from lcc_transcripts.claude.state import HAS_STATE, is_listing, is_stateless, unwrapped

_HIDDEN = "rebuilding it would lose something that the hook cannot see"
_CHARACTERS_FOR_A_PICTURE = 5000
_THINKING = "rebuilding its call would lose the thinking before it"


def put_updates_first(exchange: Exchange) -> None:
    """Move the updates, and the texts before them, to the front, so that no batch is split."""
    front: list[Record] = []
    rest: list[Record] = []
    for row in reversed(exchange.response):
        is_text = row.get("text") and not row.get("toolUses")
        if is_update(row) or (is_text and front):
            front.append(row)
        else:
            rest.append(row)
    front.reverse()
    rest.reverse()
    exchange.response = front + rest


def _first_call(response: Sequence[Record]) -> int:
    """The index of the first row with a call, or the number of rows if there is none."""
    for index, row in enumerate(response):
        if row.get("toolUses"):
            return index
    return len(response)


def _has_one_part(row: Record) -> bool:
    parts = len(as_list(row.get("toolUses"))) + len(as_list(row.get("toolResults")))
    return parts + bool(text_of(row).strip()) <= 1


def _is_first_prompt_with_large_files(exchange: Exchange) -> bool:
    """Whether the files on a session's first prompt outweigh the announcements on it.

    Once those are rows, the client makes them again, and they are sent twice until the next pass
    folds the old copies. Unlike those after a summary, they have no other state beside them.
    """
    if exchange.response or any(is_summary(text_of(row)) for row in exchange.prompts):
        return False
    balance = 0
    for row in exchange.attached:
        if unwrapped(text_of(row)).startswith("SessionStart"):
            return False  # as a row, it could not be dropped once it is out of date
        balance += _CHARACTERS_FOR_A_PICTURE * len(records_at(row, "blocks"))
        if needs_its_record(text_of(row)):
            balance -= len(text_of(row))
        elif is_bulk(text_of(row)):
            balance += len(text_of(row))
    return balance > 0


def without_handle(row: Record) -> Record:
    return {key: value for key, value in row.items() if key not in ("handle", "attached")}


class Rebuilder:
    """Knows how the rows of one exchange depend on each other. Rows go by their `id()` here.

    `repeated` are the attachments that the client will add again, and `file_notes` the ids of the
    notes that `lcc compact` wrote. `thinking_stays` says that a pass leaves the thinking.
    """

    def __init__(
        self,
        exchange: Exchange,
        repeated: Collection[str],
        file_notes: Collection[str],
        *,
        thinking_stays: bool,
    ) -> None:
        self._exchange = exchange
        self._file_notes = file_notes
        self._keeps_thinking = thinking_stays and any(map(is_thinking, exchange.response))
        self._tool_of_call = {}
        for row in exchange.response:
            for use in records_at(row, "toolUses"):
                self._tool_of_call[as_str(use.get("tool_use_id"))] = as_str(use.get("tool"))
        self._why_calls_are_fixed = self._reason_of_response()
        self._added_again: set[int] = set()
        if exchange.results and not self._has_prompt():
            for row in exchange.attached:
                if is_listing(text_of(row)) or unwrapped(text_of(row)) in repeated:
                    self._added_again.add(id(row))
        self._carries_announcements = _is_first_prompt_with_large_files(exchange)
        self._carriers = {id(row): row for row in self._find_carriers()}

    def _has_prompt(self) -> bool:
        for row in self._exchange.prompts:
            if "handle" in row and not is_note(row) and role_of("user", text_of(row)) == "user":
                return True
        return False

    def _find_carriers(self) -> list[Record]:
        """The attached rows, and every row that may have one of them."""
        exchange = self._exchange
        texts = [text_of(row) for row in exchange.attached]
        if not texts:
            return []
        carriers = []
        if not exchange.results:
            carriers += [row for row in exchange.response if not is_thinking(row)][-1:]
        elif all(map(follows_the_batch, texts)):
            carriers += exchange.results[-1:]
        else:
            carriers += exchange.results
        # What a hook prints before a tool runs is attached to the call.
        if any(unwrapped(text).startswith("PreToolUse") for text in texts):
            carriers += [row for row in exchange.response if row.get("toolUses")]
        for row in exchange.prompts:
            if row.get("role") == "user" and not row.get("ours"):
                carriers.append(row)
        return carriers + self._our_rows_that_carry()

    def _our_rows_that_carry(self) -> list[Record]:
        """The client attaches nothing to our rows, but a fold of its file leaves attachments there.

        Its notes come last, unless a prompt that was typed mid-turn follows.
        """
        ours = [row for row in self._exchange.prompts if row.get("ours")]
        if not any(note_id(text_of(row)) in self._file_notes for row in ours):
            return []
        if any(is_typed(text_of(row)) for row in self._exchange.attached):
            return ours
        return ours[:-1]

    # What may change

    def mark_rows(self) -> None:
        """Write `held` and `stays` into the rows."""
        obstacles = {}
        for key, row in self._carriers.items():
            reason = self._why_not_rebuilt(row)
            if reason:
                obstacles[key] = reason
        calls_carry = any(row.get("toolUses") for row in self._carriers.values())
        for row in self._exchange.rows:
            reason = self._why_fixed(row)
            if id(row) in self._carriers or (calls_carry and row.get("toolResults")):
                others = (why for key, why in obstacles.items() if key != id(row))
                reason = reason or next(others, "")
            if reason or not self._can_be_put_back(row):
                row["stays"] = True
            if not self._is_one_picture(row):
                reason = reason or self._why_not_rebuilt(row)
            if reason:
                row["held"] = reason

    def _why_fixed(self, row: Record) -> str:
        """Why a row may neither be rebuilt nor be taken out, or an empty string."""
        if row.get("ours"):
            return ""
        if not self._exchange.in_view:
            return _HIDDEN
        if is_summary(text_of(row)):
            return HAS_STATE
        if row.get("injected") and id(row) not in self._added_again:
            is_fixed = needs_its_record(text_of(row)) and not self._carries_announcements
            return HAS_STATE if is_fixed else ""
        for use in records_at(row, "toolUses"):
            if not is_stateless(as_str(use.get("tool"))):
                return HAS_STATE
        for result in records_at(row, "toolResults"):
            tool = self._tool_of_call.get(as_str(result.get("tool_use_id")))
            if tool is not None and not is_stateless(tool, as_list(result.get("recordFields"))):
                return HAS_STATE
        return ""

    def _why_not_rebuilt(self, row: Record) -> str:
        """Why a row cannot be built again as it is, or an empty string."""
        reason = self._why_fixed(row)
        if reason:
            return reason
        if row.get("toolUses"):
            return self._why_calls_are_fixed
        if row.get("blocks") or row.get("inexact"):
            return _HIDDEN
        for result in records_at(row, "toolResults"):
            if "sent" in result:
                return _HIDDEN
        return ""

    def _is_one_picture(self, row: Record) -> bool:
        """Whether a row is a result with nothing but a picture, for which a stub can stand."""
        results = records_at(row, "toolResults")
        if len(results) != 1 or text_of(results[0]).strip():
            return False
        return [block.get("type") for block in records_at(results[0], "sent")] == ["image"]

    def _can_be_put_back(self, row: Record) -> bool:
        """Whether all that the row sends is known, and leaves in one piece."""
        if "hidden" in row:
            return is_thinking(row) and not row["hidden"].keys().isdisjoint({"signature", "data"})
        if row.get("role") == "assistant" and "model" not in row:
            return False  # an error of the client's own, which is not sent
        if id(row) in self._added_again:
            return False
        if row.get("inexact") and role_of("user", text_of(row)) == "user":
            return False
        kinds = [block.get("type") for block in records_at(row, "blocks")]
        return _has_one_part(row) and (len(kinds) <= 1 or set(kinds) == {"image"})

    def _reason_of_response(self) -> str:
        """Why the calls of the response may not be rebuilt. It is all of them, or none."""
        response = self._exchange.response
        if not all(map(is_stateless, self._tool_of_call.values())):
            return HAS_STATE
        first_call = _first_call(response)
        for row in response[first_call:]:
            if not (row.get("toolUses") or is_thinking(row)):
                return _HIDDEN  # rebuilt calls make one batch only if nothing is between them
        if not self._keeps_thinking:
            return ""
        if any(map(is_thinking, response[first_call:])):
            return _THINKING
        # The client drops thinking that is all that is left of its response.
        if any(text_of(row).strip() for row in response[:first_call]):
            return ""
        return _THINKING

    # Rebuilding

    def rebuild(self, changed: Mapping[int, Record | None]) -> dict[int, Record | None]:
        """Return `changed` and the rows that must be rebuilt too. `None` takes a row out."""
        new = dict(changed)
        for key, row in changed.items():
            if row is not None:
                new[key] = without_handle(row)

        def rebuild_too(rows: Sequence[Record]) -> None:
            for row in rows:
                if id(row) not in new and id(row) not in self._added_again:
                    new[id(row)] = without_handle(row)

        response = self._exchange.response
        first_call = _first_call(response)
        calls = response[first_call:]
        if any(new.get(id(row)) for row in calls):
            rebuild_too(calls)
        if not self._carriers.keys().isdisjoint(new):
            carriers = list(self._carriers.values())
            if self._keeps_thinking and not self._exchange.results:
                # At worst a text is then sent twice. Rebuilt, the response would lose its thinking.
                carriers = [row for row in carriers if row.get("role") != "assistant"]
            rebuild_too(carriers)
        # A rebuilt text must not stand between two rows of the old response.
        for index in reversed(range(first_call)):
            if new.get(id(response[index])):
                rebuild_too([row for row in response[:index] if "hidden" not in row])
                break
        return new
