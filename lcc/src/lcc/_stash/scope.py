"""Which blobs a search covers. A scope rests on what a session holds, never on a likeness."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lcc._core.errors import InputError
from lcc._core.events import Outcome
from lcc._core.source import Session
from lcc._core.stubs import ID_DIGITS, blob_of, digest_of
from lcc._plugins.clients import (
    calling_sessions,
    list_sessions,
    newest_first,
    open_session,
    parse_reference,
)
from lcc._plugins.readers import read
from lcc._stash.ids import short_ids
from lcc._stash.references import ids_in_source
from lcc._stash.resolve import resolve_stubs

if TYPE_CHECKING:
    from lcc._core.model import Transcript
    from lcc._core.source import Source
    from lcc._stash.store import Store

_EVENTS_CONSIDERED = 100


class Scope(NamedTuple):
    ids: list[str]
    """Newest first."""
    subject: str
    """What the blobs left, for a message."""


def _unique(ids: Iterable[str]) -> list[str]:
    """Each id once, in the form in which it came first."""
    by_prefix: dict[str, str] = {}
    for blob_id in ids:
        by_prefix.setdefault(blob_id[:ID_DIGITS], blob_id)
    return list(by_prefix.values())


def _recorded(store: Store, session: Session) -> list[str]:
    """What the ledger has for a session, and not for another client's session with the same id."""
    digests = []
    for claim, event in store.ledger.uses_in_session(session.id):
        source = parse_reference(store.host, event.source)
        if not source or session.client in ("", source.client):
            digests.append(claim.digest)
    return _unique(digests)


def _named_by_stubs(store: Store, transcripts: list[Transcript], known: set[str]) -> list[str]:
    """The ids of the real stubs in these transcripts, apart from the `known` ones."""
    named: list[str] = []
    for transcript in transcripts:
        stubs = resolve_stubs(store, transcript, ignore=known | short_ids(named))
        for stubbed in reversed(stubs.resolved.values()):
            named.append(stubbed.digest)
        named += sorted(stubs.found | stubs.dead_ids | stubs.unknown_ids)
    return named


def _digests_of_texts(transcripts: list[Transcript]) -> list[str]:
    digests = []
    for transcript in transcripts:
        for block in reversed(transcript.blocks):
            if block.text:
                digests.append(digest_of(blob_of(block.content)))
    return digests


def scope_of_source(store: Store, source: Source) -> list[str]:
    """The ids of what left a session, an array or a text: by the ledger, and by the source."""
    reading = read(store.host, source)
    recorded = _recorded(store, source.session or Session("", reading.transcript.session))
    newest_to_oldest = [stretch.transcript for stretch in reading.history()][::-1]
    named = _named_by_stubs(store, newest_to_oldest, short_ids(recorded))
    if recorded and not named:
        return recorded
    # Thinking, and what a summary replaced, left with no stub. The source still holds their text.
    own = _digests_of_texts(newest_to_oldest[1:])
    stashed = store.stash.match(set(own))
    if not (recorded or named):
        # It may be the input of a pass, and not its output.
        own += _digests_of_texts([reading.transcript])
        stashed.update(use.claim.digest for use in store.ledger.uses_of(set(own)))
    return _unique([*recorded, *named, *filter(stashed.__contains__, own)])


def scope_of_session(store: Store, wanted: Session) -> list[str]:
    """The same for a session that is known by its id, and perhaps by its client."""
    if not wanted.id:
        return []
    recorded = _recorded(store, wanted)
    # A fork has stubs and no pass of its own, and a ledger may have been lost.
    for session in list_sessions(store.host, session_id=wanted.id):
        if wanted.client not in ("", session.client):
            continue
        try:
            source = open_session(store.host, session)
            if recorded and ids_in_source(source, strict=False) <= short_ids(recorded):
                return recorded
            return _unique(recorded + scope_of_source(store, source))
        except InputError as error:
            store.host.notify(f"the session itself was not searched: {error}")
    return recorded


def scope_of_everything(store: Store) -> list[str]:
    digests = []
    for claim, event in store.ledger.all_uses():
        if event.outcome is not Outcome.STASH_FAILED:
            digests.append(claim.digest)
    for stash in (store.stash, store.default_stash, store.cache_stash):
        digests += [entry.digest for entry in stash.entries()]
    return list(dict.fromkeys(digests))


def scope_by_default(store: Store) -> Scope:
    """The scope of the calling session, or else of this folder's last pass."""
    callers = calling_sessions(store.host, {})
    if len(callers) > 1:
        references = " and ".join(session.reference for session in callers)
        raise InputError(
            f"this runs inside both {references}, so the calling session is unclear; "
            "pass --session with one of them"
        )
    if callers:
        return Scope(scope_of_session(store, callers[0]), "this session")
    for event in store.ledger.events(folder=str(Path.cwd()), limit=_EVENTS_CONSIDERED):
        if not event.stash or event.outcome is Outcome.STASH_FAILED:
            continue
        session_id = event.output_session or event.session
        if session_id:
            session = parse_reference(store.host, event.source) or Session("", session_id)
            return Scope(scope_of_session(store, session), f"the session {session_id}")
        return Scope(store.ledger.digests_of(event), "this folder's last pass")
    return _scope_without_a_ledger(store)


def _scope_without_a_ledger(store: Store) -> Scope:
    """The scope of this folder's newest session that has stubs."""
    for session in newest_first(store.host, Path.cwd()):
        source = open_session(store.host, session)
        if ids_in_source(source, strict=False):
            return Scope(scope_of_source(store, source), session.reference)
    raise InputError(
        "nothing has been compacted in this folder, as far as lcc knows; "
        "pass --session FILE or --all"
    )
