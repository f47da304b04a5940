"""Tell our stubs from text that only looks like one, and find what they stand for."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from lcc._model import Content, Image, Lines, Transcript
from lcc._recall import unwrap_foreign
from lcc._stubs import ID_DIGITS, Stub, find_stubs, parse_stub, with_stubs
from lcc._text import count_lines, decode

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
    """Naming nothing here: quoted, or written with a stash that this machine does not know."""


def explain_stubs(
    text: str, stubs: list[Stub], digest: str, data: bytes, *, may_grow: bool = False
) -> Stubbed | None:
    """The blob explains a text only if cutting the blob again gives exactly that text.

    With `may_grow` more may follow, as in a log that was appended to afterwards.
    """
    original: Content
    try:
        original = Image(stubs[0].media_type, data) if stubs[0].media_type else decode(data)
    except UnicodeDecodeError:
        return None
    if stubs[0].foreign:
        return Stubbed(digest, original, ()) if parse_stub(text) else None
    gaps = tuple(stub.lines for stub in stubs if stub.lines)
    ends = [0, *(end for gap in gaps for end in gap)]
    size = count_lines(original) if isinstance(original, str) else 0
    if ends != sorted(ends) or ends[-1] > size or 0 in ends[1:] or len(set(gaps)) < len(gaps):
        return None
    expected = with_stubs(original, digest, gaps)
    if text == expected:
        return Stubbed(digest, original, gaps)
    if may_grow and isinstance(original, str) and text.startswith(expected):
        return Stubbed(digest, original + text[len(expected) :], gaps or ((1, size),))
    return None


def resolve_stubs(store: Store, transcript: Transcript) -> Stubs:
    shaped = {
        block: stubs
        for block in transcript.blocks
        if block.kind in ("input", "output", "text") and (stubs := find_stubs(block.text))
    }
    result = Stubs()
    if not shaped:
        return result
    ids = {stub.id[:ID_DIGITS] for stubs in shaped.values() for stub in stubs}
    calls: dict[str, set[str]] = {}
    for row, _ in store.ledger.lookup(ids):
        calls.setdefault(row.digest[:ID_DIGITS], set()).add(row.call)
    blobs: dict[str, list[tuple[str, bytes]]] = {}
    for digest, data in store.fetch(ids).items():
        blobs.setdefault(digest[:ID_DIGITS], []).append((digest, data))
    for block, stubs in shaped.items():
        by_id: dict[str, list[Stub]] = {}
        for stub in stubs:
            by_id.setdefault(stub.id[:ID_DIGITS], []).append(stub)
        for blob_id, own in by_id.items():
            # A real stub in the result of another call is a quotation.
            if blob_id in calls and (block.call.id if block.call else "") not in calls[blob_id]:
                continue
            for digest, data in blobs.get(blob_id, ()):
                original = unwrap_foreign(store, data) if own[0].foreign else data
                grows = block.kind == "text"
                if stubbed := explain_stubs(block.text, own, digest, original, may_grow=grows):
                    result.resolved[block.id] = stubbed
            if blob_id not in blobs and (own[0].lines or parse_stub(block.text)):
                (result.dead if blob_id in calls else result.unknown)[block.id] = blob_id
    for block_id in result.resolved:
        result.dead.pop(block_id, None)
        result.unknown.pop(block_id, None)
    return result
