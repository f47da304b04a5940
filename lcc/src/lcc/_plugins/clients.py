"""Ask the client plugins for the user's sessions, and open and lock those."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lcc._core.errors import InputError, PluginError
from lcc._core.source import Session, Source

if TYPE_CHECKING:
    from lcc._plugins.host import Host
    from lcc._plugins.loading import Plugin


def load_client(host: Host, name: str) -> Plugin:
    client = host.plugins.load("client", name)
    host.consent.check_unchosen(client.name, client.info)
    return client


def load_clients(host: Host, failures: list[str]) -> Iterator[Plugin]:
    """Load the clients one at a time. Why one could not be loaded is added to `failures`."""
    for name in host.plugins.names("client"):
        try:
            client = load_client(host, name)
        except (PluginError, InputError) as error:
            failures.append(str(error))
        else:
            yield client


def ask(host: Host, client: Plugin, hook: str, **arguments: object) -> Any:
    """Call one of a client's hooks that take its settings."""
    return client.call(hook, settings=host.settings_of(client), **arguments)


def title_of(client: Plugin) -> str:
    return client.info.title or client.name


def list_sessions(
    host: Host, project: Path | None = None, session_id: str | None = None, *, strict: bool = False
) -> Iterator[Session]:
    """The user's sessions: those of a project, those with an id, or all.

    A plugin that cannot look gets a notice, and with `strict` is an error.
    """
    from lcc._plugins.readers import load_readers  # which a client's small hooks do not need

    failures: list[str] = []
    for client in load_clients(host, failures):
        with _noting_failure(client, failures):
            yield from _sessions_of(host, client, project, session_id)
    for reader in load_readers(host, "tool-calls", failures):
        with _noting_failure(reader, failures):
            for path in reader.call("lcc_find_sessions", project=project, session=session_id) or ():
                yield Session(reader.name, path.stem, path)
    if strict and failures:
        raise PluginError(f"not every session can be found: {'; '.join(failures)}")
    for failure in failures:
        host.notify(f"some sessions may be missing, since {failure}")


def _sessions_of(
    host: Host, client: Plugin, project: Path | None, session_id: str | None
) -> Iterator[Session]:
    found = ask(host, client, "lcc_list_sessions", project=project, session_id=session_id)
    for session in found or ():
        # A hook that ignores the id must not have a pass land on another session.
        if session_id in (None, session.id):
            yield session


@contextmanager
def _noting_failure(plugin: Plugin, failures: list[str]) -> Iterator[None]:
    try:
        with plugin.blamed():
            yield
    except PluginError as error:
        failures.append(str(error))


def list_session_places(host: Host) -> dict[str, list[Path]]:
    """By client, the folders and databases that hold its sessions now, with links resolved.

    Callers are about to delete or overwrite something, so a client that cannot tell is an error.
    """
    failures: list[str] = []
    places: dict[str, list[Path]] = {}
    for client in load_clients(host, failures):
        with _noting_failure(client, failures):
            named = ask(host, client, "lcc_list_session_places") or ()
            places[client.name] = [place.resolve() for place in map(Path, named) if place.exists()]
    if failures:
        raise PluginError(f"cannot tell where your sessions are: {'; '.join(failures)}")
    return places


def ask_every_client(host: Host, hook: str, **arguments: object) -> dict[str, Any]:
    """By client, the answers to an optional hook. One client's failure does not stop the others."""
    failures: list[str] = []
    answers = {}
    for client in load_clients(host, failures):
        with _noting_failure(client, failures):
            answer = client.call(hook, **arguments)
            if answer:
                answers[client.name] = answer
    for failure in failures:
        host.notify(failure)
    return answers


def newest_first(host: Host, project: Path) -> list[Session]:
    def last_change(session: Session) -> float:
        return session.path.stat().st_mtime if session.path else session.modified

    return sorted(list_sessions(host, project), key=last_change, reverse=True)


def no_sessions(host: Host) -> str:
    """The opening of a message that says that no client has a session."""
    titles = [title_of(client) for client in load_clients(host, [])]
    if len(titles) > 2:
        titles = [", ".join(titles[:-1]), titles[-1]]
    return " ".join(["found no", " or ".join(titles) or "client's", "session"])


def parse_reference(host: Host, reference: str) -> Session | None:
    """The session that `CLIENT:ID` names, whether or not it exists. `None` for any other text."""
    client, separator, session_id = reference.partition(":")
    if not (separator and session_id) or os.path.isabs(reference):
        return None
    if client not in host.plugins.names("client"):
        return None
    return Session(client, session_id)


def find_session(host: Host, wanted: Session) -> Session | None:
    """The client's own record of a session that is known by its id."""
    client = load_client(host, wanted.client)
    with client.blamed():
        return next(_sessions_of(host, client, None, wanted.id), None)


def session_named(host: Host, name: str | os.PathLike[str]) -> Session | None:
    """The session that the user named as `CLIENT:ID`, or `None` if the name is a file's."""
    wanted = None if os.path.lexists(name) else parse_reference(host, os.fspath(name))
    if not wanted:
        return None
    session = find_session(host, wanted)
    if not session:
        raise InputError(f"there is no session {wanted.reference}")
    return session


def _source_at(path: Path) -> Source:
    """The source for a path. Readers open a source several times, so a pipe is read once, here."""
    try:
        if path.is_file():
            return Source(path)
        return Source(data=path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def open_session(host: Host, session: Session) -> Source:
    if session.path:
        return _source_at(session.path)
    client = load_client(host, session.client)
    data = ask(host, client, "lcc_export_session", session=session)
    if data is None:
        raise InputError(f"there is no session {session.reference}")
    if not isinstance(data, bytes):
        raise client.fault("returned no bytes from lcc_export_session")
    return Source(data=data, session=session)


def open_named(host: Host, name: str | os.PathLike[str]) -> Source:
    """Open what the user named: a file, or else a session by its reference."""
    session = session_named(host, name)
    if session:
        return open_session(host, session)
    return _source_at(Path(name))


@contextmanager
def locked(host: Host, session: Session) -> Iterator[None]:
    """Hold the client off a session, or raise `SessionOpenError` if it has the session open."""
    if not session.client:
        yield
        return
    client = load_client(host, session.client)
    lock = ask(host, client, "lcc_lock_session", session=session)
    with client.blamed(), lock or nullcontext():
        yield


def calling_sessions(host: Host, meta: Mapping[str, object]) -> list[Session]:
    """The sessions for which lcc runs. There are two if one client has started the other."""
    ids = ask_every_client(host, "lcc_name_calling_session", meta=meta)
    sessions = [Session(client, session_id) for client, session_id in ids.items()]
    named_by_request = [session for session in sessions if session.id in meta.values()]
    return named_by_request or sessions
