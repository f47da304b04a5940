"""The blob that has the records behind a note. `docs/stash.md` describes it."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

import msgspec

from lcc._core.edits import may_hold_stubs
from lcc._core.jsontext import dump_json, to_json
from lcc._core.model import Argument, Block, BlockKind, Call, Content, Image, Role
from lcc._core.stubs import digest_of
from lcc._core.text import decode, encode

_KEY_DIGITS = 16

Spelling = Literal["string", "string in a string", "base64"]


class Quote(NamedTuple):
    """A run of a folded input that its note still shows."""

    first: int
    text: str


class Reference(msgspec.Struct, frozen=True):
    """Stands for a blob's content inside a reader's JSON, so that it is stored only once."""

    blob: str
    spelling: Spelling


class Folded(msgspec.Struct, frozen=True, omit_defaults=True, tag="folded"):
    """A block that has left."""

    kind: BlockKind
    role: Role
    opens_part: bool = False
    call: Call | None = None
    failed: bool = False
    bulk: bool = False
    arguments: tuple[Argument, ...] = ()
    time: str = ""
    text: str = ""
    """Its content, unless that has a blob."""
    blob: str = ""
    media_type: str | None = None
    size: str = ""
    """That of the blob, in words."""
    quotes: tuple[Quote, ...] = ()
    saved: tuple[str | Reference, ...] = ()
    """In pieces, the JSON from which the reader puts its part back."""

    def content(self, blobs: Mapping[str, bytes]) -> Content:
        if not self.blob:
            return self.text
        if self.media_type is None:
            return decode(blobs[self.blob])
        return Image(self.media_type, blobs[self.blob])

    def as_block(self, content: Content) -> Block:
        """The block with this content, apart from its numbers."""
        text = content if isinstance(content, str) else ""
        image = None if isinstance(content, str) else content
        return Block(
            0,
            0,
            self.kind,
            self.role,
            text,
            image,
            self.call,
            self.failed,
            arguments=self.arguments,
            bulk=self.bulk,
            time=self.time,
        )


class Kept(msgspec.Struct, frozen=True, tag="kept"):
    """A part that stayed between a note's folded blocks, and so shows where they belong."""

    key: str


class Fold(msgspec.Struct, frozen=True):
    lcc_fold: Literal[1]
    note: str
    """The note's text, without its own id."""
    after: str
    """The key of the last message, call or result before the items."""
    items: tuple[Folded | Kept, ...]

    @property
    def folded(self) -> list[Folded]:
        return [item for item in self.items if isinstance(item, Folded)]


_DECODER = msgspec.json.Decoder(Fold)


def encode_fold(fold: Fold) -> bytes:
    return dump_json(msgspec.to_builtins(fold))


def decode_fold(data: bytes) -> Fold | None:
    """Return the fold that a blob holds, or `None` if it is any other blob."""
    with suppress(ValueError, RecursionError):
        return _DECODER.decode(data)
    try:
        # A conversation may have lone surrogates, which only the slower standard parser keeps.
        return msgspec.convert(json.loads(data), Fold)
    except (ValueError, RecursionError):
        return None


def is_conversation(block: Block) -> bool:
    """Whether it is a message, a call or a result, which every reader of a session sees alike."""
    return block.kind in ("message", "input", "output") and block.role != "system"


def key_of_call(kind: BlockKind, call: Call) -> str:
    return f"{kind} {call.id}"


def key_of(block: Block) -> str:
    """Return a name for a block's part that no later stub changes."""
    if block.call:
        return key_of_call(block.kind, block.call)
    text = block.text.strip()
    if may_hold_stubs(block):
        text = text.partition("\n")[0]
    return f"{block.role} {digest_of(encode(text))[:_KEY_DIGITS]}"


def opens_part(block: Block, previous: Block | None) -> bool:
    """Whether a block is the first of its part. Reasoning has the number of the part before it."""
    if previous is None or block.kind == "reasoning":
        return True
    return (previous.part, previous.kind) != (block.part, block.kind)


def _spelled(data: bytes, spelling: Spelling) -> str:
    if spelling == "base64":
        return base64.b64encode(data).decode()
    once = to_json(decode(data))[1:-1]
    if spelling == "string":
        return once
    return to_json(once)[1:-1]


def _spellings(content: Content) -> Iterator[Spelling]:
    if isinstance(content, str):
        yield "string"
        yield "string in a string"
    else:
        yield "base64"


def with_references(saved: str, contents: Mapping[str, Content]) -> tuple[str | Reference, ...]:
    """Divide a reader's JSON into pieces, with a reference for each of these blobs' contents."""
    pieces: list[str | Reference] = []
    for digest, content in contents.items():
        data = encode(content) if isinstance(content, str) else content.data
        for spelling in _spellings(content):
            before, found, after = saved.partition(_spelled(data, spelling))
            if found:
                pieces += [before, Reference(digest, spelling)]
                saved = after
                break
    return (*pieces, saved)


def join_pieces(pieces: tuple[str | Reference, ...], blobs: Mapping[str, bytes]) -> str:
    """Return the JSON that `with_references` was given."""
    texts = []
    for piece in pieces:
        if isinstance(piece, Reference):
            texts.append(_spelled(blobs[piece.blob], piece.spelling))
        else:
            texts.append(piece)
    return "".join(texts)
