"""The Python API: thin callers of the pass, recall, search and restore."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

from lcc._core.errors import InputError, RecallError
from lcc._core.source import Source
from lcc._pass import compact as compacting
from lcc._pass import restore as restoring
from lcc._pass.arrays import as_json
from lcc._plugins.clients import open_named
from lcc._plugins.host import Host
from lcc._plugins.validation import validate
from lcc._stash.carry_over import open_store
from lcc._stash.lookup import look_up
from lcc._stash.recall import Excerpt
from lcc._stash.recall import recall as recall_blob
from lcc._stash.scope import Scope, scope_of_source

if TYPE_CHECKING:
    from lcc._core.reports.passes import PassReport
    from lcc._core.result import RestoreReport, Result
    from lcc._plugins.readers import Mode
    from lcc._stash.search.hits import Hit
    from lcc._stash.store import Store

StrPath = str | os.PathLike[str]
Input = StrPath | bytes | Sequence[Any] | Mapping[str, Any]
"""A path, `CLIENT:ID`, a file's bytes, or a message array (bare, or inside a request body)."""


class Options(TypedDict, total=False):
    """Each overrides the setting of the same name. Naming a remote `provider` is consent."""

    provider: str
    model: str
    rules_mode: str
    specialist_model: str
    reduce: float
    max_tokens: int
    deep: bool
    keep_share: float
    fold: Literal["none", "calls", "messages"]
    min_reduction: float
    preserve_recent: int
    inputs: bool
    keep_regex: Sequence[str]
    keep_tool: Sequence[str]
    keep_path: Sequence[str]
    require_exact_tokens: bool


def _open(host: Host, given: Input) -> Source:
    if isinstance(given, str | os.PathLike):
        return open_named(host, given)
    if isinstance(given, bytes):
        return Source(data=given)
    return Source(data=as_json(given))


def _store_to_read(stash: StrPath | None, model: str = "") -> Store:
    """Open the store so that a bad setting does not block the way back."""
    return open_store(
        Host.for_user({"stash": stash or None, "model": model or None}, forgiving=True)
    )


def _check_mode(mode: Mode | None) -> Mode | None:
    if mode not in (None, "blocks", "tool-calls"):
        raise InputError(f"mode is {mode!r}; give 'blocks', 'tool-calls' or None")
    return mode


def log_notices(notices: Iterable[str]) -> None:
    """Pass on what has no place in the result. Without a handler, Python prints it to stderr."""
    import logging

    for notice in notices:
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

    A session that its client keeps gains a checkpoint, if the pass is worth it. With `copy`, or
    from any other folder, it becomes a new session beside the old, or at `output`.
    """
    dry_run = validate("dry_run", dry_run or False, bool)
    host = Host.for_user({"stash": stash or None, **options}, dry_run=dry_run)
    return compacting.compact(
        host,
        _open(host, source),
        "python",
        output=Path(output) if output else None,
        separate=validate("copy", copy or False, bool),
        goal=validate("goal", goal or "", str),
        mode=_check_mode(mode),
    )


def restore(
    source: Input,
    *,
    output: StrPath | None = None,
    copy: bool = False,
    mode: Mode | None = None,
    model: str = "",
    stash: StrPath | None = None,
) -> Result[RestoreReport]:
    """Put back what every stub and note stands for.

    If blobs are missing it restores the others, and raises a `RecallError` that has the `result`.
    """
    store = _store_to_read(stash, model)
    result = restoring.restore(
        store,
        _open(store.host, source),
        "python",
        output=Path(output) if output else None,
        separate=validate("copy", copy or False, bool),
        mode=_check_mode(mode),
    )
    log_notices(store.host.take_notices())
    if result.report.missing:
        error = RecallError(restoring.describe_missing(store, result.report))
        error.result = result
        raise error
    return result


def recall(
    blob_id: str,
    *,
    lines: str = "",
    grep: str = "",
    context: int = 0,
    source: Input | None = None,
    stash: StrPath | None = None,
) -> bytes:
    """The exact bytes behind an id, or `lines` ("40-120") of them, or matching lines.

    With a `source`, a path in place of the id gives the last version that it has of that file.
    """
    blob_id = validate("blob_id", blob_id, str)
    lines = validate("lines", lines or "", str)
    grep = validate("grep", grep or "", str)
    wanted = Excerpt(lines, grep, validate("context", context or 0, int))
    store = _store_to_read(stash)
    try:
        if source is None:
            return recall_blob(store, blob_id, wanted)
        return look_up(store, blob_id, wanted, lambda: [_scope_of(store, source)]).data
    finally:
        log_notices(store.host.take_notices())


def _scope_of(store: Store, source: Input) -> Scope:
    return scope_of_source(_open(store.host, source))


def search(
    query: str,
    source: Input,
    *,
    tool: str = "",
    path: str = "",
    failed: bool = False,
    limit: int = 20,
    stash: StrPath | None = None,
) -> list[Hit]:
    """The best matching lines in a session's history, or in what left an array or a text.

    Blobs that could not be searched are logged as a warning, or raised if nothing else matched.
    """
    from lcc._stash.search.find import search as find
    from lcc._stash.search.index import Filters

    query = validate("query", query, str)
    limit = validate("limit", limit, int)
    tool = validate("tool", tool or "", str)
    path = validate("path", path or "", str)
    filters = Filters(tool, path, validate("failed", failed or False, bool))
    if limit < 1:
        raise InputError(f"limit is {limit}; give 1 or more")
    store = _store_to_read(stash)
    findings = find(store, query, [_scope_of(store, source)], filters, limit)
    log_notices(store.host.take_notices())
    if findings.unsearched and not findings.hits:
        raise RecallError(f"the search is incomplete: {findings.unsearched}")
    if findings.unsearched:
        log_notices([findings.unsearched])
    return findings.hits
