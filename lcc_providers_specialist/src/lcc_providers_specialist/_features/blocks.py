"""The features of a block: its age, its size, its tool and its file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lcc.plugin import Call, Request, ToolKind
from lcc_providers_specialist._features.common import NEVER, Columns, History, is_prompt
from lcc_providers_specialist._features.files import FileFeatures, describe_files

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
_NEARBY_CALLS = 5
_NO_FILE = FileFeatures()


class _BlockFeatures(NamedTuple):
    """Each field is a feature."""

    age: int
    """How many calls follow it."""
    prompts_since: int
    """How many messages of the user follow it."""
    characters_since: int
    """How many characters there are from it to the end."""
    size: int
    """Its length in characters."""
    is_input: bool
    folded: bool


class _CallFeatures(NamedTuple):
    """Each field is a feature. The defaults are for a block that belongs to no call."""

    tool: int = len(_TOOL_NUMBERS)
    """The kind of its tool, as a number."""
    reads_a_span: bool = False
    edits_since: int = NEVER
    """How many edits there are from it to the end."""
    call_repeats: int = 0
    """How many calls have the same path, command or query."""
    target_idle: int = NEVER
    """The age of the last of them."""
    file_read_later: bool = False
    file_edited_later: bool = False
    nearby_file_idle: int = NEVER
    """The lowest `file_idle` of the calls around it."""


def block_columns(request: Request, history: History) -> Columns:
    """Return, for each run, the features of its block, its call and its file."""
    blocks = request.transcript.blocks
    of_blocks = []
    prompts_since = 0
    characters_since = 0
    for block in reversed(blocks):
        if is_prompt(block):
            prompts_since += 1
        if block.is_sent and block.kind in ("message", "input", "output"):
            characters_since += len(block.text)
        features = _BlockFeatures(
            age=history.block_ages[block.id],
            prompts_since=prompts_since,
            characters_since=characters_since,
            size=len(block.text),
            is_input=block.kind == "input",
            folded=block.folded,
        )
        of_blocks.append(features)
    block_table = np.array(of_blocks[::-1], float)[history.run_blocks]

    rows = [_CallFeatures() + _NO_FILE, *_describe_calls(history)]
    call_table = np.array(rows, float)[_call_numbers(request, history)[history.run_blocks]]
    names = _BlockFeatures._fields + _CallFeatures._fields + FileFeatures._fields
    return dict(zip(names, [*block_table.T, *call_table.T], strict=True))


def _call_numbers(request: Request, history: History) -> np.ndarray:
    """Return the number of each block's call, counted from 1, or 0 if it has none."""
    opened_by = {block.id: number for number, block in enumerate(history.call_openings, 1)}
    latest: dict[str, int] = {}  # some models use an id again and again
    numbers = []
    for block in request.transcript.blocks:
        if block.call and block.id in opened_by:
            latest[block.call.id] = opened_by[block.id]
        numbers.append(latest.get(block.call.id, 0) if block.call else 0)
    return np.array(numbers)


def _describe_calls(history: History) -> list[tuple[float, ...]]:
    """Return, for each call, its features and then those of its file."""
    calls = [block.call for block in history.call_openings if block.call]
    ages = [history.block_ages[block.id] for block in history.call_openings]
    by_path = describe_files(history)
    files = [_file_of(call, by_path) for call in calls]
    file_idles = [file.file_idle for file in files]
    repeats = Counter(call.target for call in calls)
    target_idles = {call.target: age for call, age in zip(calls, ages, strict=True)}
    edits_since = sum(call.kind == "edit" for call in calls)

    rows: list[tuple[float, ...]] = []
    for number, (call, age, file) in enumerate(zip(calls, ages, files, strict=True)):
        nearby = file_idles[max(number - _NEARBY_CALLS, 0) : number + _NEARBY_CALLS + 1]
        features = _CallFeatures(
            tool=_TOOL_NUMBERS.get(call.kind, _TOOL_NUMBERS["other"]),
            reads_a_span=call.span is not None,
            edits_since=edits_since,
            call_repeats=repeats[call.target],
            target_idle=target_idles[call.target],
            file_read_later=file.file_read_age < age,
            file_edited_later=file.file_edit_age < age,
            nearby_file_idle=min(nearby),
        )
        rows.append(features + file)
        if call.kind == "edit":
            edits_since -= 1
    return rows


def _file_of(call: Call, by_path: Mapping[str, FileFeatures]) -> FileFeatures:
    """Return the file that was used last, of those that a call names."""
    files = [by_path[path] for path in call.paths]
    return min(files, key=lambda file: file.file_idle, default=_NO_FILE)
