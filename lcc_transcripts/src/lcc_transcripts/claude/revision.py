"""The records of a context once a pass or a restore has edited and folded them."""

from __future__ import annotations

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from lcc.plugin import Edits, Folds, Note, Saved, dump_json
from lcc_transcripts._shared.builder import Builder
from lcc_transcripts._shared.media import build_media
from lcc_transcripts._shared.records import Line, Record, as_dict, as_list, parse
from lcc_transcripts._shared.slots import JsonPath
from lcc_transcripts._shared.splicing import Placed, Splicer, after_removals
from lcc_transcripts.claude.nodes import MESSAGE_TYPES, SYNTHETIC, Node, node_of
from lcc_transcripts.claude.records import (
    assistant_record,
    content_of,
    derived_uuid,
    note_record,
    shared_fields,
    user_record,
    with_content,
)
from lcc_transcripts.claude.responses import join_responses
from lcc_transcripts.claude.state import drop_repeated_output


class Context(NamedTuple):
    """The live records of a session file, and the blocks that were made from them."""

    nodes: list[Node]
    records: list[Record]
    """Of each, only the fields from which blocks are made."""
    builder: Builder
    block_starts: list[int]
    """For each record, and for the end, how many blocks come before it."""


class Revised(NamedTuple):
    nodes: list[Node]
    """In order. A record that the file does not have has the line number 0."""
    changed: dict[Node, Record]
    """Each record that the file does not have in this form."""


class Revision:
    """A context with edits applied, from which parts can be saved, taken out and put back.

    `read` gives the whole of a live record.
    """

    def __init__(self, context: Context, edits: Edits, read: Callable[[Node], Record]) -> None:
        self._context = context
        self._nodes = context.nodes
        self._read = read
        self._edits = edits
        self._edited = context.builder.apply_edits(context.records, edits)
        self._removed_thinking = {each for each, content in edits.items() if content is None}
        self._sent: list[int] = []
        """The index of each record that has blocks. The splicer is given only these."""
        self._unsent: list[int] = []
        for index, record in enumerate(self._edited):
            if record is not context.records[index] and content_of(record) == []:
                continue  # it had nothing but thinking, which is taken out
            if self._block_ids(index):
                self._sent.append(index)
            else:
                self._unsent.append(index)
        self._messages = [self._as_message(index) for index in self._sent]

    def _block_ids(self, index: int) -> list[int]:
        """The ids of a record's blocks, without the thinking that is taken out."""
        starts = self._context.block_starts
        block_ids = range(starts[index], starts[index + 1])
        return [each for each in block_ids if each not in self._removed_thinking]

    def _is_one_cell(self, index: int) -> bool:
        """Whether a record is no message, and leaves only as a whole."""
        return self._context.builder.cells.get(self._context.block_starts[index]) == (index,)

    def _as_message(self, index: int) -> Record:
        if self._is_one_cell(index):
            return {"role": "system", "content": None}
        role = "assistant" if self._nodes[index].type == "assistant" else "user"
        return {"role": role, "content": content_of(self._edited[index])}

    def _splicer(self) -> Splicer:
        """A splicer that numbers the blocks as `after_removals` does."""
        old_cells = self._context.builder.cells
        starts = self._context.block_starts
        message_of: list[int] = []
        cells: dict[int, JsonPath] = {}
        for place, index in enumerate(self._sent):
            removed_before = 0
            for block_id in range(starts[index], starts[index + 1]):
                if block_id in self._removed_thinking:
                    removed_before += 1
                    continue
                if block_id in old_cells:
                    cells[len(message_of)] = _in_message(old_cells[block_id], place, removed_before)
                message_of.append(place)
        return Splicer(self._messages, message_of, cells)

    def _renumbered(self, folds: Folds) -> tuple[Folds, list[int]]:
        return after_removals(folds, self._removed_thinking, self._context.block_starts[-1])

    def _edited_record(self, index: int) -> Record:
        """The whole of a live record, with the edits."""
        record = self._read(self._nodes[index])
        for key, value in self._edited[index].items():
            if value is self._context.records[index][key]:
                continue
            if key == "message":
                record = with_content(record, value["content"])
            else:
                record[key] = value
        if self._nodes[index].type in MESSAGE_TYPES:
            drop_repeated_output(record, self._context.builder.calls)
        return record

    # Saving

    def save(self, blocks: Collection[int]) -> dict[int, Record]:
        """Return what would put each of these parts back, by the id of its first block."""
        folds, old_ids = self._renumbered(Folds(frozenset(blocks)))
        builder = self._context.builder
        followers = self._followers()
        saved = {}
        for new_id, part in self._splicer().save(folds.removed).items():
            block_id = old_ids[new_id]
            index = builder.cells[block_id][0]
            record = self._edited_record(index)
            if self._is_one_cell(index):
                part["message"] = {"role": "user", "content": self._sent_content(index)}
            else:
                record = with_content(record, None)
            if builder.blocks[block_id].role == "system":
                part["injected"] = True
            record.pop("parentUuid", None)
            part["record"] = record
            part["is_whole_record"] = self._is_one_cell(index)
            part["followers"] = followers.get(index, [])
            saved[block_id] = part
        return saved

    def _sent_content(self, index: int) -> list[Record]:
        """What is sent for a record that is no message, for a reader that has only messages."""
        content: list[Record] = []
        for block_id in self._block_ids(index):
            block = self._context.builder.blocks[block_id]
            sent = self._edits.get(block_id) or block.content
            if isinstance(sent, str):
                content.append({"type": "text", "text": sent})
            else:
                content.append(build_media(sent, "text"))
        return content

    def _followers(self) -> dict[int, list[str]]:
        """For each record with blocks, the uuids of those without any that come right after it.

        They stay when it folds, and go back behind it when it is restored.
        """
        followers: dict[int, list[str]] = {}
        for index in self._unsent:
            place = bisect_left(self._sent, index)
            if place:
                followers.setdefault(self._sent[place - 1], []).append(self._nodes[index].uuid)
        return followers

    # Folding and restoring

    def revised(self, folds: Folds | None) -> Revised:
        """Return the records with the edits, and with `folds` if there are any."""
        folds, _ = self._renumbered(folds or Folds())
        pieces = self._splicer().splice(_with_records(folds, self._context.builder.model))
        unsent, followers = self._unsent_by_place(pieces)
        revised = Revised([], {})
        uuids = {node.uuid for node in self._nodes}
        restored = set()
        for place, next_index in enumerate(self._next_live_indexes(pieces)):
            piece = pieces[place]
            while unsent and unsent[0] < next_index:
                revised.nodes.append(self._nodes[unsent.popleft()])
            if piece.origin is None:
                node = self._add_new(revised, piece, next_index, uuids)
            else:
                node = self._add_live(revised, piece.origin, piece.message)
            if piece.saved:
                restored.add(node)
            revised.nodes.extend(followers.get(place, ()))
        revised.nodes.extend(self._nodes[index] for index in unsent)
        if restored:
            join_responses(revised.nodes, revised.changed, restored, self._read)
        return revised

    def _next_live_indexes(self, pieces: Sequence[Placed]) -> list[int]:
        """For each piece, the index of the live record that it is, or else of the next one."""
        indexes = []
        index = len(self._nodes)
        for piece in reversed(pieces):
            if piece.origin is not None:
                index = self._sent[piece.origin]
            indexes.append(index)
        return indexes[::-1]

    def _unsent_by_place(
        self, pieces: Sequence[Placed]
    ) -> tuple[deque[int], dict[int, list[Node]]]:
        """The indexes of the unsent records that stay put, and the others by the piece they follow.

        Where two pieces name one, it followed the later until that had folded.
        """
        place_of = {}
        for place, piece in enumerate(pieces):
            for uuid in as_list(as_dict(piece.saved).get("followers")):
                place_of[uuid] = place
        staying: deque[int] = deque()
        followers: dict[int, list[Node]] = {}
        for index in self._unsent:
            node = self._nodes[index]
            if node.uuid in place_of:
                followers.setdefault(place_of[node.uuid], []).append(node)
            else:
                staying.append(index)
        return staying, followers

    def _add_live(self, revised: Revised, origin: int, message: Record) -> Node:
        """Add a record that the file has, with the content of `message`."""
        index = self._sent[origin]
        node = self._nodes[index]
        if message is not self._messages[origin]:
            record = with_content(self._edited_record(index), message["content"])
            node = _node_with(record, node.line)
            revised.changed[node] = record
        elif self._edited[index] is not self._context.records[index]:
            revised.changed[node] = self._edited_record(index)
        revised.nodes.append(node)
        return node

    def _add_new(self, revised: Revised, piece: Placed, next_index: int, uuids: set[str]) -> Node:
        """Add a note or a restored record, under a uuid that is not yet among `uuids`."""
        if piece.saved is None:
            own = note_record(piece.message["content"])
        elif piece.saved.get("is_whole_record"):
            own = piece.saved["record"]
        else:
            own = with_content(piece.saved["record"], piece.message["content"])
        neighbour = self._nodes[min(next_index, len(self._nodes) - 1)]
        shared = shared_fields(self._read(neighbour))
        if "uuid" in own:
            # It may have been saved in another session, of which this one is a copy.
            shared = {key: shared[key] for key in shared.keys() & {"sessionId"}}
        record: Record = {"parentUuid": None, **own, **shared, "isSidechain": neighbour.sidechain}
        if "uuid" not in record or record["uuid"] in uuids:
            record["uuid"] = derived_uuid(self._nodes[-1].uuid, ascii((len(uuids), piece.message)))
        uuids.add(record["uuid"])
        node = _node_with(record, 0)
        revised.nodes.append(node)
        revised.changed[node] = record
        return node


def _node_with(record: Record, line: int) -> Node:
    return node_of(Line(number=line, offset=0, size=0, record=record))


def _in_message(cell: JsonPath, place: int, removed_before: int) -> JsonPath:
    """A cell's path in the list of messages, from its path in the list of records."""
    if len(cell) == 1:
        return (place,)
    _index, _outer, _inner, *position = cell
    if position:
        return (place, "content", position[0] - removed_before)
    return (place, "content")


def _with_records(folds: Folds, model: str) -> Folds:
    """Return the folds with a record in each part that the plugin saved, which has none."""
    inserted: dict[int, list[Note | Saved]] = {}
    for block_id, entering in folds.inserted.items():
        inserted[block_id] = []
        for what in entering:
            if isinstance(what, Saved):
                what = _with_record(what, model)
            inserted[block_id].append(what)
    return replace(folds, inserted=inserted)


def _with_record(saved: Saved, model: str) -> Saved:
    part = parse(saved.json.encode())
    if "record" in part:
        return saved
    message = part["message"]
    is_injected = bool(part.get("injected"))
    if message["role"] == "assistant":
        part["record"] = assistant_record(None, model or SYNTHETIC)
    else:
        part["record"] = user_record(None, is_injected=is_injected)
    # One message of a request is many records. Only the parts of a prompt share one.
    types = {as_dict(block).get("type") for block in as_list(message["content"])}
    if message["role"] == "assistant" or is_injected or "tool_result" in types:
        part["joins_previous"] = part["joins_next"] = False
    return Saved(dump_json(part).decode())
