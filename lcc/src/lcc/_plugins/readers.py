"""Find the reader for an input, and the user's own session files."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from lcc._core.errors import InputError, PluginError
from lcc._core.files import check_outputs
from lcc._core.model import ClientSession, Copy, Document, Edits, Stretch, Transcript
from lcc._core.source import Source
from lcc._plugins.consent import authorize

if TYPE_CHECKING:
    from lcc._plugins.host import Host
    from lcc._plugins.loading import Plugin

Mode = Literal["blocks", "tool-calls"]

_TEXT_READER = "text"
_COMPRESSED = (b"\x28\xb5\x2f\xfd", b"\x1f\x8b", b"\xfd7zXZ", b"PK\x03\x04")


class UnknownFormatError(InputError):
    """No reader recognises the input."""


@dataclass(frozen=True)
class Reading:
    """A document and the reader that vouches for it."""

    source: Source
    reader: Plugin
    document: Document
    notices: tuple[str, ...] = ()
    status: os.stat_result | None = None
    """That of the file, from before it was read."""

    @property
    def transcript(self) -> Transcript:
        return self.document.transcript

    @property
    def files(self) -> list[Path | None]:
        return [self.source.path, *self.transcript.also_read]

    def render(self, edits: Edits, copy: Copy) -> bytes:
        with self.reader.blamed():
            buffer = io.BytesIO()  # which, unlike a join, never holds the output twice
            if copy.appends and isinstance(self.document, ClientSession):
                buffer.writelines(self.document.render_checkpoint(edits))
            else:
                buffer.writelines(self.document.render(edits, copy))
            return buffer.getvalue()

    def history(self) -> Iterator[Stretch]:
        with self.reader.blamed():
            stretches = self.reader.call("lcc_read_history", source=self.source)
            yield from [Stretch(self.transcript)] if stretches is None else stretches


def read_with(reader: Plugin, source: Source, *, forced: bool) -> Document | None:
    document: Document | None = reader.call(
        "lcc_read_document", source=source, forced=forced, settings=reader.settings
    )
    with reader.blamed():
        blocks = document.transcript.blocks if document else ()
        if any(block.id != index for index, block in enumerate(blocks)):
            raise reader.fault("gave blocks whose ids are not their positions")
    return document


def _readers(host: Host, mode: Mode | None, failures: list[str]) -> Iterator[Plugin]:
    """Loaded one at a time, so that a reader further down costs nothing and cannot interfere."""
    installed = host.plugins.names("reader")
    first = [name for name in host.settings.readers if name in installed]
    names = first + sorted(set(installed) - set(first), key=lambda n: (n == _TEXT_READER, n))
    for name in names:
        if mode and (name == _TEXT_READER) != (mode == "blocks"):
            continue
        try:
            reader = host.plugins.load("reader", name)
            authorize(name, reader.info, host.settings, named=name in first)
        except (PluginError, InputError) as error:
            failures.append(str(error))
        else:
            yield reader


def source_at(path: Path) -> Source:
    """Readers open a source several times, so a pipe is read once, here."""
    try:
        return Source(path) if path.is_file() else Source(data=path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def read(host: Host, source: Source, mode: Mode | None = None) -> Reading:
    name = source.path or "the input"
    try:
        status = source.path.stat() if source.path and source.data is None else None
        head = source.read(4096)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from error
    if len(head) < 4096 and not head.removeprefix(b"\xef\xbb\xbf").strip():
        raise UnknownFormatError(f"{name} is empty")
    if head.startswith(_COMPRESSED):
        raise UnknownFormatError(f"{name} is compressed; unpack it first")
    failures: list[str] = []
    for reader in _readers(host, mode, failures):
        try:
            document = read_with(reader, source, forced=mode == "blocks")
        except PluginError as error:
            failures.append(str(error))
            continue
        if document:
            notices = (*document.transcript.notices, *failures)
            return Reading(source, reader, document, notices, status)
    if failures:
        raise PluginError(f"no reader could read {name}: {'; '.join(failures)}")
    raise UnknownFormatError(
        f"no reader knows the format of {name} (installed: "
        f"{', '.join(host.plugins.names('reader')) or 'none'}). "
        "To treat it as plain text, pass --mode blocks"
    )


def find_sessions(
    host: Host, project: Path | None = None, session: str | None = None, *, strict: bool = False
) -> Iterator[Path]:
    """The user's session files. With `strict`, a reader that cannot look is an error."""
    failures: list[str] = []
    for reader in _readers(host, "tool-calls", failures):
        try:
            with reader.blamed():
                yield from reader.call("lcc_find_sessions", project=project, session=session) or ()
        except PluginError as error:
            failures.append(str(error))
    if strict and failures:
        raise PluginError(f"not every session can be found: {'; '.join(failures)}")


def session_folders(host: Host) -> list[Path]:
    """The folders in which clients keep their sessions, with links resolved."""
    folders = []
    for reader in _readers(host, "tool-calls", []):
        with reader.blamed():
            for folder in reader.call("lcc_list_session_places") or ():
                folders.append(Path(os.path.realpath(folder)))
    return folders


def check_destinations(host: Host, inputs: Iterable[Path | None], *outputs: Path | None) -> None:
    """No output may land on an input, nor on any session that a client keeps."""
    check_outputs(inputs, *outputs)
    existing = [path for path in outputs if path and path.is_file()]
    if not existing:
        return
    for session in find_sessions(host):
        for path in existing:
            if session.exists() and path.samefile(session):
                raise InputError(f"{path} is one of your sessions, which lcc never overwrites")


def newest_session(host: Host) -> Path:
    if sessions := list(find_sessions(host, Path.cwd())):
        return max(sessions, key=lambda path: path.stat().st_mtime)
    raise InputError(
        f"found no Claude Code or Codex session for {Path.cwd()}. "
        "Run this in the project's folder, or name a file"
    )


def files_under(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    return sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]


def sessions_at(host: Host, path: Path | None) -> list[Path]:
    """The files under `path`, or without one, all of the user's sessions."""
    if paths := files_under(path) if path else sorted(find_sessions(host)):
        return paths
    raise InputError(
        "that folder is empty" if path else "found no Claude Code or Codex sessions; name a path"
    )
