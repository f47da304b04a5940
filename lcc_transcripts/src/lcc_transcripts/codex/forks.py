"""Read a thread's whole history. That of a fork begins in the rollouts of its parents."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lcc import InputError
from lcc.plugin import Source
from lcc_transcripts._shared.records import (
    Line,
    Record,
    as_count,
    as_dict,
    as_str,
    name_of,
    read_lines,
)
from lcc_transcripts.codex.files import find_parent
from lcc_transcripts.codex.records import is_header, payload_of, read_header

_MAX_FORK_DEPTH = 200


class _ForkError(InputError):
    without_names = "the input is a fork, and the session of its parent is missing or unusable"


class _Parent(NamedTuple):
    path: Path
    end: int
    """The ordinal of its first record that the fork does not inherit."""


class Lineage:
    """A rollout, with the parents from which it was forked, if any."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.header = read_header(read_lines(source))
        self.notices: list[str] = []
        """What `lines` has skipped in the rollout itself."""
        self._parents = _find_parents(source, self.header)

    @property
    def parent_paths(self) -> tuple[Path, ...]:
        return tuple(parent.path for parent in self._parents)

    def lines(self) -> Iterator[tuple[Source, Line]]:
        """Yield each record but the headers, oldest first, with the file that holds it."""
        for parent in reversed(self._parents):
            yield from _inherited_lines(parent)
        for line in read_lines(self.source, self.notices):
            if not is_header(line.record):
                yield self.source, line


def _find_parents(source: Source, header: Record) -> list[_Parent]:
    """The parents of a rollout, the nearest first."""
    parents: list[_Parent] = []
    fork = source
    for _ in range(_MAX_FORK_DEPTH):
        base = as_dict(payload_of(header).get("history_base"))
        rollout_id = as_str(base.get("thread_id"))
        if not rollout_id:
            return parents
        path = _parent_path(fork, rollout_id)
        parents.append(_Parent(path, as_count(base.get("end_ordinal_exclusive"))))
        fork = Source(path)
        header = read_header(read_lines(fork))
    raise _ForkError(f"{name_of(source)} is a fork whose parents go round in a circle")


def _parent_path(fork: Source, rollout_id: str) -> Path:
    if fork.sealed:
        raise _ForkError("this rollout is a fork, and lcc opens no file that a tool argument names")
    path = find_parent(fork.path, rollout_id)
    if path is None:
        raise _ForkError(
            f"{name_of(fork)} is a fork of thread {rollout_id}, whose rollout was not found; "
            "put it beside the fork"
        )
    return path


def _inherited_lines(parent: _Parent) -> Iterator[tuple[Source, Line]]:
    source = Source(parent.path)
    reached = 0
    for line in read_lines(source):
        reached = as_count(line.record.get("ordinal")) + 1
        if reached > parent.end:
            break
        if not is_header(line.record):
            yield source, line
    if reached < parent.end:
        raise _ForkError(f"{name_of(source)} ends before the point where its fork begins")
