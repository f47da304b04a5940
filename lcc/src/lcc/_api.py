"""The Python API: thin callers of the pass, recall, search and restore."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from lcc import _recall, _restore, _search
from lcc._errors import InputError
from lcc._host import Host
from lcc._json import to_json
from lcc._pass import run
from lcc._reading import Mode, source_at
from lcc._source import Source

if TYPE_CHECKING:
    from lcc._pass.report import PassReport
    from lcc._result import RestoreReport, Result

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


def _host(stash: StrPath | None, *, dry_run: bool = False, **options: Any) -> Host:
    return Host.from_flags(stash=stash and os.fspath(stash), dry_run=dry_run, **options)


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
    host = _host(stash, dry_run=dry_run, **options)
    target = Path(output) if output else None
    return run.compact(
        host, _source(source), "python", output=target, separate=copy, goal=goal, mode=mode
    )


def restore(
    source: Input,
    *,
    output: StrPath | None = None,
    copy: bool = False,
    mode: Mode | None = None,
    stash: StrPath | None = None,
) -> Result[RestoreReport]:
    """Put back what every stub stands for."""
    target = Path(output) if output else None
    return _restore.restore(_host(stash), _source(source), "python", target, mode, separate=copy)


def recall(blob_id: str, *, lines: str = "", grep: str = "", stash: StrPath | None = None) -> bytes:
    """The exact bytes behind a stub's id, or `lines` ("40-120") of them, or matching lines."""
    return _recall.recall(_host(stash).store, blob_id, lines, grep)


def search(
    query: str, source: Input, *, limit: int = 20, stash: StrPath | None = None
) -> list[_search.Hit]:
    """The best matching lines in what left the session, array or text `source`."""
    host = _host(stash)
    return _search.search(host.store, query, _search.scope_of_source(host, _source(source)), limit)
