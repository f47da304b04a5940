"""Divide a transcript into what search finds: calls with their results, messages and bulk."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from lcc._core.model import Argument, Block, Call, Content
from lcc._core.stubs import ID_DIGITS, blob_of, digest_of
from lcc._stash.folds import Folded, opens_part

if TYPE_CHECKING:
    from lcc._core.model import Transcript
    from lcc._stash.resolve import Stubs

_SAID_CHARACTERS = 600
_CALLS_THAT_A_REMARK_IS_ABOUT = 12
_OWN_REPLY = re.compile(r"^(?:[0-9a-f]{12}:(?:\d+:| ##) |No (?:exact )?match[ .])", re.M)


class Text(NamedTuple):
    id: str
    text: str
    """Empty for a picture."""
    is_input: bool = False
    arguments: tuple[Argument, ...] = ()


@dataclass
class Entry:
    what: str
    """`call`, or in words what else it is. It is empty for a blob of which nothing is known."""
    texts: list[Text] = field(default_factory=list)
    call: Call | None = None
    failed: bool = False
    time: str = ""
    said_before: str = ""
    said_after: str = ""
    in_context: bool = False
    """All of it is still in the context."""
    number: int = 0
    """How many calls there were up to it. The index sets this."""
    row: int = 0
    repeat: int = 0
    """How many earlier calls had its id and outputs. Some models use one id for every call."""

    @property
    def outputs(self) -> list[Text]:
        return [text for text in self.texts if not text.is_input]

    @property
    def key(self) -> str:
        """A name that is the same before and after it has left."""
        call = f"{self.call.id} {self.repeat}" if self.call else ""
        return " ".join([call, *(text.id for text in self.outputs)])

    @property
    def lacks_its_call(self) -> bool:
        return self.call is not None and not any(text.is_input for text in self.texts)


class _Item(NamedTuple):
    block: Block
    opens_part: bool
    text: Text | None
    """`None` if its blob is missing."""
    has_left: bool


def _text_of(block: Block, content: Content, blob_id: str = "") -> Text:
    blob_id = blob_id or digest_of(blob_of(content))
    text = content if isinstance(content, str) else ""
    if not isinstance(content, str) and content.media_type == "application/json":
        text = content.data.decode(errors="replace")
    return Text(blob_id[:ID_DIGITS], text, block.kind == "input", block.arguments)


def _folded_items(blocks: Iterable[Folded], blobs: Mapping[str, bytes]) -> Iterator[_Item]:
    for folded in blocks:
        block = folded.as_block("")
        text = None
        if not folded.blob or folded.blob in blobs:
            text = _text_of(block, folded.content(blobs), folded.blob)
        yield _Item(block, folded.opens_part, text, has_left=True)


def _items(transcript: Transcript, stubs: Stubs, blobs: Mapping[str, bytes]) -> Iterator[_Item]:
    """Yield every block as it was at first, those of notes in their places."""
    folded_before: dict[int, list[Folded]] = {}
    for note in stubs.notes.values():
        for folded, place in zip(note.fold.folded, note.places, strict=True):
            folded_before.setdefault(place, []).append(folded)
    previous = None
    for block in transcript.blocks:
        yield from _folded_items(folded_before.get(block.id, ()), blobs)
        is_first = opens_part(block, previous)
        previous = block
        stubbed = stubs.resolved.get(block.id)
        if block.id in stubs.dead or block.id in stubs.unknown:
            yield _Item(block, is_first, None, has_left=True)
        elif stubbed:
            text = _text_of(block, stubbed.original, stubbed.digest)
            yield _Item(block, is_first, text._replace(arguments=()), has_left=True)
        else:
            yield _Item(block, is_first, _text_of(block, block.content), has_left=False)


def _describe(block: Block) -> str:
    """What a block that is no tool's is, or an empty string if search passes over it."""
    if block.bulk:
        return "attachment"
    if block.kind == "message" and block.role != "system":
        return f"{block.role} message"
    return block.kind if block.kind == "thinking" else ""


def _entries(items: Iterable[_Item]) -> list[Entry]:
    entries = []
    waiting: dict[str, Entry] = {}
    since_remark: list[Entry] = []
    remark = ""
    for block, is_first, text, has_left in items:
        if not block.call:
            what = _describe(block)
            if what and text and text.text:
                entries.append(Entry(what, [text], time=block.time, in_context=not has_left))
            if what.endswith("message") and text and text.text:
                remark = text.text[-_SAID_CHARACTERS:]
                for entry in (
                    since_remark[-_CALLS_THAT_A_REMARK_IS_ABOUT:]
                    if block.role == "assistant"
                    else ()
                ):
                    entry.said_after = text.text[:_SAID_CHARACTERS]
                since_remark = []
            continue
        if block.call.id not in waiting or (block.kind == "input" and is_first):
            entry = Entry("call", time=block.time, in_context=True)
            if len(since_remark) < _CALLS_THAT_A_REMARK_IS_ABOUT:
                entry.said_before = remark
            waiting[block.call.id] = entry
            entries.append(entry)
            since_remark.append(entry)
        entry = waiting[block.call.id]
        entry.call = block.call
        entry.failed = entry.failed or block.failed
        entry.in_context = entry.in_context and not has_left
        if text:
            entry.texts.append(text)
    _number_repeats(entries)
    return entries


def _number_repeats(entries: Iterable[Entry]) -> None:
    counts: Counter[str] = Counter()
    for entry in entries:
        key = entry.key
        entry.repeat = counts[key]
        counts[key] += 1


def _is_worth_finding(entry: Entry) -> bool:
    """Whether it is complete, and no answer of recall or search, which would repeat the others."""
    if not entry.outputs or (entry.call and entry.call.kind == "recall"):
        return False
    return not (entry.call and _OWN_REPLY.search(entry.outputs[0].text, 0, 300))


def entries_of(transcript: Transcript, stubs: Stubs, blobs: Mapping[str, bytes]) -> list[Entry]:
    """Return a transcript's entries. `blobs` are the contents behind its notes."""
    return list(filter(_is_worth_finding, _entries(_items(transcript, stubs, blobs))))


def entries_of_fold(blocks: Iterable[Folded], blobs: Mapping[str, bytes]) -> list[Entry]:
    return list(filter(_is_worth_finding, _entries(_folded_items(blocks, blobs))))


def mark_as_left(entries: Iterable[Entry], stashed: Container[str]) -> None:
    """Mark the entries that have an output with one of these ids."""
    for entry in entries:
        if any(text.id in stashed for text in entry.outputs):
            entry.in_context = False
