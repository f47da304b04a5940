"""Which blobs a search covers. A scope rests on what a session holds, never on a likeness."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from lcc._core.errors import InputError
from lcc._core.stubs import ID_DIGITS, blob_of, digest_of
from lcc._plugins.readers import Reading, find_sessions, read, source_at
from lcc._stash.references import ids_in_file
from lcc._stash.resolve import resolve_stubs

if TYPE_CHECKING:
    from lcc._core.model import Block
    from lcc._core.source import Source
    from lcc._plugins.host import Host

_SESSION_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID")
_DERIVED_ID = "[0-9a-f]{32}"
"""A text's id is its hash. lcc 0.1 gave an array the hash of its opening, which others share."""


def _unique(*groups: Iterable[str]) -> list[str]:
    """The ids of all groups in order, each once, in the longest form that came first."""
    by_prefix: dict[str, str] = {}
    for group in groups:
        for blob_id in group:
            by_prefix.setdefault(blob_id[:ID_DIGITS], blob_id)
    return list(by_prefix.values())


def _recorded(host: Host, session: str) -> list[str]:
    return _unique(row.digest for row, _ in host.store.ledger.of_session(session))


def _digests(blocks: Iterable[Block]) -> list[str]:
    return [digest_of(blob_of(block.content)) for block in blocks if block.text]


def _scope_of_reading(host: Host, reading: Reading) -> list[str]:
    """What the ledger has for a session, and what the input shows apart from that."""
    store = host.store
    recorded = _recorded(host, reading.transcript.session)
    known = {digest[:ID_DIGITS] for digest in recorded}
    transcripts = [stretch.transcript for stretch in reading.history()]
    named: list[str] = []
    for transcript in reversed(transcripts):
        stubs = resolve_stubs(store, transcript, ignore=known)
        newest_first = [stubbed.digest for stubbed in reversed(stubs.resolved.values())]
        named += [*newest_first, *sorted(stubs.found), *sorted(stubs.missing)]
        known.update(blob_id[:ID_DIGITS] for blob_id in named)
    if recorded and not named:
        return recorded
    # Thinking, and what a summary replaced, left with no stub. The input still holds their text.
    earlier = [d for transcript in transcripts[:-1] for d in _digests(transcript.blocks)]
    stashed = store.stash.match(set(earlier))
    if not (recorded or named):
        earlier += _digests(reading.transcript.blocks)
        stashed |= {row.digest for row, _ in store.ledger.lookup(set(earlier))}
    return _unique(recorded, named, (digest for digest in reversed(earlier) if digest in stashed))


def scope_of_source(host: Host, source: Source) -> list[str]:
    """The ids of what left a session, an array or a text, newest first."""
    return _scope_of_reading(host, read(host, source))


def scope_of_session(host: Host, session: str) -> list[str]:
    """The same for a session that is known by its id."""
    if not session:
        return []
    recorded = _recorded(host, session)
    known = {digest[:ID_DIGITS] for digest in recorded}
    # A fork has stubs and no pass of its own, and a ledger may have been lost.
    path = next(find_sessions(host, session=session), None)
    if path and (not known or ids_in_file(path, strict=False) - known):
        try:
            return _unique(recorded, scope_of_source(host, source_at(path)))
        except InputError as error:
            host.notices.append(f"the session's file was not searched: {error}")
    return recorded


def scope_of_everything(host: Host) -> list[str]:
    recorded = [row.digest for row, entry in host.store.ledger.lookup([""]) if not entry.failed]
    present = [entry.digest for stash in host.store.usual_stashes() for entry in stash.entries()]
    return list(dict.fromkeys(recorded + present))


def calling_sessions() -> list[str]:
    """The sessions in whose shell this runs. There are two if one client started the other."""
    return [os.environ[name] for name in _SESSION_VARIABLES if os.environ.get(name)]


def scope_by_default(host: Host) -> tuple[list[str], str]:
    """The scope of the calling session, or else of this folder's last pass, and what that is."""
    callers = calling_sessions()
    if len(callers) > 1:
        raise InputError(
            f"both {' and '.join(_SESSION_VARIABLES)} are set, so the calling session is unclear; "
            "pass --session FILE, or unset one"
        )
    if callers:
        return scope_of_session(host, callers[0]), "this session"
    ledger = host.store.ledger
    for entry in ledger.passes(folder=str(Path.cwd()), limit=100):
        if not entry.stash or entry.failed:
            continue
        session = entry.output_session or entry.session
        if session and not re.fullmatch(_DERIVED_ID, session):
            return scope_of_session(host, session), f"the session {session}"
        return _unique(ledger.digests_of_pass(entry.id)), "this folder's last pass"
    return _scope_without_a_ledger(host)


def _scope_without_a_ledger(host: Host) -> tuple[list[str], str]:
    """That of this folder's newest session with stubs."""
    paths = sorted(find_sessions(host, Path.cwd()), key=lambda path: -path.stat().st_mtime)
    for path in paths:
        if ids_in_file(path, strict=False):
            return scope_of_source(host, source_at(path)), str(path)
    raise InputError(
        "nothing has been compacted in this folder, as far as lcc knows; "
        "pass --session FILE or --all"
    )
