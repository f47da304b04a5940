"""Find Codex's rollouts by their names. A rollout is the file in which Codex logs a thread."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lcc_transcripts._shared.system import files_below

CLIENT = "codex"
"""The name of the client plugin's entry point."""
ACTIVE = "sessions"
ARCHIVED = "archived_sessions"
THREAD_ID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"

_SUFFIXES = (".jsonl", ".jsonl.zst")
_IDS = re.compile(rf"(?P<thread>{THREAD_ID})(?:_(?P<later>{THREAD_ID}))?\.jsonl")
"""A thread that goes back to an earlier turn gets a new file, with a second id in its name."""


class _Precedence(NamedTuple):
    later_id: str
    is_plain: bool


def codex_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser()


def named_like_rollouts(home: Path) -> Iterator[Path]:
    """The rollouts, and those that the user has renamed or packed, which may come back."""
    for folder in (ACTIVE, ARCHIVED):
        yield from files_below(home / folder, "rollout-*")


def all_rollouts(home: Path) -> Iterator[Path]:
    for path in named_like_rollouts(home):
        if path.name.endswith(_SUFFIXES):
            yield path


def unpacked_path(path: Path) -> Path:
    return path.with_name(path.name.removesuffix(".zst"))


def thread_of(path: Path) -> str:
    """The thread id in a rollout's name, or the name itself if it has none."""
    ids = _IDS.search(path.name)
    if ids:
        return ids["thread"]
    return unpacked_path(path).name


def precedence(path: Path) -> _Precedence:
    """A key that sorts a thread's files so that the one that Codex writes to comes last."""
    later_id = ""
    ids = _IDS.search(path.name)
    if ids and ids["later"]:
        later_id = ids["later"]
    return _Precedence(later_id, is_plain=path.suffix == ".jsonl")


def rollouts_of_thread(thread: str) -> list[Path]:
    """The files of one thread, the current one first."""
    found = []
    for path in all_rollouts(codex_home()):
        if thread_of(path) == thread or _has_id(path, thread):
            found.append(path)
    return sorted(found, key=precedence, reverse=True)


def _has_id(path: Path, rollout_id: str) -> bool:
    return unpacked_path(path).name.endswith(f"{rollout_id}.jsonl")


def path_in_home(path: Path) -> Path | None:
    """The name under which Codex knows this file, or `None` if it is not in Codex's folders."""
    for rollout in rollouts_of_thread(thread_of(path.resolve())):
        if is_same_file(rollout, path):
            return rollout
    return None


def is_current(rollout: Path) -> bool:
    """Whether Codex still writes to this file, and has not moved its thread on to another."""
    current = rollouts_of_thread(thread_of(rollout))[0]
    return precedence(current) == precedence(rollout)


def is_archived(rollout: Path) -> bool:
    return rollout.is_relative_to(codex_home() / ARCHIVED)


def is_same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except (OSError, ValueError):
        return one == other


def find_parent(fork: Path | None, rollout_id: str) -> Path | None:
    """Find a fork's parent: beside it, in the Codex home that holds it, or in the user's own."""
    places: list[Iterator[Path]] = []
    if fork:
        fork = fork.resolve()
        places.append(fork.parent.glob("*.jsonl*"))
        for folder in fork.parents:
            if folder.name in (ACTIVE, ARCHIVED):
                places.append(all_rollouts(folder.parent))
    places.append(all_rollouts(codex_home()))
    for place in places:
        found = [file for file in place if _has_id(file, rollout_id)]
        if found:
            return max(found, key=precedence)
    return None
