"""Measure one input, a folder, or all the sessions that a user or a model may ask about."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from lcc._analysis.inputs import InputState, file_as_session, sessions_at
from lcc._analysis.measure.pooling import pool
from lcc._analysis.measure.session import Measured, Wanted, measure_session
from lcc._analysis.parallel import Tracker, map_files, untracked
from lcc._analysis.verdict.recording import RequestKey
from lcc._core.errors import InputError, LccError, PluginError
from lcc._core.files import files_under
from lcc._core.reports.measurement import Measurement
from lcc._core.source import Session, Source
from lcc._plugins.clients import list_sessions, open_named, open_session
from lcc._plugins.readers import UnknownFormatError

if TYPE_CHECKING:
    from lcc._core.tokens.counter import TokenCounter
    from lcc._plugins.host import Host

_LOG_SUFFIXES = (".jsonl", ".json")


def _measure_in_folder(wanted: Wanted, host: Host, session: Session) -> Measured:
    """Measure one of many files, where a bad one is counted and is no error."""
    try:
        return measure_session(host, open_session(host, session), wanted, mode="tool-calls")
    except UnknownFormatError:
        return Measured(InputState.SKIPPED)
    except LccError:
        return Measured(InputState.BROKEN)


def _measure_each(
    host: Host,
    work: Callable[[Wanted, Host, Session], Measured],
    wanted: Wanted,
    sessions: Sequence[Session],
    tracker: Tracker,
) -> list[Measured]:
    """Measure many sessions, so that the verdict counts each request once.

    A fork or a copy repeats another log's usage, which shows only once both have been read. The
    shorter one is then measured again, without those requests.
    """
    results = list(map_files(host, partial(work, wanted), sessions, tracker))
    counted: set[RequestKey] = set()
    for place in sorted(range(len(results)), key=lambda place: -len(results[place].requests)):
        result = results[place]
        shared = result.requests & counted
        counted |= result.requests
        if shared:
            results[place] = work(wanted._replace(counted=shared), host, sessions[place])
    return results


def _without_names(error: LccError, path: Path | None) -> str:
    """Return an error's message without paths and ids, since it may be pasted in public."""
    message = error.without_names or str(error)
    if path and path.name:
        message = re.sub(rf"(?<!\S){re.escape(str(path))}(?![^\s:])", "the input", message)
    if ".jsonl" in message:
        return "a file that the input depends on is broken"
    return message


def measure_path(
    host: Host, given: Path | Source | None, wanted: Wanted, counter: TokenCounter, tracker: Tracker
) -> Measurement:
    """Measure one input, a folder, or with neither, all of the user's sessions.

    `counter` is for one input. Each worker has its own.
    """
    path = given if isinstance(given, Path) else None
    try:
        if given and not (path and path.is_dir()):
            source = given if isinstance(given, Source) else open_named(host, given)
            result = measure_session(host, source, wanted._replace(is_alone=True), counter)
            return pool(host, [result], wanted.with_map)
        wanted = wanted._replace(goal="")
        results = _measure_each(host, _measure_in_folder, wanted, sessions_at(host, path), tracker)
        return pool(host, results, wanted.with_map)
    except (InputError, PluginError) as error:
        raise type(error)(_without_names(error, path)) from None


def _measure_sealed(wanted: Wanted, host: Host, session: Session) -> Measured:
    """Measure a file that a model named, and count any failure as a skipped file.

    Only the user's own sessions may name other files, as a fork names its parent.
    """
    try:
        source = replace(open_session(host, session), sealed=not session.client)
        return measure_session(host, source, wanted, mode="tool-calls", sealed=True)
    except LccError:
        return Measured(InputState.SKIPPED)


def _sessions_for_a_model(host: Host, path: Path | None) -> list[Session]:
    """Return the user's own sessions, or the files under `path` that may be sessions."""
    own = {}
    for session in list_sessions(host):
        key = str(session.path.resolve()) if session.path else session.reference
        own[key] = session
    if path is None:
        return [own[key] for key in sorted(own)]
    if not (path.is_dir() or path.is_file()):
        return []
    sessions = []
    for file in files_under(path):
        key = str(file.resolve())
        if key in own:
            sessions.append(own[key])
        elif file.suffix in _LOG_SUFFIXES:
            sessions.append(file_as_session(file))
    return sessions


def measure_for_a_model(host: Host, path: Path | None, *, with_map: bool) -> Measurement:
    """Measure sessions for a model, which learns nothing about any other file."""
    sessions = _sessions_for_a_model(host, path)
    results = _measure_each(host, _measure_sealed, Wanted(with_map), sessions, untracked)
    measured = [result for result in results if result.state is InputState.DONE]
    if not measured:
        raise InputError("found no session that lcc can read there")
    return pool(host, measured, with_map)
