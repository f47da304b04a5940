"""Tell our stubs from text that only looks like one, and find what they stand for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from lcc._model import Content, Image, Lines, Transcript
from lcc._recall import unwrap_foreign
from lcc._stubs import ID_DIGITS, Stub, find_stubs, parse_stub, with_stubs, write_stub
from lcc._text import count_lines, decode, split_lines

if TYPE_CHECKING:
    from lcc._storage.store import Store


@dataclass(frozen=True, slots=True)
class Stubbed:
    """A block that an earlier pass cut."""

    digest: str
    original: Content
    gaps: tuple[Lines, ...]
    """Empty if the whole block left."""


@dataclass
class Stubs:
    """What a transcript's stub-shaped texts turned out to be, by block id."""

    resolved: dict[int, Stubbed] = field(default_factory=dict)
    dead: dict[int, str] = field(default_factory=dict)
    """Ours by the ledger, but the blob is gone."""
    unknown: dict[int, str] = field(default_factory=dict)
    """Left as text: quoted, or written with a stash that this machine does not know."""


def _in_edited_text(text: str, digest: str, blob: str, gaps: Sequence[Lines]) -> Stubbed | None:
    """A compacted text that was edited or appended to still has most of the lines that stayed."""
    lines = split_lines(blob)
    gone = {number for first, last in gaps for number in range(first, last + 1)}
    stayed = {line.strip() for number, line in enumerate(lines, 1) if number not in gone} - {""}
    present = stayed.intersection(map(str.strip, text.split("\n")))
    if 2 * len(present) < len(stayed):
        return None
    pieces, moved, position, line = [], [], 0, 1
    for first, last in gaps:
        removed = "".join(lines[first - 1 : last])
        stub = write_stub(removed, digest, (first, last))
        if (start := text.find(stub, position)) < 0:
            return None
        pieces += [text[position:start], removed]
        line += pieces[-2].count("\n")
        moved.append((line, line + last - first))
        line += removed.count("\n")
        position = start + len(stub)
        if removed.endswith("\n"):
            position += next(
                (len(end) for end in ("\n", "\r\n") if text.startswith(end, position)), 0
            )
    return Stubbed(digest, "".join(pieces) + text[position:], tuple(moved))


def explain_stubs(
    text: str, stubs: list[Stub], digest: str, data: bytes, *, editable: bool = False
) -> Stubbed | None:
    """The blob explains a text if cutting the blob again gives exactly that text.

    An `editable` one is a file, which its owner may have changed since.
    """
    original: Content
    try:
        original = Image(stubs[0].media_type, data) if stubs[0].media_type else decode(data)
    except UnicodeDecodeError:
        return None
    if stubs[0].foreign:
        return Stubbed(digest, original, ()) if parse_stub(text) else None
    gaps = tuple(stub.lines for stub in stubs if stub.lines)
    size = count_lines(original) if isinstance(original, str) else 0
    ends = [0, *(last for _, last in gaps)]
    if not all(end < first <= last <= size for end, (first, last) in zip(ends, gaps, strict=False)):
        return None
    if text == (written := with_stubs(original, digest, gaps)):
        return Stubbed(digest, original, gaps)
    if not (editable and isinstance(original, str)):
        return None
    if gaps:
        return _in_edited_text(text, digest, original, gaps)
    if not text.startswith(written):
        return None
    # All of it had left, and more was appended. The first new line shares the stub's.
    added = text[len(written) :]
    first_line = count_lines(original + split_lines(added)[0])
    return Stubbed(digest, original + added, ((1, first_line),))


def _shaped(transcript: Transcript) -> dict[tuple[int, str], list[Stub]]:
    """What looks like a stub, by block and id."""
    found: dict[tuple[int, str], list[Stub]] = {}
    for block in transcript.blocks:
        for stub in find_stubs(block.text) if block.kind in ("input", "output", "text") else ():
            opens_a_text = block.kind == "text" and block.text.startswith("[removed: ")
            if stub.lines or opens_a_text or parse_stub(block.text):
                found.setdefault((block.id, stub.id[:ID_DIGITS]), []).append(stub)
    return found


def resolve_stubs(store: Store, transcript: Transcript, *, from_elsewhere: bool = False) -> Stubs:
    """The ledger knows which call each stub was made for, unless another machine made them."""
    shaped, result = _shaped(transcript), Stubs()
    if not shaped:
        return result
    ids = {blob_id for _, blob_id in shaped}
    calls: dict[str, set[str]] = {}
    for row, _ in store.ledger.lookup(ids):
        calls.setdefault(row.digest[:ID_DIGITS], set()).add(row.call)
    blobs: dict[str, list[tuple[str, bytes]]] = {}
    for digest, data in store.fetch(ids).items():
        blobs.setdefault(digest[:ID_DIGITS], []).append((digest, data))
    from_elsewhere = from_elsewhere or bool(blobs.keys() - calls.keys())
    for (number, blob_id), stubs in shaped.items():
        block = transcript.blocks[number]
        made_here = (block.call.id if block.call else "") in calls.get(blob_id, ())
        for digest, data in blobs.get(blob_id, ()) if made_here or from_elsewhere else ():
            original = unwrap_foreign(store, data) if stubs[0].foreign else data
            editable = block.kind == "text"
            if stubbed := explain_stubs(block.text, stubs, digest, original, editable=editable):
                result.resolved[number] = stubbed
        (result.dead if made_here and blob_id not in blobs else result.unknown)[number] = blob_id
    for number in result.resolved:
        result.dead.pop(number, None)
        result.unknown.pop(number, None)
    return result
