"""What a search covers. A scope rests on what a session holds, never on a likeness."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lcc._core.errors import InputError
from lcc._core.events import Outcome
from lcc._core.source import Session
from lcc._plugins.clients import (
    calling_sessions,
    list_sessions,
    newest_first,
    open_session,
    parse_reference,
)
from lcc._stash.references import ids_in_source, open_recorded

if TYPE_CHECKING:
    from lcc._core.source import Source
    from lcc._stash.store import Store

_EVENTS_CONSIDERED = 100


@dataclass(frozen=True)
class Scope:
    subject: str
    """What it is, for a message."""
    source: Source | None = None
    session: Session | None = None
    """Whose passes count, if the source does not say."""
    ids: Sequence[str] = ()
    """Further blobs, newest first."""
    key: str = ""
    """The name under which its index is kept. With none, the index lives in `memory`."""
    memory: dict[str, Any] = field(default_factory=dict)


def recorded_for(store: Store, scope: Scope, session_id: str) -> list[str]:
    """What the ledger has for a session, and not for another client's session with the same id."""
    client = scope.session.client if scope.session else ""
    digests = []
    clients: dict[str, Session | None] = {}
    for claim, event in store.ledger.uses_in_session(session_id):
        if event.source not in clients:
            clients[event.source] = parse_reference(store.host, event.source)
        source = clients[event.source]
        if not source or client in ("", source.client):
            digests.append(claim.digest)
    return digests


def last_pass_of(store: Store, session_id: str) -> int:
    """The number of the last event that stashed anything of a session, or 0."""
    if session_id:
        for event in store.ledger.events(session_id=session_id, limit=_EVENTS_CONSIDERED):
            if event.stash:
                return event.id or 0
    return 0


def scope_of_source(source: Source) -> Scope:
    """The whole history of a session, or what left an array or a text."""
    return Scope(source.name, source, source.session, key=source.reference)


def scope_of_session(store: Store, wanted: Session, subject: str = "this session") -> Scope:
    """The same for a session that is known by its id, and perhaps by its client."""
    if not wanted.id:
        return Scope(subject)
    for session in list_sessions(store.host, session_id=wanted.id):
        if wanted.client not in ("", session.client):
            continue
        try:
            source = open_session(store.host, session)
        except InputError as error:
            store.host.notify(f"the session itself was not searched: {error}")
            continue
        return Scope(subject, source, wanted, key=source.reference)
    return Scope(subject, session=wanted, key=f"the passes of {wanted.client}:{wanted.id}")


def scope_of_everything(store: Store) -> Scope:
    digests = []
    for claim, event in store.ledger.all_uses():
        if event.outcome is not Outcome.STASH_FAILED:
            digests.append(claim.digest)
    for stash in (store.stash, store.default_stash, store.cache_stash):
        digests += [entry.digest for entry in stash.entries()]
    return Scope("any session", ids=digests, key=f"all of {store.stash.location}")


def scope_by_default(store: Store) -> Scope:
    """The scope of the calling session, or else of this folder's last pass or newest session."""
    callers = calling_sessions(store.host, {})
    if len(callers) > 1:
        references = " and ".join(session.reference for session in callers)
        raise InputError(
            f"this runs inside both {references}, so the calling session is unclear; "
            "pass --session with one of them"
        )
    if callers:
        return scope_of_session(store, callers[0])
    for event in store.ledger.events(folder=str(Path.cwd()), limit=_EVENTS_CONSIDERED):
        if not event.stash or event.outcome is Outcome.STASH_FAILED:
            continue
        session_id = event.output_session or event.session
        if not session_id:
            return Scope("this folder's last pass", ids=store.ledger.digests_of(event))
        session = parse_reference(store.host, event.source) or Session("", session_id)
        scope = scope_of_session(store, session, f"the session {session_id}")
        copy = None if scope.source else open_recorded(store.host, event.output)
        if copy and ids_in_source(copy, strict=False):
            return Scope(scope.subject, copy, session, key=f"{copy.reference} as {session_id}")
        return scope
    return _scope_without_a_ledger(store)


def _scope_without_a_ledger(store: Store) -> Scope:
    """The scope of this folder's newest session that has stubs."""
    for session in newest_first(store.host, Path.cwd()):
        source = open_session(store.host, session)
        if ids_in_source(source, strict=False):
            return scope_of_source(source)
    raise InputError(
        "nothing has been compacted in this folder, as far as lcc knows; "
        "pass --session FILE or --all"
    )
