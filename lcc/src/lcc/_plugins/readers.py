"""Find the reader for a source, and call it."""

from __future__ import annotations

import io
import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from lcc._core.errors import InputError, PluginError
from lcc._core.model import Appendable, Copy, Document, Edits, Foldable, Folds, Stretch, Transcript
from lcc._core.source import Source

if TYPE_CHECKING:
    from lcc._plugins.host import Host
    from lcc._plugins.loading import Plugin

Mode = Literal["blocks", "tool-calls"]

_TEXT_READER = "text"
_HEAD_BYTES = 4096
_COMPRESSED = (b"\x28\xb5\x2f\xfd", b"\x1f\x8b", b"\xfd7zXZ", b"PK\x03\x04")


class UnknownFormatError(InputError):
    """No reader recognises the input."""


@dataclass(frozen=True)
class Reading:
    """A document, and the reader that made it from a source."""

    host: Host
    source: Source
    reader: Plugin
    document: Document
    transcript: Transcript
    status: os.stat_result | None = None
    """That of the file, from before it was read."""

    @property
    def files(self) -> list[Path | None]:
        return [self.source.path, *self.transcript.also_read]

    def render(self, edits: Edits, copy: Copy, folds: Folds | None = None) -> bytes:
        """The document with the edits, or for a checkpoint, the bytes to append to it."""
        buffer = io.BytesIO()  # which, unlike a join, never holds the output twice
        with self.reader.blamed():
            document = self._foldable().with_folds(folds) if folds else self.document
            if copy.appends and isinstance(document, Appendable):
                buffer.writelines(document.render_checkpoint(edits))
            else:
                buffer.writelines(document.render(edits, copy))
        return buffer.getvalue()

    def save(self, blocks: Collection[int], edits: Edits) -> Mapping[int, str]:
        """The JSON that would put these parts back."""
        with self.reader.blamed():
            return self._foldable().save(blocks, edits)

    def _foldable(self) -> Foldable:
        if not isinstance(self.document, Foldable):
            raise self.reader.fault("marked blocks as foldable in a document that cannot fold")
        return self.document

    def history(self) -> Iterator[Stretch]:
        """Each context between two of the client's own compactions, oldest first."""
        is_empty = True
        for stretch in history_by(self.reader, self.source):
            is_empty = False
            yield stretch
        if is_empty:
            yield Stretch(self.transcript)


def history_by(reader: Plugin, source: Source) -> Iterator[Stretch]:
    """Yield the stretches of a source, or none if its reader knows only the live context."""
    with reader.blamed():
        yield from reader.call("lcc_read_history", source=source) or ()


def read_with(host: Host, reader: Plugin, source: Source, *, forced: bool) -> Reading | None:
    """Ask one reader. `None` means that the format is not its own."""
    status = source.path.stat() if source.path and source.data is None else None
    settings = host.settings_of(reader)
    document = reader.call("lcc_read_document", source=source, forced=forced, settings=settings)
    if not document:
        return None
    with reader.blamed():
        transcript = document.transcript
        for index, block in enumerate(transcript.blocks):
            if block.id != index:
                raise reader.fault("gave blocks whose ids are not their positions")
    if source.session:
        transcript = replace(transcript, session=source.session.id)
    return Reading(host, source, reader, document, transcript, status)


def _names_in_order(host: Host) -> list[str]:
    """The user's choice, the readers that came with the text reader, the others, and then it."""
    package_of = {}
    for entry in host.plugins.entries("reader"):
        package_of[entry.name] = entry.module.partition(".")[0]
    chosen = [name for name in host.settings.readers if name in package_of]

    def place(name: str) -> tuple[bool, bool, str]:
        return name == _TEXT_READER, package_of[name] != package_of.get(_TEXT_READER), name

    return chosen + sorted(package_of.keys() - set(chosen), key=place)


def load_readers(host: Host, mode: Mode | None, failures: list[str]) -> Iterator[Plugin]:
    """Load the readers one at a time, so that one further down costs nothing until it is needed.

    Why one could not be loaded is added to `failures`.
    """
    for name in _names_in_order(host):
        if mode and (name == _TEXT_READER) != (mode == "blocks"):
            continue
        try:
            reader = host.plugins.load("reader", name)
            if name in host.settings.readers:
                host.consent.check_chosen(name, reader.info)
            else:
                host.consent.check_unchosen(name, reader.info)
        except (PluginError, InputError) as error:
            failures.append(str(error))
        else:
            yield reader


def _check_readable(source: Source) -> None:
    try:
        head = source.read(_HEAD_BYTES)
    except OSError as error:
        raise InputError(f"cannot read {source.name}: {error.strerror}") from error
    if len(head) < _HEAD_BYTES and not head.removeprefix(b"\xef\xbb\xbf").strip():
        raise UnknownFormatError(f"{source.name} is empty")
    if head.startswith(_COMPRESSED):
        raise UnknownFormatError(f"{source.name} is compressed; unpack it first")


def read(host: Host, source: Source, mode: Mode | None = None) -> Reading:
    """Read a source with the first reader that takes it.

    If one knows the format and refuses the input, the others still get their turn, but not the
    text reader, which would cut a broken session into pieces.
    """
    _check_readable(source)
    failures: list[str] = []
    refusals: list[InputError] = []
    for reader in load_readers(host, mode, failures):
        if refusals and reader.name == _TEXT_READER:
            continue
        try:
            reading = read_with(host, reader, source, forced=mode == "blocks")
        except PluginError as error:
            failures.append(str(error))
            continue
        except InputError as error:
            refusals.append(error)
            continue
        if reading:
            notices = (*reading.transcript.notices, *failures)
            return replace(reading, transcript=replace(reading.transcript, notices=notices))
    if refusals:
        raise refusals[0]
    if failures:
        raise PluginError(f"no reader could read {source.name}: {'; '.join(failures)}")
    installed = ", ".join(host.plugins.names("reader")) or "none"
    raise UnknownFormatError(
        f"no reader knows the format of {source.name} (installed: {installed}). "
        "To treat it as plain text, pass --mode blocks"
    )
