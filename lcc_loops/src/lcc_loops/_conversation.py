"""One conversation in a framework's own messages, with the window that keeps it."""

from __future__ import annotations

import logging
import threading
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, Generic

import lcc
from lcc_loops._wire import Edit, Format, Message, Wire

_PLACE = "lcc_place"
"""Under this key a wire message has its number, which a pass leaves on what stays of it."""
_SHARE_AFTER_A_PASS = 0.75
"""A request that is this much smaller than the one before it is taken to have followed a pass."""


class Conversation(Generic[Message]):
    """Hold `lock` to use it."""

    def __init__(
        self, window: lcc.Window, form: Format[Message], model: str, preamble: str
    ) -> None:
        """`preamble` stands for the system prompt and the tools until the API has counted them."""
        self.lock = threading.Lock()
        self.model = model
        self.history: list[Message] = []
        """The framework's record of the conversation at the last request."""
        self.messages: list[Message] = []
        """Those of that request, after any hooks before ours."""
        self.reported: int | None = None
        """The input tokens of that request, where no message records them."""
        self._window = window
        self._format = form
        self._preamble: Wire = {"role": "system", "content": preamble}
        self._wire = [self._preamble]
        self._ends: list[int] = []
        """For each message, where its wire messages end."""
        self._report: lcc.PassReport | None = None
        """That of the pass which `_layout` shows, or `None` if that is out of date."""
        self._layout: list[int | Message] = []
        """What is sent for the first `_laid_out` messages: the index of one, or a new message."""
        self._laid_out = 0
        self._has_warned = False

    def extend(self, messages: list[Message]) -> None:
        """Take in the messages of a request that opens with those of the last one."""
        self._add_wire(messages[len(self.messages) :])
        self.messages = list(messages)

    def replace(self, messages: list[Message]) -> bool:
        """Take in the messages of a request, of which any may have changed.

        Returns whether the window may go on with them. It may not if they lack something that it
        has seen and could have stashed, since its search would then find that.
        """
        known = self._wire
        settled = self._settled()
        self._wire, self._ends = [self._preamble], []
        self._add_wire(messages)
        self.messages = list(messages)
        if self._wire[: len(known)] == known:
            self._wire[: len(known)] = known  # the window is quickest with objects that it knows
            return True
        self._report = None
        return settled.start < settled.stop and self._wire[settled] == known[settled]

    def _settled(self) -> slice:
        """The wire messages from the end of the system prompt to that of the last response."""
        start = 0
        while start < len(self._wire) and self._wire[start].get("role") == "system":
            start += 1
        for index in reversed(range(len(self.messages))):
            if self._format.is_response(self.messages[index]):
                return slice(start, self._ends[index])
        return slice(0, 0)

    def is_at_a_prompt(self) -> bool:
        if self._wire[-1].get("role") != "user":
            return False
        content = self._wire[-1].get("content")
        return not (isinstance(content, list) and content and "tool_use_id" in content[0])

    def fit(self) -> list[Message]:
        """Return what to send of the messages that were taken in."""
        used = self._last_count()
        cache_warm = True
        if not self.history and self._lacks_a_pass():
            # The count is of fewer messages than these, and the cache holds other ones.
            used, cache_warm = None, False
        try:
            sent = self._window.fit(self._wire, used=used, cache_warm=cache_warm)
        except lcc.StashError as error:
            # To raise would lose the run's work, and the model may well take a larger request.
            if not self._has_warned:
                logging.getLogger("lcc").warning("lcc: the run goes on without a pass: %s", error)
            self._has_warned = True
            if self._window.report is self._report:
                return self._laid_out_messages()
            sent = self._window.resume(self._wire)
        return self._to_send(sent)

    def fit_quickly(self) -> list[Message] | None:
        """The same, or `None` if that might take long."""
        sent = self._window.fit_quickly(self._wire, used=self._last_count())
        return None if sent is None else self._to_send(sent)

    def _to_send(self, sent: list[Wire]) -> list[Message]:
        if self._window.report is not self._report:
            self._report = self._window.report
            self._lay_out(sent)
        return self._laid_out_messages()

    def _laid_out_messages(self) -> list[Message]:
        self.reported = None
        messages = self.messages
        start: list[Any] = [messages[each] if type(each) is int else each for each in self._layout]
        return start + messages[self._laid_out :]

    def resume(self, messages: list[Message]) -> None:
        """Take in messages for the tools to work on, and make no pass."""
        self.extend(messages)
        self._window.resume(self._wire)

    def call(self, tool: str, arguments: Mapping[str, Any] | str) -> str | list[Wire]:
        self._window.tools(self._format.dialect)
        return self._window.call(tool, arguments)

    def _add_wire(self, messages: list[Message]) -> None:
        for message in messages:
            for wire in self._format.to_wire(message):
                self._wire.append(wire | {_PLACE: len(self._wire)})
            self._ends.append(len(self._wire))

    def _last_count(self) -> int | None:
        for message in reversed(self.messages):
            if self._format.is_response(message):
                return self.reported or self._format.input_tokens(message)
        return None

    def _lacks_a_pass(self) -> bool:
        """Whether the counts in the history show a pass of which this machine has no record."""
        counts = []
        for index, message in enumerate(self.messages):
            count = self._format.is_response(message) and self._format.input_tokens(message)
            if count:
                counts.append((index, count))
        shrunk_at = None
        for (_, earlier), (index, later) in pairwise(counts):
            if later < _SHARE_AFTER_A_PASS * earlier:
                shrunk_at = index
        if shrunk_at is None:
            return False
        # A pass for that request is found in its messages, and not in those of the one before.
        end = self._ends[shrunk_at - 1]
        without_it = self._window.resume(self._wire[: end - 1])
        return self._window.resume(self._wire[:end])[:-1] == without_it

    def _lay_out(self, sent: list[Wire]) -> None:
        """Work out which of the framework's messages to send for these wire messages."""
        left: dict[int, Wire] = {}
        added_before: dict[int, list[Wire]] = {}
        added: list[Wire] = []
        for wire in sent[1:]:
            if _PLACE in wire:
                left[wire[_PLACE]] = wire
                added_before[wire[_PLACE]], added = added, []
            else:
                added.append(wire)

        self._layout = []
        for index, (start, end) in enumerate(pairwise([1, *self._ends])):
            edits = []
            has_begun = False
            for place in range(start, end):
                before, after = self._wire[place], left.get(place)
                notes = added_before.get(place, [])
                if not has_begun:
                    self._layout += map(self._format.from_wire, notes)
                edits.append(Edit(before, _as_edited(before, after), notes if has_begun else ()))
                has_begun = has_begun or after is not None
            self._add_to_layout(index, edits)
        self._layout += map(self._format.from_wire, added)
        self._laid_out = len(self._ends)

    def _add_to_layout(self, index: int, edits: list[Edit]) -> None:
        if all(edit.after is edit.before and not edit.notes for edit in edits):
            self._layout.append(index)
            return
        message = self._format.edited(self.messages[index], edits)
        if message is not None:
            self._layout.append(message)


def _as_edited(before: Wire, after: Wire | None) -> Wire | None:
    if after is None:
        return None
    if after == before:
        return before
    return {key: value for key, value in after.items() if key != _PLACE}
