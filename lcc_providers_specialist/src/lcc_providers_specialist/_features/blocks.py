"""The features of a candidate block: its age, its size, its tool and its file's history."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from lcc.plugin import Block, Call, Request, ToolKind, count_lines
from lcc_providers_specialist._features.common import NEVER

# Written out, so that a change to `ToolKind` cannot shift the numbers that a model has learned.
_TOOL_NUMBERS: dict[ToolKind, int] = {
    "read": 0,
    "edit": 1,
    "shell": 2,
    "search": 3,
    "plan": 4,
    "skill": 5,
    "question": 6,
    "recall": 7,
    "other": 8,
}
_PROSE_SUFFIXES = (".md", ".txt", ".rst")


class BlockFeatures(NamedTuple):
    """Each field is a feature. Ages are in parts.

    "The file" is the one that was used last, of those that the block's call names.
    """

    age: int
    """How many parts follow it."""
    place: float
    """Where it stands in the transcript, from 0 at the start to 1 at the end."""
    prompts_since: int
    """How many messages of the user follow it."""
    edits_since: int
    """How many outputs of edits there are from it to the end."""
    output_since: int
    """How many characters of output there are from it to the end."""
    size: int
    """Its length in characters."""
    line_length: float
    """The mean length of its lines."""
    tool: int
    """The kind of its tool, as a number."""
    call_repeats: int
    """How many outputs have the same path, command or query."""
    paths: int
    """How many files its call names."""
    prose_file: bool
    """Whether the file's suffix is that of a document."""
    file_reads: int
    """How many calls name the file without editing it."""
    file_edits: int
    """How many calls edit the file."""
    file_idle: int
    """The age of the last call that names the file."""
    file_edit_age: int
    """The age of the last edit of the file."""
    file_read_later: bool
    """Whether the file was read after this block."""
    file_edited_later: bool
    """Whether the file was edited after this block."""
    file_named_age: int
    """The age of the last message or input with the file's name."""
    folder_edit_age: int
    """The age of the last edit in the file's folder."""
    file_in_goal: bool
    """Whether the goal contains the file's name."""
    suffix_edit_age: int
    """The age of the last edit of any file with the same suffix."""


@dataclass(slots=True)
class _FileUse:
    """How often calls used one file, and the last part in which they did."""

    reads: int = 0
    edits: int = 0
    last_use: int = -NEVER
    last_edit: int = -NEVER
    last_read: int = -NEVER


class _FileHistory:
    """What a transcript's calls did to each file, each folder and each kind of file."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self._files: dict[str, _FileUse] = {}
        self._last_edit_by_folder: dict[str, int] = {}
        self._last_edit_by_suffix: dict[str, int] = {}

        calls_by_part: dict[int, Call] = {}  # a call with several inputs counts once
        for block in blocks:
            if block.call and block.kind == "input":
                calls_by_part[block.part] = block.call
        for part, call in calls_by_part.items():
            for path in call.paths:
                self._record(path, call, part)

    def _record(self, path: str, call: Call, part: int) -> None:
        file = self._files.setdefault(path, _FileUse())
        file.last_use = part
        if call.kind == "edit":
            file.edits += 1
            file.last_edit = part
            self._last_edit_by_folder[os.path.dirname(path)] = part
            self._last_edit_by_suffix[os.path.splitext(path)[1]] = part
        else:
            file.reads += 1
            file.last_read = part

    def use_of(self, path: str) -> _FileUse:
        return self._files.get(path, _FileUse())

    def last_used(self, paths: Iterable[str]) -> str:
        """Return the path that was used last, or an empty one if there is none."""
        return max(paths, key=lambda path: self.use_of(path).last_use, default="")

    def last_edit_in_folder_of(self, path: str) -> int:
        return self._last_edit_by_folder.get(os.path.dirname(path), -NEVER)

    def last_edit_with_suffix_of(self, path: str) -> int:
        return self._last_edit_by_suffix.get(os.path.splitext(path)[1], -NEVER)


def describe_blocks(request: Request, last_said: Mapping[str, int]) -> dict[int, BlockFeatures]:
    """Return the features of each candidate, by its id."""
    blocks = request.transcript.blocks
    now = blocks[-1].part
    candidate_ids = {block.id for block in request.candidates}
    history = _FileHistory(blocks)
    outputs_by_target = _count_outputs_by_target(blocks)

    def age_of(part: int) -> int:
        return min(now - part, NEVER)

    features = {}
    prompts_since = 0
    edits_since = 0
    output_since = 0
    for block in reversed(blocks):
        call = block.call
        if block.kind == "message" and block.role == "user":
            prompts_since += 1
        if block.kind == "output":
            output_since += len(block.text)
            if call and call.kind == "edit":
                edits_since += 1
        if block.id not in candidate_ids or call is None:
            continue

        path = history.last_used(call.paths)
        file = history.use_of(path)
        file_name = os.path.basename(path)
        features[block.id] = BlockFeatures(
            age=now - block.part,
            place=block.part / now,
            prompts_since=prompts_since,
            edits_since=edits_since,
            output_since=output_since,
            size=len(block.text),
            line_length=len(block.text) / max(count_lines(block.text), 1),
            tool=_TOOL_NUMBERS.get(call.kind, _TOOL_NUMBERS["other"]),
            call_repeats=outputs_by_target[call.target],
            paths=len(call.paths),
            prose_file=file_name.endswith(_PROSE_SUFFIXES),
            file_reads=file.reads,
            file_edits=file.edits,
            file_idle=age_of(file.last_use),
            file_edit_age=age_of(file.last_edit),
            file_read_later=file.last_read > block.part,
            file_edited_later=file.last_edit > block.part,
            file_named_age=age_of(last_said.get(file_name, -NEVER)),
            folder_edit_age=age_of(history.last_edit_in_folder_of(path)),
            file_in_goal=file_name != "" and file_name in request.goal,
            suffix_edit_age=age_of(history.last_edit_with_suffix_of(path)),
        )
    return features


def _count_outputs_by_target(blocks: Iterable[Block]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for block in blocks:
        if block.call and block.kind == "output":
            counts[block.call.target] += 1
    return counts
