"""What the agent came back to in a session, and how much of that a course still held."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from lcc._analysis.cases import is_conversation

if TYPE_CHECKING:
    from lcc._analysis.verdict.course import Change, Course
    from lcc._analysis.verdict.recording import Step
    from lcc._core.model import Block

_FAR_CALLS = 10
_KEPT_BY_A_SUMMARY = 1 / 3
"""The share of needed items in real summaries, which stands in where one cannot be read."""


class _Need(NamedTuple):
    item: str
    last_seen: int
    """The request that brought it before."""
    back: int
    """The request that brought it again."""


class Needs:
    """The values, or the lines, that the agent wrote after they were long out of sight.

    An item also counts if a tool fetched it again just before. The agent could write nothing that
    its real context had lost, so without those items a summary would seem to lose nothing.
    """

    def __init__(self, steps: Sequence[Step], find: Callable[[str], set[str]]) -> None:
        self._find = find
        self._written: set[str] = set()
        self._found: dict[str, set[str]] = {}
        for _, block in _conversation(steps):
            if block.role == "assistant":
                self._found[block.text] = find(block.text)
                self._written |= self._found[block.text]
        self._needs = self._find_needs(steps)

    def __len__(self) -> int:
        return len(self._needs)

    def _items_in(self, text: str) -> set[str]:
        """Return those items of a text that the agent wrote at any time."""
        if text not in self._found:
            self._found[text] = self._find(text) & self._written
        return self._found[text]

    def _find_needs(self, steps: Sequence[Step]) -> list[_Need]:
        needs = []
        calls = 0
        last_part = None
        last_seen: dict[str, tuple[int, int]] = {}
        returned: dict[str, tuple[int, _Need]] = {}
        for request, block in _conversation(steps):
            if block.kind == "input" and block.part != last_part:
                calls += 1
            last_part = block.part
            is_from_agent = block.role == "assistant"
            for item in self._items_in(block.text):
                calls_then, request_then = last_seen.get(item, (calls, request))
                last_seen[item] = (calls, request)
                if calls - calls_then > _FAR_CALLS and (is_from_agent or block.call):
                    returned[item] = (calls, _Need(item, request_then, request))
                if is_from_agent and item in returned:
                    calls_at_return, need = returned.pop(item)
                    if calls - calls_at_return <= _FAR_CALLS:
                        needs.append(need)
        return needs

    def kept(self, course: Course) -> float:
        """Return how many of the needs were still in the context when the agent came back."""
        requests = [change.request for change in course.changes]
        items_left: dict[int, set[str]] = {}
        kept = 0.0
        for need in self._needs:
            first = bisect_left(requests, need.last_seen)
            chance = 1.0
            for index in reversed(range(first, bisect_left(requests, need.back))):
                change = course.changes[index]
                if index not in items_left:
                    items_left[index] = self._items_left_by(change)
                if need.item in items_left[index]:
                    break
                if change.is_readable:
                    chance = 0
                    break
                chance *= _KEPT_BY_A_SUMMARY
            kept += chance
        return kept

    def _items_left_by(self, change: Change) -> set[str]:
        items: set[str] = set()
        for block in change.left:
            if block.is_sent:
                items |= self._items_in(block.text)
        return items


def _conversation(steps: Sequence[Step]) -> Iterator[tuple[int, Block]]:
    """Yield each message, call and result, with the number of the first request that held it."""
    for request, step in enumerate(steps):
        for block in filter(is_conversation, step.blocks):
            yield request, block
