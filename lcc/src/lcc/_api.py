"""The Python API: thin callers of the pass, recall, search and restore."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from lcc._core.errors import InputError, RecallError
from lcc._core.jsontext import to_json
from lcc._core.source import Source
from lcc._pass import compact as run
from lcc._pass import restore as _restore
from lcc._plugins.host import Host
from lcc._plugins.readers import Mode, source_at
from lcc._plugins.settings import checked
from lcc._stash import recall as _recall
from lcc._stash import search as _search
from lcc._stash.scope import scope_of_source

if TYPE_CHECKING:
    from lcc._core.reports.passes import PassReport
    from lcc._core.result import RestoreReport, Result

StrPath = str | os.PathLike[str]
Input = StrPath | bytes | Sequence[Mapping[str, Any]] | Mapping[str, Any]
"""A path, a file's bytes, or a message array (bare, or inside a request body)."""


class Options(TypedDict, total=False):
    """Each overrides the setting of the same name. Naming a remote `provider` is consent."""

    provider: str
    model: str
    rules_mode: str
    specialist_model: str
    reduce: float
    max_tokens: int
    min_reduction: float
    preserve_recent: int
    inputs: bool
    keep_regex: Sequence[str]
    keep_tool: Sequence[str]
    require_exact_tokens: bool


def _source(given: Input) -> Source:
    if isinstance(given, str | os.PathLike):
        return source_at(Path(given))
    if isinstance(given, bytes):
        return Source(data=given)
    try:
        return Source(data=to_json(given).encode())
    except (AttributeError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"the messages are not plain JSON data: {error}") from error


def _host(stash: StrPath | None, *, forgiving: bool = False, **options: Any) -> Host:
    return Host.from_flags(stash=stash or None, forgiving=forgiving, **options)


def _mode(mode: Mode | None) -> Mode | None:
    if mode not in (None, "blocks", "tool-calls"):
        raise InputError(f"mode is {mode!r}; give 'blocks', 'tool-calls' or None")
    return mode


def _log(notices: Iterable[str]) -> None:
    """Pass on what has no place in the result. Without a handler, Python prints it to stderr."""
    for notice in notices:
        import logging

        logging.getLogger("lcc").warning("lcc: %s", notice)


def compact(
    source: Input,
    *,
    output: StrPath | None = None,
    copy: bool = False,
    goal: str = "",
    mode: Mode | None = None,
    dry_run: bool = False,
    stash: StrPath | None = None,
    **options: Unpack[Options],
) -> Result[PassReport]:
    """Shrink a session, a message array or a text. No byte of `source` changes.

    A session in its client's folder gains a checkpoint, if the pass is worth it. With `copy`, or
    from any other folder, it becomes a new session beside the old, or at `output`.
    """
    return run.compact(
        _host(stash, dry_run=checked("dry_run", dry_run, bool), **options),
        _source(source),
        "python",
        output=Path(output) if output else None,
        separate=checked("copy", copy, bool),
        goal=checked("goal", goal or "", str),
        mode=_mode(mode),
    )


def restore(
    source: Input,
    *,
    output: StrPath | None = None,
    copy: bool = False,
    mode: Mode | None = None,
    stash: StrPath | None = None,
) -> Result[RestoreReport]:
    """Put back what every stub stands for.

    If blobs are missing it restores the others, and raises a `RecallError` that has the `result`.
    """
    host = _host(stash, forgiving=True)
    target = Path(output) if output else None
    separate = checked("copy", copy, bool)
    result = _restore.restore(
        host, _source(source), "python", target, _mode(mode), separate=separate
    )
    _log(host.take_notices())
    if result.report.missing:
        error = RecallError(_restore.describe_missing(host, result.report))
        error.result = result
        raise error
    return result


def recall(blob_id: str, *, lines: str = "", grep: str = "", stash: StrPath | None = None) -> bytes:
    """The exact bytes behind a stub's id, or `lines` ("40-120") of them, or matching lines."""
    host = _host(stash, forgiving=True)
    lines, grep = checked("lines", lines or "", str), checked("grep", grep or "", str)
    try:
        return _recall.recall(host.store, checked("blob_id", blob_id, str), lines, grep)
    finally:
        _log(host.take_notices())


def search(
    query: str, source: Input, *, limit: int = 20, stash: StrPath | None = None
) -> list[_search.Hit]:
    """The best matching lines in what left the session, array or text `source`.

    Blobs that could not be searched are logged as a warning, or raised if nothing else matched.
    """
    host = _host(stash, forgiving=True)
    query, limit = checked("query", query, str), checked("limit", limit, int)
    scope = scope_of_source(host, _source(source))
    hits, unsearched = _search.search(host.store, query, scope, limit)
    _log(host.take_notices())
    if unsearched and not hits:
        raise RecallError(f"the search is incomplete: {unsearched}")
    if unsearched:
        _log([unsearched])
    return hits
