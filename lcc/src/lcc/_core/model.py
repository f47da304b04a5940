"""The one typed model of a context. Readers build it; nothing else knows a file format."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from operator import attrgetter
from pathlib import Path
from typing import Literal, NamedTuple, Protocol, runtime_checkable

ToolKind = Literal[
    "read", "edit", "shell", "search", "plan", "skill", "question", "recall", "other"
]
BlockKind = Literal[
    "message", "attachment", "thinking", "reasoning", "input", "output", "text", "opaque"
]
"""`thinking` is Claude's, and `reasoning` is any other model's, which lcc never edits.

`opaque` is whatever else is sent. It is counted, kept and checked.
"""
Role = Literal["user", "assistant", "system"]

Lines = tuple[int, int]
"""A run of lines: counted from 1, both ends included. Only a line feed ends a line."""


@dataclass(frozen=True, slots=True)
class Image:
    """Bytes with a media type: a picture, or anything else that only goes whole, such as a PDF."""

    media_type: str
    data: bytes
    tokens: int = field(default=1500, compare=False)
    """About what it costs. No local tokenizer counts these; the default is for a screenshot."""


Content = str | Image
Edits = Mapping[int, Content | None]
"""New content by block id. For thinking, `None` takes it out and a text makes it a message."""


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


class Argument(NamedTuple):
    """One string of a call's arguments, and how many lines of an input block it takes."""

    name: str
    line_count: int
    holds: Literal["content", "old", "new", ""] = ""
    """For an edit: a file's whole content, the text that is replaced, or what replaces it."""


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
    """Where in `text` the tool's own output lies, if the client wrapped it.

    For injected text, the whole lines that may give way to stubs. They never include the first.
    """
    segments: tuple[Lines, ...] = ()
    """Runs of a plain text that only make sense whole, such as a table."""
    line_starts: Sequence[int] = field(default=(), compare=False, repr=False)
    """For a plain text that is a candidate, the offset of each line, and then that of its end.

    The host sets it, and makes several lines of a very long one. Runs count these lines.
    """
    token_limit: int | None = None
    """The most tokens of it that reach the model, where not all do. 0 if it is not sent."""
    uncounted: str = ""
    """What it is, if its true size cannot be known: "a file given by its URL", say."""
    model: str = ""
    """For thinking and reasoning, the model that wrote it, if the input says."""
    remark: bool = False
    """For thinking, whether it may be a remark to the user about the call that follows."""
    arguments: tuple[Argument, ...] = ()
    """For an input, the strings that its lines come from, in order."""
    bulk: bool = False
    """It is neither a tool's nor typed, and is no instruction: a report or a screenshot, say."""
    foldable: bool = False
    """The document can take its part out altogether, and put it back. See `Foldable`."""
    time: str = ""
    """When it was written, in ISO 8601, if the input says."""
    folded: bool = False
    """An earlier pass folded it, so `text` is only what a note quotes. Only providers see such."""
    recorded: Mapping[str, object] | None = field(default=None, compare=False, repr=False)
    """On a call's first input, all of its arguments as they were read, texts or not."""

    @property
    def is_sent(self) -> bool:
        return self.token_limit != 0

    @property
    def is_injected(self) -> bool:
        """Whether it is bulk or an instruction, which nobody typed or said and no call returned."""
        return self.bulk or (self.role == "system" and self.kind in ("message", "attachment"))

    @property
    def content(self) -> Content:
        return self.image or self.text

    def text_of(self, lines: Lines) -> str:
        """Return a run of a block that has `line_starts`."""
        first, last = lines
        return self.text[self.line_starts[first - 1] : self.line_starts[last]]

    @property
    def bare_text(self) -> str:
        """`text` without the client's own header and reminders."""
        return self.text[self.body[0] : self.body[1]] if self.body else self.text


_all_but_numbers = attrgetter(*[each.name for each in fields(Block)[2:]])


def renumbered(block: Block, block_id: int, part: int) -> Block:
    """Return a block with other numbers, in half the time that `dataclasses.replace` takes."""
    return Block(block_id, part, *_all_but_numbers(block))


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
    model: str = ""
    """The model of the last response, or the one that the request names."""
    cache_seconds: int = 0
    """How long the prompt cache lives, or 0 if the input does not say."""
    window: int = 0
    """The size at which its client compacts, in the model's tokens, or 0 if that is unknown."""
    is_array: bool = False
    """It is a program's own array of messages, and no client's session."""

    @property
    def is_plain_text(self) -> bool:
        return all(block.kind == "text" for block in self.blocks)


@dataclass(frozen=True, slots=True)
class Usage:
    """The tokens that a log records for one response. The three kinds of input do not overlap."""

    position: int
    """How many blocks of its stretch came before the response."""
    uncached: int
    cache_write: int
    cache_read: int
    model: str = ""
    cache_seconds: int = 0
    output: int = 0
    """With thinking and reasoning."""
    time: str = ""
    """When the response began, in ISO 8601, if the log says."""
    aside: bool = False
    """The request did not hold this context: it was a subagent's, say."""

    @property
    def input(self) -> int:
        """The size of the request."""
        return self.uncached + self.cache_write + self.cache_read


@dataclass(frozen=True, slots=True)
class Compaction:
    """What a log records of the moment at which a context was replaced."""

    is_summary: bool = True
    """False for a pass of lcc's."""
    is_requested: bool = False
    """The user asked for it."""
    seconds: float = 0
    """How long it took, or 0 if the log does not say."""
    time: str = ""
    """When it ended, in ISO 8601, if the log says."""


@dataclass(frozen=True, slots=True)
class Stretch:
    """The context between two of the client's own compactions."""

    transcript: Transcript
    usage: tuple[Usage, ...] = ()
    summarised: int = 0
    """How many leading blocks stand for the stretch before, if the client summarised it."""
    compaction: Compaction = Compaction()
    """What ended the stretch before. In the first stretch it means nothing."""


@dataclass(frozen=True, slots=True)
class Copy:
    """Where an edited document goes, and how to go on from it."""

    path: Path | None = None
    session: str = ""
    resume: str = ""
    client: str = ""
    """For a checkpoint, the client plugin that keeps the session, and can lock it."""
    appends: bool = False
    """It is a checkpoint at the end of the session's own file. The host sets this."""


class Document(Protocol):
    """An input that a reader has understood and can write back."""

    @property
    def transcript(self) -> Transcript: ...

    def name_copy(self, output: Path | None) -> Copy:
        """Name the copy. `output` is the user's choice; a copy with no path goes to stdout."""

    def render(self, edits: Edits, copy: Copy) -> Iterable[bytes]:
        """The document with `edits` applied. It may be called again, so it changes nothing."""


@runtime_checkable
class Appendable(Protocol):
    """What a `Document` also has if a checkpoint can be appended to its file."""

    def name_checkpoint(self) -> Copy | None:
        """Its own path, id and resume command, or `None` if it is not in the client's folder.

        For a compressed session, give the path of a plain file, which the host makes.
        """

    def render_checkpoint(self, edits: Edits) -> Iterable[bytes]:
        """The bytes to append, after which the client sends the context with `edits` applied.

        A kill may leave any prefix of them, and the client must then go on as before.
        """


class Note(NamedTuple):
    """A text to send in the user's role, where folded parts were."""

    text: str
    blobs: tuple[str, ...] = ()
    """Its list and its fold. A file that keeps them, unsent, can be restored without the stash."""


class Saved(NamedTuple):
    """A folded part to put back, as `Foldable.save` gave it."""

    json: str


@dataclass(frozen=True, slots=True)
class Folds:
    """The parts that leave a document, and what enters it."""

    removed: frozenset[int] = frozenset()
    """The ids of the blocks of whole parts."""
    inserted: Mapping[int, Sequence[Note | Saved]] = field(default_factory=dict)
    """By the id of the block that they go before, which may be a removed one, or for the end,
    the number of blocks."""


@runtime_checkable
class Foldable(Protocol):
    """What a `Document` also has if it marks blocks as `foldable`."""

    def save(self, blocks: Collection[int], edits: Edits) -> Mapping[int, str]:
        """The JSON that would put each of these parts back, as it is with `edits` applied.

        Each text goes under the id of its part's first block.
        """

    def with_folds(self, folds: Folds) -> Document:
        """The same document, which applies `folds` beside the edits whenever it is rendered."""
