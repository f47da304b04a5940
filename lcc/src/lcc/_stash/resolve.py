"""Tell our stubs from text that only looks like one, and find what they stand for."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from lcc._core.edits import may_hold_stubs
from lcc._core.model import Block, Content, Image, Lines, Transcript
from lcc._core.stubs import (
    ID_DIGITS,
    Stub,
    claims_less_than_a_stub,
    find_stubs,
    note_id,
    parse_stub,
    with_stubs,
)
from lcc._core.text import count_lines, split_lines
from lcc._core.text_files import text_of_blob
from lcc._core.text_map import TextMap
from lcc._stash.ids import short_ids
from lcc._stash.recall import as_text, follow_foreign_stubs
from lcc._stash.text_stubs import Cut, cuts_if_unchanged, expand, is_part_of, standing_stubs

if TYPE_CHECKING:
    from lcc._core.source import Source
    from lcc._stash.notes import ResolvedNote
    from lcc._stash.store import Store


@dataclass(frozen=True, slots=True)
class Stubbed:
    """What a block with stubs stands for."""

    digest: str
    original: Content
    removed: tuple[Lines, ...]
    """The runs of the original that left. Empty if the whole block did."""
    cuts: tuple[Cut, ...] = ()
    """For a plain text that an earlier pass cut, these say what left, in place of `removed`."""
    text_map: TextMap | None = None
    """That of a plain text's original, if one has been made."""

    @property
    def is_whole(self) -> bool:
        return not (self.removed or self.cuts)


@dataclass
class Stubs:
    """What a transcript's stub-shaped texts turned out to be."""

    resolved: dict[int, Stubbed] = field(default_factory=dict)
    """By block id."""
    notes: dict[int, ResolvedNote] = field(default_factory=dict)
    """By block id, in order."""
    found: set[str] = field(default_factory=set)
    """The digests of the blobs behind both."""
    dead: dict[int, set[str]] = field(default_factory=dict)
    """By block id, the ids that are ours by the ledger, and whose blobs are gone."""
    unknown: dict[int, set[str]] = field(default_factory=dict)
    """By block id, the ids that neither the ledger nor the stash has."""
    quoted: set[str] = field(default_factory=set)
    unknown_are_doubtful: bool = False
    """The ledger saw this session's passes, so `unknown` ids are quoted or from another machine."""

    @property
    def dead_ids(self) -> set[str]:
        return set[str]().union(*self.dead.values())

    @property
    def unknown_ids(self) -> set[str]:
        return set[str]().union(*self.unknown.values())

    @property
    def missing(self) -> set[str]:
        """The ids of stubs that are taken to be real, and cannot be restored."""
        if self.unknown_are_doubtful:
            return self.dead_ids
        return self.dead_ids | self.unknown_ids

    def add(self, block_id: int, stubbed: Stubbed) -> None:
        self.resolved[block_id] = stubbed
        self.found.add(stubbed.digest)


def explain_stubs(text: str, stubs: list[Stub], digest: str, data: bytes) -> Stubbed | None:
    """What a text stands for, if cutting this blob again gives exactly that text."""
    media_type = stubs[0].media_type
    original = Image(media_type, data) if media_type else as_text(data)
    if original is None:
        return None
    if stubs[0].foreign:
        return Stubbed(digest, original, ()) if parse_stub(text) else None
    runs = tuple(stub.lines for stub in stubs if stub.lines)
    line_count = count_lines(original) if isinstance(original, str) else 0
    previous_end = 0
    for first, last in runs:
        if not previous_end < first <= last <= line_count:
            return None
        previous_end = last
    if text != with_stubs(original, digest, runs):
        return None
    return Stubbed(digest, original, runs)


def _by_id(stubs: Iterable[Stub]) -> dict[str, list[Stub]]:
    grouped: dict[str, list[Stub]] = {}
    for stub in stubs:
        grouped.setdefault(stub.id[:ID_DIGITS], []).append(stub)
    return grouped


class _Suspect(NamedTuple):
    """An input, an output or injected text that is shaped like one that a pass cut."""

    block: Block
    blob_id: str
    stubs: list[Stub]

    @property
    def call(self) -> str:
        return self.block.call.id if self.block.call else ""


def _could_be_ours(lines: list[str], stubs: list[Stub]) -> bool:
    """Whether a pass could have written these lines, as far as that shows without the blob."""
    if len(lines) == 1 and parse_stub(lines[0]):
        return not claims_less_than_a_stub(lines[0])
    runs = 0
    lines_removed = 0
    for stub in stubs:
        if not stub.lines:
            continue
        first, last = stub.lines
        index = first - 1 - lines_removed
        if not 0 <= index < len(lines) or claims_less_than_a_stub(lines[index]):
            return False
        if parse_stub(lines[index].removesuffix("\n")) != stub:
            return False
        runs += 1
        lines_removed += last - first
    return runs > 0


def _suspects(transcript: Transcript) -> list[_Suspect]:
    suspects = []
    for block in transcript.blocks:
        if block.image or not may_hold_stubs(block):
            continue
        stubs_by_id = _by_id(find_stubs(block.text))
        lines = split_lines(block.text) if stubs_by_id else []
        for blob_id, stubs in stubs_by_id.items():
            if _could_be_ours(lines, stubs):
                suspects.append(_Suspect(block, blob_id, stubs))
    return suspects


class _Evidence:
    """What the ledger and the stash know about some ids."""

    def __init__(self, store: Store, ids: Collection[str], also_in: Iterable[Source]) -> None:
        self._store = store
        self.calls: dict[str, set[str]] = {}
        """For each id that the ledger knows, the calls for which it was stashed."""
        self.older_than_the_ledger: set[str] = set()
        for claim, _ in store.ledger.uses_of(ids):
            blob_id = claim.digest[:ID_DIGITS]
            self.calls.setdefault(blob_id, set()).add(claim.call)
            if claim.found:
                self.older_than_the_ledger.add(blob_id)
        self.blobs: dict[str, dict[str, bytes]] = {}
        for digest, data in store.fetch(ids, also_in).items():
            self.blobs.setdefault(digest[:ID_DIGITS], {})[digest] = data
        self.from_elsewhere = bool(self.blobs.keys() - self.calls.keys())
        """Another machine made some of the stubs, or this one has lost its ledger."""

    def confirms(self, suspect: _Suspect) -> bool:
        return suspect.call in self.calls.get(suspect.blob_id, ())

    def knows_every_call_of(self, suspect: _Suspect) -> bool:
        """Whether the ledger would know of this stub if it were real."""
        if self.from_elsewhere or suspect.stubs[0].foreign:
            return False
        return suspect.blob_id in self.calls and suspect.blob_id not in self.older_than_the_ledger

    def blobs_of(self, stub: Stub) -> dict[str, bytes]:
        blobs = dict(self.blobs.get(stub.id[:ID_DIGITS], {}))
        if stub.foreign:
            for digest, data in blobs.items():
                blobs[digest] = follow_foreign_stubs(self._store, data)
        return blobs

    def explain(self, text: str, stubs: list[Stub]) -> Stubbed | None:
        for digest, data in self.blobs_of(stubs[0]).items():
            stubbed = explain_stubs(text, stubs, digest, data)
            if stubbed:
                return stubbed
        return None


def resolve_stubs(
    store: Store,
    transcript: Transcript,
    *,
    restoring: Source | None = None,
    known_notes: Container[str] = (),
) -> Stubs:
    """Find what each stub and note stands for, apart from the notes with these ids.

    When `restoring` a source, lost blobs are also looked for in its own earlier history, and a
    stub in a plain text counts even if nothing else of its blob is there.
    """
    result = Stubs()
    for block in transcript.blocks:
        if block.kind == "text":
            _resolve_text(store, block, result, restoring=restoring is not None)
    also_in = [restoring] if restoring else []
    _resolve_notes(store, transcript, known_notes, also_in, result)
    suspects = _suspects(transcript)
    if not suspects:
        return result
    ids = {suspect.blob_id for suspect in suspects}
    evidence = _Evidence(store, ids, also_in)
    confirmed_ids = {suspect.blob_id for suspect in suspects if evidence.confirms(suspect)}
    inputs = _inputs_by_call(transcript)
    for suspect in suspects:
        if _is_quoted(suspect, evidence, confirmed_ids, inputs):
            result.quoted.add(suspect.blob_id)
        else:
            _resolve_suspect(suspect, evidence, result)
    if result.unknown and not evidence.from_elsewhere:
        is_familiar = confirmed_ids or store.ledger.uses_in_session(transcript.session)
        result.unknown_are_doubtful = bool(is_familiar)
    return result


def _resolve_notes(
    store: Store,
    transcript: Transcript,
    known: Container[str],
    also_in: list[Source],
    result: Stubs,
) -> None:
    ids = {}
    for block in transcript.blocks:
        blob_id = note_id(block.text) if block.kind == "attachment" else ""
        if blob_id and blob_id not in known:
            ids[block.id] = blob_id
    if not ids:
        return
    from lcc._stash.notes import find_notes

    result.notes, lost = find_notes(store, transcript, ids, also_in)
    for note in result.notes.values():
        result.found.update(note.digests)
    recorded = short_ids(use.claim.digest for use in store.ledger.uses_of(set(lost.values())))
    for block_id, blob_id in ids.items():
        if block_id in lost:
            missing = result.dead if lost[block_id] in recorded else result.unknown
            missing[block_id] = {lost[block_id]}
        elif block_id not in result.notes:
            result.quoted.add(blob_id)


def _inputs_by_call(transcript: Transcript) -> dict[str, list[str]]:
    inputs: dict[str, list[str]] = {}
    for block in transcript.blocks:
        if block.call and block.kind == "input":
            inputs.setdefault(block.call.id, []).append(block.text)
    return inputs


def _is_quoted(
    suspect: _Suspect, evidence: _Evidence, confirmed_ids: set[str], inputs: dict[str, list[str]]
) -> bool:
    """Whether a real stub was only copied here. The ledger knows which call it was made for."""
    if evidence.confirms(suspect):
        return False
    if suspect.blob_id in confirmed_ids or evidence.knows_every_call_of(suspect):
        return True
    if suspect.block.kind != "output":
        return False
    # A call that names the id has printed the stub itself.
    return any(suspect.blob_id in text for text in inputs.get(suspect.call, ()))


def _resolve_suspect(suspect: _Suspect, evidence: _Evidence, result: Stubs) -> None:
    block, blob_id, stubs = suspect
    if blob_id not in evidence.blobs:
        lost = result.dead if evidence.confirms(suspect) else result.unknown
        lost.setdefault(block.id, set()).add(blob_id)
        return
    stubbed = evidence.explain(block.text, stubs)
    if stubbed:
        result.add(block.id, stubbed)
    else:
        result.quoted.add(blob_id)


def _resolve_text(store: Store, block: Block, result: Stubs, *, restoring: bool) -> None:
    """Resolve the stubs of a plain text: a file, which its owner may have changed or joined."""
    standing = [stub for _, _, stub in standing_stubs(block.text)]
    if not standing:
        return
    # A file that left whole may have been joined to others in the middle of a line.
    whole = [stub for stub in find_stubs(block.text, anywhere=True) if not stub.lines]
    stubs_by_id = _by_id(standing + whole)
    evidence = _Evidence(store, stubs_by_id, ())
    originals = {}
    for blob_id, stubs in stubs_by_id.items():
        for digest, data in evidence.blobs_of(stubs[0]).items():
            original = TextMap(text_of_blob(data))
            cuts = cuts_if_unchanged(block.text, digest, original)
            if cuts:
                result.add(
                    block.id,
                    Stubbed(digest, original.text, (), cuts if stubs[0].lines else (), original),
                )
                result.quoted |= _ids_in(original.text)
                return
            if "" not in evidence.calls.get(blob_id, {""}):
                continue  # made for a tool call, and pasted here
            if restoring or not stubs[0].lines or is_part_of(block.text, digest, original):
                originals[digest] = original
    lost = _by_id(standing).keys() - evidence.blobs.keys()
    for original in originals.values():
        lost -= _ids_in(original.text)  # it held these when it was compacted
    for blob_id in lost:
        if "" in evidence.calls.get(blob_id, ()):
            result.dead.setdefault(block.id, set()).add(blob_id)
        elif restoring:
            result.unknown.setdefault(block.id, set()).add(blob_id)
    expansion = expand(block.text, originals)
    if expansion.cuts:
        result.add(block.id, Stubbed(min(originals), expansion.text, (), expansion.cuts))
        result.found.update(originals)
    result.quoted |= _ids_in(expansion.text) - result.missing


def _ids_in(text: str) -> set[str]:
    return short_ids(stub.id for stub in find_stubs(text, anywhere=True))
