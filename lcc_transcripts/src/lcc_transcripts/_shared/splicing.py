"""Take parts out of a list of API messages, put notes among them, and put the parts back.

A *cell* is what holds one part: a block of a message's content, one of its `tool_calls`, or the
whole message. A *sliver* is a copy of a message that has only one of its cells.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from lcc.plugin import Folds, Note, Saved, dump_json
from lcc_transcripts._shared.records import Record, parse
from lcc_transcripts._shared.slots import JsonPath

_CELL_KEYS = ("content", "tool_calls")


class Placed(NamedTuple):
    """A message of the result."""

    message: Any
    origin: int | None = None
    """The index of the message that it is, or is a part of. `None` if it is all new."""
    saved: Record | None = None
    """What its first restored part was saved as, with any keys that the reader added to that."""
    joins_previous: bool = False
    joins_next: bool = False

    @property
    def is_note(self) -> bool:
        return self.origin is None and self.saved is None


def user_note(text: str) -> Record:
    """Return a note as a message that Anthropic's, OpenAI's and the AI SDK's APIs all take."""
    return {"role": "user", "content": text}


def dump_saved(saved: Mapping[int, Record]) -> dict[int, str]:
    """Return what `Splicer.save` gave in the form that the host takes."""
    return {block_id: dump_json(record).decode() for block_id, record in saved.items()}


class Splicer:
    def __init__(
        self,
        messages: Sequence[Any],
        message_of: Sequence[int],
        cells: Mapping[int, JsonPath],
        blanks_after: Mapping[int, Sequence[int]] | None = None,
    ) -> None:
        """`message_of` has the index of each block's message, and `cells` the path of its cell.

        A path is `(index,)`, `(index, key)` or `(index, key, position)`. A block with no cell is
        in the fields around the cells, and leaves with the last of them. `blanks_after` has, by
        a message's index, the blank messages that leave with its last cell and so keep their place.
        """
        self._blanks_after = blanks_after or {}
        self._messages = messages
        self._message_of = message_of
        self._cells_of_message: dict[int, dict[JsonPath, list[int]]] = {}
        for block_id, cell in cells.items():
            self._cells_of_message.setdefault(cell[0], {}).setdefault(cell, []).append(block_id)

    def save(self, blocks: Collection[int]) -> dict[int, Record]:
        """Return what would put each cell back, by the id of its first block."""
        saved = {}
        for index in sorted({self._message_of[block_id] for block_id in blocks}):
            slivers = self._slivers(index)
            for place, (block_ids, sliver) in enumerate(slivers):
                if block_ids and block_ids[0] in blocks:
                    saved[block_ids[0]] = {
                        "message": sliver,
                        "joins_previous": place > 0,
                        "joins_next": place < len(slivers) - 1,
                    }
                    if place == len(slivers) - 1 and index in self._blanks_after:
                        blanks = [self._messages[each] for each in self._blanks_after[index]]
                        saved[block_ids[0]]["blanks_after"] = blanks
        return saved

    def splice(self, folds: Folds, make_note: Callable[[str], Record] = user_note) -> list[Placed]:
        """Return the messages with the folds applied. An untouched one is the same object."""
        result: list[Placed] = []
        for placed in _with_notes_inside(list(self._pieces(folds, make_note))):
            joined = _join(result[-1], placed) if result else None
            if joined:
                result[-1] = joined
            else:
                result.append(placed)
        return result

    def _pieces(self, folds: Folds, make_note: Callable[[str], Record]) -> Iterator[Placed]:
        """Yield what is inserted, the slivers that stay of touched messages, and all others."""
        touched: dict[int, list[int]] = {}
        for block_id in sorted(folds.removed | folds.inserted.keys()):
            if block_id < len(self._message_of):
                touched.setdefault(self._message_of[block_id], []).append(block_id)

        def inserted_before(block_id: int) -> Iterator[Placed]:
            for what in folds.inserted.get(block_id, ()):
                yield from _placed(what, make_note)

        blanks_that_leave: Sequence[int] = ()
        for index, message in enumerate(self._messages):
            if index in blanks_that_leave:
                continue
            waiting = touched.get(index, [])
            is_first = [each for each in waiting if self._opens_message(each)]
            if waiting == is_first and folds.removed.isdisjoint(waiting):
                for block_id in waiting:
                    yield from inserted_before(block_id)
                yield Placed(message, index)
                continue
            for block_ids, sliver in self._slivers(index):
                while waiting and (not block_ids or waiting[0] <= block_ids[-1]):
                    yield from inserted_before(waiting.pop(0))
                if block_ids and block_ids[0] in folds.removed:
                    blanks_that_leave = self._blanks_after.get(index, ())
                else:
                    blanks_that_leave = ()
                    yield Placed(sliver, index)
            for block_id in waiting:
                yield from inserted_before(block_id)
        yield from inserted_before(len(self._message_of))

    def _opens_message(self, block_id: int) -> bool:
        return block_id == 0 or self._message_of[block_id - 1] != self._message_of[block_id]

    def _slivers(self, index: int) -> list[tuple[list[int], Any]]:
        """Divide a message, and return each sliver with the ids of its blocks."""
        message = self._messages[index]
        cells = self._cells_of_message.get(index, {})
        if len(cells) <= 1 and all(len(cell) == 1 for cell in cells):
            return [(cells.get((index,), []), message)]
        keys = [key for key in _CELL_KEYS if any(cell[1] == key for cell in cells)]
        slivers = []
        for key in keys:
            shell = dict(message)
            if key == "content" and "tool_calls" in keys:
                del shell["tool_calls"]
            elif key != "content" and "content" in keys:
                shell["content"] = None
            for block_ids, value in _values_of_cells(message[key], (index, key), cells):
                slivers.append((block_ids, shell | {key: value}))
        return slivers


def _values_of_cells(
    value: Any, path: JsonPath, cells: Mapping[JsonPath, list[int]]
) -> list[tuple[list[int], Any]]:
    """Divide a field into its cells. A blank text goes with a neighbour, so is never left alone."""
    if path in cells:
        return [(cells[path], value)]
    values: list[tuple[list[int], Any]] = []
    blanks: list[Any] = []
    for position, element in enumerate(value):
        if (*path, position) in cells:
            values.append((cells[(*path, position)], [*blanks, element]))
            blanks = []
        else:
            blanks.append(element)
    values[-1][1].extend(blanks)
    return values


def _placed(what: Note | Saved, make_note: Callable[[str], Record]) -> Iterator[Placed]:
    if isinstance(what, Note):
        yield Placed(make_note(what.text))
        return
    saved = parse(what.json.encode())
    flags = saved.get("joins_previous", False), saved.get("joins_next", False)
    yield Placed(saved["message"], None, saved, *flags)
    for blank in saved.get("blanks_after", ()):
        yield Placed(blank, None, saved)


def _with_notes_inside(pieces: list[Placed]) -> Iterator[Placed]:
    """Make a note between two slivers of one message a block of it, so the message stays one."""
    for place, piece in enumerate(pieces):
        if not (piece.is_note and 0 < place < len(pieces) - 1):
            yield piece
            continue
        before, after = pieces[place - 1], pieces[place + 1]
        if before.origin is None or before.origin != after.origin:
            yield piece
            continue
        content = piece.message["content"]
        if isinstance(content, str):
            types = {block.get("type") for block in after.message["content"]}
            is_responses = any(str(kind).startswith("input_") for kind in types - {"input_audio"})
            content = [{"type": "input_text" if is_responses else "text", "text": content}]
        yield Placed(before.message | {"content": content}, before.origin)


def _join(first: Placed, second: Placed) -> Placed | None:
    """Return two neighbours as one message, if they are parts of one."""
    is_same = first.origin is not None and first.origin == second.origin
    if not (is_same or first.joins_next or second.joins_previous):
        return None
    if first.is_note or second.is_note or first.message.get("role") != second.message.get("role"):
        return None
    message = dict(first.message)
    for key, value in second.message.items():
        held = message.get(key)
        # A blank text beside Chat's calls is no cell, so each of their slivers has it.
        is_shared = key == "content" and held == value and first.message.get("tool_calls")
        if key not in _CELL_KEYS or not value or is_shared:
            message.setdefault(key, value)
        elif isinstance(held, list) and isinstance(value, list):
            message[key] = held + value
        elif not held:
            message[key] = value
        else:
            return None
    origin = second.origin if first.origin is None else first.origin
    return Placed(
        message, origin, first.saved or second.saved, first.joins_previous, second.joins_next
    )


def after_removals(
    folds: Folds, removed: Collection[int], block_count: int
) -> tuple[Folds, list[int]]:
    """Renumber folds for a transcript from which some blocks are gone, such as thinking.

    Also returns, for each id that is left, the id that it had.
    """
    old_ids: list[int] = []
    new_ids = []
    for block_id in range(block_count):
        new_ids.append(len(old_ids))
        if block_id not in removed:
            old_ids.append(block_id)
    new_ids.append(len(old_ids))
    inserted: dict[int, list[Note | Saved]] = {}
    for block_id in sorted(folds.inserted):
        inserted.setdefault(new_ids[block_id], []).extend(folds.inserted[block_id])
    return Folds(frozenset(new_ids[block_id] for block_id in folds.removed), inserted), old_ids
