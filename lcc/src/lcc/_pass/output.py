"""Choose where the result of a pass or a restore goes, and write it there."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from lcc._core.errors import InputError, LccError, SessionOpenError
from lcc._core.events import Event
from lcc._core.files import append_whole, check_outputs, is_plain_file, is_same_file, write_output
from lcc._core.model import Appendable, Copy
from lcc._core.source import Session
from lcc._plugins import clients
from lcc._stash.ledger import Ledger

if TYPE_CHECKING:
    from lcc._plugins.host import Host
    from lcc._plugins.readers import Reading


@dataclass
class Destination:
    """A checkpoint in the session itself, a copy in a file, or the caller."""

    reading: Reading
    copy: Copy
    session: Session | None
    """The client's own session that the input is, if it is one."""
    is_checkpoint: bool = False

    @property
    def is_stored(self) -> bool:
        """Whether lcc writes the result anywhere, or only hands it to the caller."""
        return self.is_checkpoint or self.copy.path is not None

    @property
    def reference(self) -> str:
        """Where gc can look for the stubs. Empty for the caller, a device or a pipe."""
        if self.copy.path:
            return str(self.copy.path.resolve()) if is_plain_file(self.copy.path) else ""
        return self.reading.source.reference if self.is_checkpoint else ""

    def fill_in(self, event: Event) -> Event:
        """Add to an event what was read, and where the result goes."""
        return event._replace(
            session=self.reading.transcript.session,
            output_session=self.copy.session,
            source=self.reading.source.reference,
            output=self.reference,
            project=self.reading.transcript.cwd,
        )

    def check_closed(self) -> tuple[str, ...]:
        """Refuse a checkpoint while the client has the session open. A copy only gets a notice."""
        host = self.reading.host
        if not self.session:
            return ()
        try:
            with clients.locked(host, self.session):
                return ()
        except SessionOpenError as error:
            if not self.is_checkpoint:
                return (f"later turns will be missing from the copy, since {error}",)
            if host.dry_run:
                return (f"a real run would be refused: {error}",)
            raise

    def write(self, content: bytes) -> None:
        if self.is_checkpoint and self.session:
            with clients.locked(self.reading.host, self.session):
                if self.copy.path:
                    self._append(self.copy.path, content)
                else:
                    self._save(self.session, content)
        elif self.copy.path:
            write_output(self.copy.path, content)

    def _append(self, path: Path, content: bytes) -> None:
        source = self.reading.source
        refuse_if_changed(self.reading)
        if source.path == path:
            append_whole(path, content)
        elif path.exists():
            raise _changed(str(path))
        else:
            # A compressed session goes on in a new, plain file, since half a frame would spoil it.
            write_output(path, source.read() + content)

    def _save(self, session: Session, content: bytes) -> None:
        host = self.reading.host
        if clients.open_session(host, session).data != self.reading.source.data:
            raise _changed(session.reference)
        client = clients.load_client(host, session.client)
        resume = clients.ask(host, client, "lcc_save_session", session=session, content=content)
        self.copy = replace(self.copy, resume=resume or "")


def _changed(name: str) -> SessionOpenError:
    return SessionOpenError(
        f"{name} changed while lcc read it, so nothing was added. Leave the client, and try again"
    )


def _version_of(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def refuse_if_changed(reading: Reading) -> None:
    """Raise if the input is a file that is no longer the one that was read."""
    path = reading.source.path
    before = reading.status
    if not (path and before):
        return
    try:
        now = path.stat()
    except OSError as error:
        raise LccError(f"cannot append to {path}: {error.strerror}") from error
    if _version_of(now) != _version_of(before):
        raise _changed(str(path))


def choose_destination(reading: Reading, output: Path | None, *, separate: bool) -> Destination:
    """A checkpoint for a client's own session, unless a `separate` one or `output` is asked for."""
    document = reading.document
    session = reading.source.session
    checkpoint = None
    with reading.reader.blamed():
        if session:
            client = clients.load_client(reading.host, session.client)
            # Cut as a plain text, a session would lose its messages and its format.
            if client.implements("lcc_save_session") and not reading.transcript.is_plain_text:
                checkpoint = Copy(session=session.id)
        elif isinstance(document, Appendable):
            named = document.name_checkpoint()
            if named:
                checkpoint = replace(named, appends=True)
                session = Session(named.client, named.session, reading.source.path)
        if checkpoint and not (output or separate):
            return Destination(reading, checkpoint, session, is_checkpoint=True)
        return Destination(reading, document.name_copy(output), session)


def check_destinations(host: Host, inputs: Iterable[Path | None], *outputs: Path | None) -> None:
    """Refuse an output that would land on an input, a session, a stash or the ledger."""
    check_outputs(inputs, *outputs)
    for path in filter(None, outputs):
        real = Path(os.path.realpath(path))
        if _belongs_to_a_stash(host, real):
            raise InputError(f"{path} is part of a stash or the ledger; name another file")
        if real.is_file() and _is_a_session(host, real):
            raise InputError(f"{path} is one of your sessions, which lcc never overwrites")


def _is_a_session(host: Host, path: Path) -> bool:
    for places in clients.list_session_places(host).values():
        if any(is_same_file(path, place) for place in places):
            return True
    for session in clients.list_sessions(host):
        if session.path and session.path.exists() and path.samefile(session.path):
            return True
    return False


def _belongs_to_a_stash(host: Host, path: Path) -> bool:
    """Whether a file is the ledger, a stash in one file, or named like a blob in a stash."""
    settings = host.settings
    ledger = Ledger(settings.data_folder, host.notify)
    if is_same_file(path, ledger.path):
        return True
    locations = [settings.stash, settings.stash_dir, str(settings.data_folder / "stash")]
    if path.exists():
        locations += ledger.stash_locations()
    is_named_like_a_blob = len(path.name) == 64
    for location in filter(None, locations):
        local_part = location.partition(":///")[2] or location
        place = Path(os.path.expanduser(local_part))
        if is_same_file(path, place) or (is_named_like_a_blob and is_same_file(path.parent, place)):
            return True
    return False
