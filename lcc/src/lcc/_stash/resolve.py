"""Tell our stubs from text that only looks like one, and find what they stand for."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from lcc._core.model import Block, Content, Image, Lines, Transcript
from lcc._core.stubs import (
    ID_DIGITS,
    Stub,
    claims_less_than_a_stub,
    find_stubs,
    parse_stub,
    with_stubs,
)
from lcc._core.text import count_lines, decode, split_lines
from lcc._stash.recall import as_text, unwrap_foreign
from lcc._stash.text_stubs import expand, is_part_of, standing_stubs

if TYPE_CHECKING:
    from lcc._stash.store import Store


@dataclass(frozen=True, slots=True)
class Stubbed:
    """A block that an earlier pass cut."""

    digest: str
    original: Content
    gaps: tuple[Lines, ...]
    """Empty if the whole block left."""


@dataclass
class Stubs:
    """What a transcript's stub-shaped texts turned out to be."""

    resolved: dict[int, Stubbed] = field(default_factory=dict)
    """By block id."""
    found: set[str] = field(default_factory=set)
    """The digests of the blobs behind those."""
    dead: dict[int, set[str]] = field(default_factory=dict)
    """By block id, the ids that are ours by the ledger, and whose blobs are gone."""
    unknown: dict[int, set[str]] = field(default_factory=dict)
    """By block id, the ids that may well be real, though neither ledger nor stash has them."""
    quoted: set[str] = field(default_factory=set)

    @property
    def missing(self) -> set[str]:
        return set[str]().union(*self.dead.values(), *self.unknown.values())


def explain_stubs(text: str, stubs: list[Stub], digest: str, data: bytes) -> Stubbed | None:
    """What a text stands for, if cutting this blob again gives exactly that text."""
    original: Content
    try:
        original = Image(stubs[0].media_type, data) if stubs[0].media_type else decode(data)
    except UnicodeDecodeError:
        return None
    if stubs[0].foreign:
        return Stubbed(digest, original, ()) if parse_stub(text) else None
    gaps = tuple(stub.lines for stub in stubs if stub.lines)
    size = count_lines(original) if isinstance(original, str) else 0
    previous_end = 0
    for first, last in gaps:
        if not previous_end < first <= last <= size:
            return None
        previous_end = last
    if text != with_stubs(original, digest, gaps):
        return None
    return Stubbed(digest, original, gaps)


def _by_id(stubs: list[Stub]) -> dict[str, list[Stub]]:
    grouped: dict[str, list[Stub]] = {}
    for stub in stubs:
        grouped.setdefault(stub.id[:ID_DIGITS], []).append(stub)
    return grouped


def _stand_at_their_lines(text: str, stubs: list[Stub]) -> bool:
    """Whether a pass could have written this text, as far as that shows without the blob."""
    if parse_stub(text):
        return not claims_less_than_a_stub(text)
    lines = split_lines(text)
    removed = 0
    for stub in stubs:
        if not stub.lines:
            continue
        index = stub.lines[0] - 1 - removed
        if not 0 <= index < len(lines) or parse_stub(lines[index].removesuffix("\n")) != stub:
            return False
        if claims_less_than_a_stub(lines[index]):
            return False
        removed += stub.lines[1] - stub.lines[0]
    return any(stub.lines for stub in stubs)


def _claims(transcript: Transcript) -> dict[tuple[int, str], list[Stub]]:
    """What looks like a stub of ours in calls and results, by block and id."""
    claims: dict[tuple[int, str], list[Stub]] = {}
    for block in transcript.blocks:
        if block.kind not in ("input", "output") or block.image:
            continue
        for blob_id, stubs in _by_id(find_stubs(block.text)).items():
            if _stand_at_their_lines(block.text, stubs):
                claims[block.id, blob_id] = stubs
    return claims


class _Evidence:
    """What the ledger and the stash know about some ids."""

    def __init__(self, store: Store, ids: Collection[str]) -> None:
        self._store = store
        self.calls: dict[str, set[str]] = {}
        """For each id that the ledger knows, the calls for which it was stashed."""
        for row, _ in store.ledger.lookup(ids):
            self.calls.setdefault(row.digest[:ID_DIGITS], set()).add(row.call)
        self.blobs: dict[str, dict[str, bytes]] = {}
        for digest, data in store.fetch(ids).items():
            self.blobs.setdefault(digest[:ID_DIGITS], {})[digest] = data
        self.from_elsewhere = bool(self.blobs.keys() - self.calls.keys())
        """Another machine made some of the stubs, or this one has lost its ledger."""

    def blobs_of(self, stub: Stub) -> dict[str, bytes]:
        blobs = self.blobs.get(stub.id[:ID_DIGITS], {})
        if not stub.foreign:
            return blobs
        return {digest: unwrap_foreign(self._store, data) for digest, data in blobs.items()}

    def explain(self, text: str, stubs: list[Stub]) -> Stubbed | None:
        for digest, data in self.blobs_of(stubs[0]).items():
            stubbed = explain_stubs(text, stubs, digest, data)
            if stubbed:
                return stubbed
        return None


def resolve_stubs(
    store: Store, transcript: Transcript, *, restoring: bool = False, ignore: Collection[str] = ()
) -> Stubs:
    """Find what each stub stands for, apart from those with an id in `ignore`.

    When `restoring` a plain text, a stub counts even if nothing else of its blob is there.
    """
    result = Stubs()
    for block in transcript.blocks:
        if block.kind == "text":
            _resolve_text(store, block, result, restoring)
    claims = {key: stubs for key, stubs in _claims(transcript).items() if key[1] not in ignore}
    if claims:
        _resolve_claims(store, transcript, claims, result)
    return result


def _call_of(block: Block) -> str:
    return block.call.id if block.call else ""


def _resolve_claims(
    store: Store, transcript: Transcript, claims: dict[tuple[int, str], list[Stub]], result: Stubs
) -> None:
    """The ledger knows which call each stub was made for. Without it, the calls give hints."""
    evidence = _Evidence(store, {blob_id for _, blob_id in claims})
    inputs: dict[str, list[str]] = {}
    for block in transcript.blocks:
        if block.call and block.kind == "input":
            inputs.setdefault(block.call.id, []).append(block.text)
    confirmed_ids = set()
    for number, blob_id in claims:
        if _call_of(transcript.blocks[number]) in evidence.calls.get(blob_id, ()):
            confirmed_ids.add(blob_id)
    for (number, blob_id), stubs in claims.items():
        block = transcript.blocks[number]
        call = _call_of(block)
        made_for = evidence.calls.get(blob_id, set())
        confirmed = call in made_for
        echoed = block.kind == "output" and any(blob_id in text for text in inputs.get(call, ()))
        made_for_another = bool(made_for) and not stubs[0].foreign
        if evidence.from_elsewhere:
            made_for_another = blob_id in confirmed_ids
        if not confirmed and (echoed or made_for_another):
            result.quoted.add(blob_id)
        elif blob_id not in evidence.blobs:
            lost = result.dead if confirmed else result.unknown
            lost.setdefault(number, set()).add(blob_id)
        else:
            stubbed = evidence.explain(block.text, stubs)
            if stubbed:
                result.resolved[number] = stubbed
                result.found.add(stubbed.digest)
            else:
                result.quoted.add(blob_id)
    if not result.unknown or evidence.from_elsewhere:
        return
    if confirmed_ids or store.ledger.of_session(transcript.session):
        # This ledger saw the session's passes, so it would know these ids if they were real.
        result.quoted.update(*result.unknown.values())
        result.unknown.clear()


def _resolve_text(store: Store, block: Block, result: Stubs, restoring: bool) -> None:
    """A plain text is a file, which its owner may have changed or joined to others."""
    grouped = _by_id([stub for _, _, stub in standing_stubs(block.text)])
    if not grouped:
        return
    evidence = _Evidence(store, grouped)
    for stubs in grouped.values():
        stubbed = evidence.explain(block.text, stubs)
        if stubbed:
            result.resolved[block.id] = stubbed
            result.found.add(stubbed.digest)
            return
    originals: dict[str, str] = {}
    digests: dict[str, str] = {}
    for blob_id, stubs in grouped.items():
        if "" not in evidence.calls.get(blob_id, {""}):
            continue  # made for a tool call, and pasted here
        for digest, data in evidence.blobs_of(stubs[0]).items():
            original = as_text(data)
            if original and (restoring or is_part_of(block.text, original, stubs)):
                originals[blob_id], digests[blob_id] = original, digest
    # A stub that a text already held when it was compacted is part of that text.
    inner = {stub.id[:ID_DIGITS] for text in originals.values() for stub in find_stubs(text)}
    for blob_id in grouped:
        if blob_id in inner:
            originals.pop(blob_id, None)
        elif blob_id not in evidence.blobs and "" in evidence.calls.get(blob_id, ()):
            result.dead.setdefault(block.id, set()).add(blob_id)
        elif blob_id not in evidence.blobs and restoring:
            result.unknown.setdefault(block.id, set()).add(blob_id)
    expansion = expand(block.text, originals)
    if expansion.gaps:
        result.found.update(digests[blob_id] for blob_id in originals)
        result.resolved[block.id] = Stubbed(digests[min(originals)], *expansion)
    left = {stub.id[:ID_DIGITS] for stub in find_stubs(expansion.text, anywhere=True)}
    result.quoted |= left - result.missing - inner
