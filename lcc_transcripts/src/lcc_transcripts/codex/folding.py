"""Take folded parts out of a thread's items, put notes among them, and put the parts back."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from lcc.plugin import Folds
from lcc_transcripts._shared.records import Record, as_dict, as_list
from lcc_transcripts._shared.slots import JsonPath
from lcc_transcripts._shared.splicing import Placed, Splicer, dump_saved
from lcc_transcripts.codex.history import Item, history_of
from lcc_transcripts.codex.notes import ANNOTATIONS, KINDS, NOTE_KIND, note_item
from lcc_transcripts.codex.records import OWN_KEY, is_item

_ANNOTATIONS_OF_NOTE: Record = {
    KINDS: NOTE_KIND,
    "content_item_metadata": {"provenance": {"type": "harness", "hook": False}},
}
"""The lists that have an entry for each part of a message, with the entries for a note."""


class Located(NamedTuple):
    """An item, and where in a rollout it belongs. One that is new or restored has no `path`."""

    item: Item
    line: Record
    """The record that it had to itself, without the payload. Empty if it had none."""
    position: int
    """How many of the live records that are no items come before it."""


class FoldableHistory:
    """The items of some records, with the places of their blocks."""

    def __init__(
        self, records: Sequence[Record], item_of: Sequence[int], cells: Mapping[int, JsonPath]
    ) -> None:
        """`item_of` has the index of each block's item. `cells` start at the list of items."""
        self._located = _locate(records)
        self._item_of = item_of
        self._messages = [_with_annotated_parts(each.item.value) for each in self._located]
        self._splicer = Splicer(self._messages, item_of, cells)

    def save(self, blocks: Collection[int]) -> dict[int, str]:
        saved = self._splicer.save(blocks)
        for block_id, record in saved.items():
            item, line, position = self._located[self._item_of[block_id]]
            record.update(metadata=item.metadata, model=item.model, limit=item.limit)
            record.update(line=line, position=position)
        return dump_saved(saved)

    def splice(self, folds: Folds) -> list[Located]:
        return [self._as_located(placed) for placed in self._splicer.splice(folds)]

    def _as_located(self, placed: Placed) -> Located:
        if placed.origin is not None:
            located = self._located[placed.origin]
            if placed.message is self._messages[placed.origin]:
                return located
            value = _with_annotations_listed(placed.message)
            return located._replace(item=located.item._replace(value=value))
        saved = placed.saved
        if saved is None:
            return Located(Item((), note_item(placed.message["content"]), {}), {}, 0)
        value = _with_annotations_listed(placed.message)
        item = Item((), value, saved["metadata"], saved["model"], saved["limit"])
        return Located(item, saved["line"], saved["position"])


def _locate(records: Sequence[Record]) -> list[Located]:
    """Return the items of these records, each with its place among the other records."""
    items_of_record: dict[int, list[Item]] = {}
    for item in history_of(records):
        items_of_record.setdefault(item.record_index, []).append(item)
    located = []
    position = 0
    for index, record in enumerate(records):
        line: Record = {}
        if is_item(record) and "payload" in record:
            line = record | {"payload": None}
        for item in items_of_record.get(index, ()):
            located.append(Located(item, line, position))
        if index not in items_of_record or record.get("type") == "compacted":
            position += 1
    return located


def _with_annotated_parts(item: Record) -> Record:
    """Give each part of a message its own annotations, so that they leave and return with it."""
    content = as_list(item.get("content"))
    annotations = as_dict(item.get(ANNOTATIONS))
    lists = {}
    for name in _ANNOTATIONS_OF_NOTE:
        if len(as_list(annotations.get(name))) == len(content):
            lists[name] = as_list(annotations.get(name))
    if not (content and lists and all(map(as_dict, content))):
        return item
    parts = []
    for place, part in enumerate(content):
        parts.append(part | {OWN_KEY: {name: entries[place] for name, entries in lists.items()}})
    return item | {"content": parts}


def _with_annotations_listed(item: Record) -> Record:
    """Undo `_with_annotated_parts`. A part that has none is a note inside a prompt."""
    content = as_list(item.get("content"))
    names: Record = {}
    for part in content:
        names.update(as_dict(as_dict(part).get(OWN_KEY)))
    if not names:
        return item
    lists: dict[str, list[object]] = {name: [] for name in names}
    parts = [dict(part) for part in content]
    for part in parts:
        own = _ANNOTATIONS_OF_NOTE | part.pop(OWN_KEY, {})
        for name, entries in lists.items():
            entries.append(own[name])
    return item | {"content": parts, ANNOTATIONS: as_dict(item.get(ANNOTATIONS)) | lists}
