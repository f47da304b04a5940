"""The one typed model of a context. Readers build it; nothing else knows a file format."""

from __future__ import annotations

import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal, Protocol

ToolKind = Literal[
    "read", "edit", "shell", "search", "plan", "skill", "question", "recall", "other"
]
BlockKind = Literal["message", "attachment", "thinking", "input", "output", "text"]
Role = Literal["user", "assistant", "system"]

Lines = tuple[int, int]
"""A run of lines: counted from 1, both ends included. Only a line feed ends a line."""


@dataclass(frozen=True, slots=True)
class Image:
    media_type: str
    data: bytes


Content = str | Image
Edits = Mapping[int, Content | None]
"""New content by block id. `None` takes a thinking block out."""


@dataclass(frozen=True, slots=True)
class Call:
    """A tool call, as its input and output blocks refer to it."""

    id: str
    tool: str
    kind: ToolKind = "other"
    target: str = ""
    """The path, command or query, in one line."""
    paths: tuple[str, ...] = ()
    """The files that it reads or changes, where the reader can tell."""
    span: Lines | None = None
    """The lines that a read asks for; `None` for the whole file."""


@dataclass(frozen=True, slots=True)
class Block:
    """One string or one image of the context."""

    id: int
    """Its index in `Transcript.blocks`."""
    part: int
    """Which text, call or result it belongs to. A result may hold several blocks."""
    kind: BlockKind
    role: Role
    """`system` stands for whatever the client injects, under any role."""
    text: str = ""
    image: Image | None = None
    call: Call | None = None
    failed: bool = False
    held: str = ""
    """Why the format does not let this block leave; empty if it does."""
    body: tuple[int, int] | None = None
    """Where in `text` the tool's own output lies, if the client wrapped it."""
    segments: tuple[Lines, ...] = ()
    """Runs of a plain text that only make sense whole, such as a table."""

    @property
    def content(self) -> Content:
        return self.image or self.text

    @property
    def bare_text(self) -> str:
        """`text` without the client's own header and reminders."""
        return self.text[self.body[0] : self.body[1]] if self.body else self.text


@dataclass(frozen=True, slots=True)
class Transcript:
    """The live context: what the client would send if it resumed now."""

    blocks: tuple[Block, ...]
    session: str = ""
    cwd: str = ""
    left_out: int = 0
    """How many records of earlier history, branches and sidechains are not live."""
    notices: tuple[str, ...] = ()
    also_read: tuple[Path, ...] = ()
    """Other files that it came from, such as a fork's parent. No output may land on them."""

    @property
    def is_plain_text(self) -> bool:
        return all(block.kind == "text" for block in self.blocks)


@dataclass(frozen=True, slots=True)
class Usage:
    """The input tokens that a log records for one response."""

    position: int
    """How many blocks of its stretch came before the response."""
    uncached: int
    cache_write: int
    cache_read: int


@dataclass(frozen=True, slots=True)
class Stretch:
    """The context between two of the client's own compactions."""

    transcript: Transcript
    usage: tuple[Usage, ...] = ()
    summarised: int = 0
    """How many leading blocks stand for the stretch before, if the client summarised it."""


@dataclass(frozen=True, slots=True)
class Source:
    """An input: a file, or bytes with no file behind them."""

    path: Path | None = None
    data: bytes | None = None

    def open(self) -> BinaryIO:
        if self.data is None and self.path:
            return self.path.open("rb")
        return io.BytesIO(self.data or b"")

    def read(self, size: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(size)


@dataclass(frozen=True, slots=True)
class Copy:
    """Where an edited document goes, and how to go on from it."""

    path: Path | None = None
    session: str = ""
    resume: str = ""


class Document(Protocol):
    """An input that a reader has understood and can write back."""

    @property
    def transcript(self) -> Transcript: ...

    def name_copy(self, output: Path | None) -> Copy:
        """Name the copy. `output` is the user's choice; a copy with no path goes to stdout."""

    def render(self, edits: Edits, copy: Copy) -> Iterable[bytes]:
        """The document with `edits` applied. It may be called again, so it changes nothing."""
