"""A client's own messages as lists of parts: their blocks, and what a pass makes of them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from lcc import InputError
from lcc.plugin import (
    Block,
    Compaction,
    Edits,
    Folds,
    Note,
    Saved,
    Stretch,
    Transcript,
    Usage,
    dump_json,
    note_id,
)
from lcc_transcripts._shared.builder import Builder
from lcc_transcripts._shared.patches import patched
from lcc_transcripts._shared.records import Record, parse
from lcc_transcripts._shared.second_copies import blobs_not_in_file


class Part(NamedTuple):
    """What leaves a message as one, in the client's JSON."""

    key: str
    """Its name within the message. A note has none."""
    value: Record


@dataclass
class Message:
    key: str
    """The client's id for it. A note has none, nor has a message that an adapter cannot name."""
    role: str
    record: Record
    """All else that the client keeps of it."""
    parts: list[Part]

    @property
    def is_note(self) -> bool:
        return self.role == "note"


def text_part(text: str, key: str = "") -> Part:
    return Part(key, {"type": "text", "text": text})


def note_message(text: str) -> Message:
    return Message("", "note", {}, [text_part(text)])


def with_notes(
    messages: Sequence[Message],
    notes_after: Mapping[int, Sequence[str]],
    may_precede: Callable[[Message], bool],
) -> list[Message]:
    """Put notes among messages, as `withNotes` in adapter.mjs does.

    Each follows the message with its index, and waits for one that it `may_precede`.
    """
    result = []
    waiting: list[Message] = []
    for index, message in enumerate(messages):
        if may_precede(message):
            result += waiting
            waiting = []
        result.append(message)
        waiting += map(note_message, notes_after.get(index, ()))
    return result + waiting


class Conversation:
    """A subclass adds each message's blocks, with `(message's index, part's index)` as a cell."""

    def __init__(self, messages: Sequence[Message], builder: Builder) -> None:
        self.messages = messages
        self.builder = builder
        builder.folds = True
        self.usage: dict[str, Usage] = {}
        """By the key of its message, that of each response. The subclass fills it in."""
        self._starts: list[int] = []
        """For each message, the id of its first block."""
        self._places: list[tuple[int, int]] = []
        """For each block, the message and the part before which an insertion goes."""
        for index, message in enumerate(messages):
            self._starts.append(len(builder.blocks))
            if message.is_note:
                with builder.cell((index, 0)):
                    builder.message("user", message.parts[0].value["text"])
            else:
                self.add_blocks(index, message)
                if not self.saved_key(message):
                    self._keep_from_folding(self._starts[-1])
            self._note_places(index)
        self._places.append((len(messages), 0))

    def add_blocks(self, index: int, message: Message) -> None:
        raise NotImplementedError

    def saved_form(self, message: Message, value: Record, block: Block) -> Record:
        """Return what puts back the block's share of a part.

        That is the `part`, or a `patch` for a part that an earlier block brings back. With a
        `record`, a message that is gone altogether is made again.
        """
        return {"part": value}

    def saved_key(self, message: Message) -> str:
        """Return the name by which a saved part finds its message."""
        return message.key

    def transcript(
        self, session: str, left_out: int = 0, notices: Sequence[str] = ()
    ) -> Transcript:
        transcript = self.builder.transcript(session, left_out, notices)
        lifetimes = [usage.cache_seconds for usage in self.usage.values()]
        return replace(transcript, cache_seconds=lifetimes[-1] if lifetimes else 0)

    def stretch(
        self, session: str, new_keys: Collection[str], compaction: Compaction | None
    ) -> Stretch:
        """Return this context as a stretch, given the keys of the messages since its start."""
        transcript = self.transcript(session)
        usage = tuple(each for key, each in self.usage.items() if key in new_keys)
        summarised = 0
        if compaction and compaction.is_summary:
            summarised = len(transcript.blocks)
            for message, start in zip(self.messages, self._starts, strict=True):
                if message.key in new_keys:
                    summarised = min(summarised, start)
        return Stretch(transcript, usage, summarised, compaction or Compaction())

    def _keep_from_folding(self, start: int) -> None:
        """A restore could not find a message that has no name. A note in one may still go."""
        for block in self.builder.blocks[start:]:
            if not note_id(block.text):
                self.builder.amend(block.id, block.id + 1, foldable=False)

    def _note_places(self, index: int) -> None:
        position = 0
        for block_id in range(self._starts[index], len(self.builder.blocks)):
            cell = self.builder.cells.get(block_id)
            # A result that shares a part with its call comes after all the calls of the message.
            place = max(cell[1], position) if cell else position
            self._places.append((index, place))
            if cell:
                position = max(cell[1] + 1, position)

    def _edited_values(self, edits: Edits) -> list[list[Record]]:
        values = [[part.value for part in message.parts] for message in self.messages]
        contents = {block: content for block, content in edits.items() if content is not None}
        return self.builder.apply_edits(values, contents)

    def save(self, blocks: Collection[int], edits: Edits) -> dict[int, str]:
        """Return the JSON that puts these blocks back, as `Foldable.save` does."""
        values = self._edited_values(edits)
        saved = {}
        seen = set()
        for block_id in sorted(blocks):
            block = self.builder.blocks[block_id]
            index, position = self.builder.cells[block_id]
            if (index, position, block.kind) in seen:
                continue
            seen.add((index, position, block.kind))
            message = self.messages[index]
            names = {"message": self.saved_key(message), "key": message.parts[position].key}
            form = self.saved_form(message, values[index][position], block)
            saved[block_id] = dump_json(names | {"role": message.role} | form).decode()
        return saved

    def second_copies(self, edits: Edits, folds: Folds) -> list[str]:
        """Return what to keep with the session, so that a lost stash can be made again."""
        blobs = []
        for each in blobs_not_in_file(self.builder.blocks, edits, folds):
            blobs += each
        return blobs

    def revised(self, edits: Edits, folds: Folds) -> list[Message]:
        """Return the messages after a pass. One of which nothing is left stays, with no parts."""
        cells = self.builder.cells
        gone = {cells[block_id] for block_id in folds.removed}
        gone.update(cells[block_id] for block_id in edits if edits[block_id] is None)
        inserted: dict[tuple[int, int], list[Note | Saved]] = {}
        for block_id in sorted(folds.inserted):
            inserted.setdefault(self._places[block_id], []).extend(folds.inserted[block_id])

        sent = set(cells.values())
        roles = {self.saved_key(message): message.role for message in self.messages if message.key}
        revision = _Revision(roles)
        for index, values in enumerate(self._edited_values(edits)):
            message = self.messages[index]
            revision.begin(message, self.saved_key(message))
            for position, part in enumerate(message.parts):
                revision.insert(inserted.get((index, position), ()))
                if (index, position) not in gone:
                    revision.add(Part(part.key, values[position]), (index, position) in sent)
            revision.insert(inserted.get((index, len(values)), ()))
            revision.end()
        revision.insert(inserted.get((len(self.messages), 0), ()))
        return revision.messages


class _Revision:
    """Builds the list of messages anew, one at a time."""

    def __init__(self, roles: Mapping[str, str]) -> None:
        """`roles` are those of the present messages, by the keys that saved parts use."""
        self._roles = roles
        self.messages: list[Message] = []
        self._by_key: dict[str, Message] = {}
        self._current: Message | None = None
        self._has_sent_part = False
        self._has_named_message = False
        self._made_again: list[Message] = []
        """Messages that were gone altogether, and whose place is not yet certain."""

    def begin(self, message: Message, key: str) -> None:
        self._current = self._by_key[key] = replace(message, parts=[])
        self._has_sent_part = False

    def add(self, part: Part, is_sent: bool) -> None:
        assert self._current
        self._current.parts.append(part)
        self._has_sent_part = self._has_sent_part or is_sent

    def end(self) -> None:
        assert self._current
        if self._current.parts or not self._current.is_note:
            self.messages.append(self._current)
        self._has_named_message = self._has_named_message or bool(self._current.key)
        self._current = None

    def insert(self, insertions: Sequence[Note | Saved]) -> None:
        for what in insertions:
            if isinstance(what, Note):
                self._add_note(what.text)
            else:
                self._put_back(parse(what.json.encode()))

    def _add_note(self, text: str) -> None:
        """Add a note as a message, or as a part where it has no message of its own to follow."""
        if self._current and (self._has_sent_part or not self._has_named_message):
            self.add(text_part(text), is_sent=True)
        else:
            self.messages.append(note_message(text))

    def _move_before(self, emptied: Message) -> None:
        """Move the messages that were made again before one that stayed, but came after them."""
        places = {id(message): place for place, message in enumerate(self.messages)}
        place = places.get(id(emptied), len(self.messages))
        for message in self._made_again:
            if places[id(message)] > place:
                self.messages.insert(place, self.messages.pop(places[id(message)]))
                place += 1
        self._made_again = []

    def _put_back(self, saved: Record) -> None:
        if self._roles.get(saved["message"], saved["role"]) != saved["role"]:
            raise InputError(f"message {saved['message']} was changed since a note took its place")
        message = self._by_key.get(saved["message"])
        if message is None:
            message = Message(saved["message"], saved["role"], saved.get("record", {}), [])
            self._by_key[message.key] = message
            self.messages.append(message)
            self._made_again.append(message)
        elif self._made_again and message is not self._made_again[-1]:
            self._move_before(message)
        if "part" in saved:
            message.parts.append(Part(saved["key"], saved["part"]))
            return
        for position in reversed(range(len(message.parts))):
            key, value = message.parts[position]
            if key == saved["key"]:
                message.parts[position] = Part(key, patched(value, saved["patch"]))
                return
