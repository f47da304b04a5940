"""Numbers that describe each value and line. No word of any session enters the model.

Only counts and their ratios are used, so that every machine computes the same bits.
"""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, repeat
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from lcc.plugin import Block, ToolKind, count_lines, encode, find_words
from lcc_providers_specialist._layout import Floats, Layout, Run

Columns = dict[str, Floats]

_NEVER = 9999
_KINDS = {kind: number for number, kind in enumerate(get_args(ToolKind))}
_PROSE_SUFFIXES = (".md", ".txt", ".rst")
_RECENT_PARTS, _LATEST_PARTS, _FOCUS_CHARACTERS = 40, 8, 3000
_WORD_PART = re.compile(r"\n|[A-Z]?[a-z]{3,}+|[A-Z]{3,}+|[^\x00-\x7f\W]{2,}+")
_SHAPES = {
    "digits": b"0123456789",
    "capitals": bytes(range(65, 91)),
    "hex": b"0123456789abcdef-",
    "dots": b".",
    "underscores": b"_",
    "hyphens": b"-",
    "spaces": b" ",
    "brackets": b"()[]{}<>",
    "slashes": b"/\\",
    "quotes": b"\"'`",
    "operators": b"=:;,",
}


@dataclass(slots=True)
class _File:
    reads: int = 0
    edits: int = 0
    last_use: int = -_NEVER
    last_edit: int = -_NEVER
    last_read: int = -_NEVER


def _files(blocks: Iterable[Block]) -> dict[str, _File]:
    files: dict[str, _File] = {}
    for part, call in {b.part: b.call for b in blocks if b.call and b.kind == "input"}.items():
        for path in call.paths:
            file = files.setdefault(path, _File())
            file.last_use = part
            if call.kind == "edit":
                file.edits, file.last_edit = file.edits + 1, part
            else:
                file.reads, file.last_read = file.reads + 1, part
    return files


def _written_since(layout: Layout, parts: int) -> str:
    blocks = layout.request.transcript.blocks
    since = blocks[-1].part - parts
    recent = (b for b in blocks if b.part > since and b.kind in ("message", "input"))
    return "\n".join(b.text[:_FOCUS_CHARACTERS] for b in recent if b.role != "system")


def _block_columns(layout: Layout, focus: dict[str, str]) -> dict[int, dict[str, float]]:
    blocks = layout.request.transcript.blocks
    now, files = blocks[-1].part, _files(blocks)
    by_edit = sorted(files.items(), key=lambda entry: entry[1].last_edit)
    folders = {os.path.dirname(path): file.last_edit for path, file in by_edit}
    suffixes = {os.path.splitext(path)[1]: file.last_edit for path, file in by_edit}
    repeats = Counter(b.call.target for b in blocks if b.call and b.kind == "output")
    wanted, rows = {block.id for block in layout.request.candidates}, {}
    prompts = edits = characters = 0
    for block in reversed(blocks):
        prompts += block.kind == "message" and block.role == "user"
        edits += bool(block.call and block.call.kind == "edit" and block.kind == "output")
        characters += len(block.text) * (block.kind == "output")
        if block.id not in wanted or not (call := block.call):
            continue
        path = max(call.paths, key=lambda p: files.get(p, _File()).last_use, default="")
        file, name = files.get(path, _File()), os.path.basename(path)
        rows[block.id] = {
            "age": now - block.part,
            "place": block.part / now,
            "prompts_since": prompts,
            "edits_since": edits,
            "output_since": characters,
            "size": len(block.text),
            "line_length": len(block.text) / (count_lines(block.text) or 1),
            "tool": _KINDS[call.kind],
            "call_repeats": repeats[call.target],
            "paths": len(call.paths),
            "prose_file": name.endswith(_PROSE_SUFFIXES),
            "file_reads": file.reads,
            "file_edits": file.edits,
            "file_idle": min(now - file.last_use, _NEVER),
            "file_edit_age": min(now - file.last_edit, _NEVER),
            "file_read_later": file.last_read > block.part,
            "file_edited_later": file.last_edit > block.part,
            "file_named_age": min(now - layout.last_said.get(name, -_NEVER), _NEVER),
            "folder_edit_age": min(now - folders.get(os.path.dirname(path), -_NEVER), _NEVER),
            "file_in_goal": bool(name) and name in focus["goal"],
            "suffix_edit_age": min(now - suffixes.get(os.path.splitext(path)[1], -_NEVER), _NEVER),
        }
    return rows


def _echoes(run: Run, last_said: dict[str, int], now: int) -> tuple[float, ...]:
    """How much of a run the agent or the user has already written out, and how lately."""
    values = [now - last_said[value] for value in run.values & last_said.keys()]
    quotes = run.quotes & last_said.keys()
    return (
        len(run.values),
        len(values) / (len(run.values) or 1),
        sum(age < _RECENT_PARTS for age in values),
        min(values, default=_NEVER),
        len(quotes) / (len(run.quotes) or 1),
    )


_ECHOES = "values values_said values_said_lately value_age quotes_said"


def _neighbourhood(column: Floats, blocks: Floats) -> Floats:
    """The larger value of the two runs on either side, within one block."""
    same = blocks[1:] == blocks[:-1]
    before, after = np.append(0, column[:-1] * same), np.append(column[1:] * same, 0)
    larger: Floats = np.maximum(before, after)
    return larger


def _run_columns(layout: Layout, focus: dict[str, str]) -> Columns:
    runs, now = layout.runs, layout.request.transcript.blocks[-1].part
    rows = _block_columns(layout, focus)
    blocks = np.array([run.block.id for run in runs], float)
    table = np.array([list(rows[n].values()) for n in sorted(rows)], float)
    spread = np.unique(blocks, return_inverse=True)[1]
    columns = dict(zip(next(iter(rows.values())), table[spread].T, strict=True))
    echoes = np.array([_echoes(run, layout.last_said, now) for run in runs], float)
    columns |= dict(zip(_ECHOES.split(), echoes.T, strict=True))
    columns["first_line"] = np.array([run.lines[0] if run.lines else 0 for run in runs], float)
    ordinal = np.arange(len(runs)) - np.searchsorted(blocks, blocks)
    columns["depth"] = (ordinal + 0.5) / np.bincount(spread)[spread]
    asked = {key: set(find_words(text)) for key, text in focus.items()}
    in_focus = set[str]().union(*asked.values())
    words = [in_focus.intersection(find_words(run.text)) for run in runs]
    holders = Counter(chain.from_iterable(words))
    for key, wanted in asked.items():
        rarity = {word: 10**6 // (holders[word] + 2) for word in wanted}
        sums = [sum(map(rarity.__getitem__, found & rarity.keys())) for found in words]
        present = sum(rarity[word] for word in wanted if holders[word])
        columns[f"share_of_{key}"] = np.array(sums, float) / (present or 1)
        columns[f"words_of_{key}"] = np.array(sums, float) / (max(sums) or 1)
    for name in ("words_of_goal", "words_of_latest", "values_said_lately", "values_said"):
        columns[f"{name}_beside"] = _neighbourhood(columns[name], blocks)
        total = np.bincount(spread, columns[name]) / np.bincount(spread)
        columns[f"{name}_in_block"] = total[spread]
    return columns


def _shape_columns(items: list[str]) -> Columns:
    data = np.frombuffer(encode("\n".join(items) + "\n"), np.uint8)
    ends = np.flatnonzero(data == ord("\n"))
    starts = np.append(0, ends[:-1] + 1)
    columns: Columns = {"length": (ends - starts).astype(float)}
    kind_of = np.zeros(256)
    for number, (name, members) in enumerate(_SHAPES.items(), 1):
        table = np.zeros(256, np.uint8)
        table[list(members)] = 1
        kind_of[(table == 1) & (kind_of == 0)] = number
        columns[name] = np.add.reduceat(table[data], starts, dtype=np.int32) / columns["length"]
    return columns | {"opens_with": kind_of[data[starts]], "ends_with": kind_of[data[ends - 1]]}


def _word_parts(text: str) -> list[str]:
    return " ".join(_WORD_PART.findall(text)).lower().split(" ")


def _topic_columns(items: list[str], focus: dict[str, str]) -> Columns:
    """How far the words inside an item (`retryLimit` has two) are those of the current work."""
    parts = _word_parts("\n" + "\n".join(items))
    number_of = {part: number for number, part in enumerate(dict.fromkeys(parts))}
    numbers = np.fromiter(map(number_of.__getitem__, parts), np.int64, len(parts))
    starts = np.flatnonzero(numbers == 0)  # the line feed before each item
    sizes = np.diff(starts, append=len(parts)) - 1
    frequency = np.bincount(numbers)
    mean_frequency = np.add.reduceat(frequency[numbers] * (numbers > 0), starts) / np.maximum(
        sizes, 1
    )
    columns = {
        "word_parts": sizes.astype(float),
        "part_frequency": mean_frequency / len(items),
        "rarest_part": np.minimum.reduceat(frequency[numbers], starts).astype(float),
    }
    for key, text in focus.items():
        known = np.zeros(len(number_of) + 1, np.int64)
        known[list(map(number_of.get, _word_parts(text), repeat(-1)))] = 1
        known[0] = 0
        columns[f"parts_in_{key}"] = np.add.reduceat(known[numbers], starts) / np.maximum(sizes, 1)
        rarest = np.maximum.reduceat((known[:-1] / frequency)[numbers], starts)
        columns[f"rarest_part_in_{key}"] = rarest
    return columns


def _item_columns(layout: Layout, runs: Columns, focus: dict[str, str]) -> Columns:
    """The features of each item: its own, those of the newest run with it, and some of all."""
    holders, starts = layout.holders, layout.starts
    newest = holders[starts + layout.counts - 1]
    columns = {name: column[newest] for name, column in runs.items()}
    columns["is_line"] = (np.arange(len(layout.items)) >= layout.value_count).astype(float)
    columns["runs"] = layout.counts.astype(float)
    columns["oldest_age"] = runs["age"][holders[starts]]
    ages = runs["age"][holders]
    new_block = np.append(True, ages[1:] != ages[:-1])
    new_block[starts] = True
    columns["weight"] = np.add.reduceat(10**6 // (ages + 20), starts)
    columns["blocks"] = np.add.reduceat(new_block, starts, dtype=float)
    for name in (
        "words_of_goal",
        "words_of_latest",
        "values_said_lately",
        "values_said",
        "file_edits",
    ):
        columns[f"most_{name}"] = np.maximum.reduceat(runs[name][holders], starts)
    for name in ("file_idle", "file_edit_age", "size"):
        columns[f"least_{name}"] = np.minimum.reduceat(runs[name][holders], starts)
    texts = focus | {"said": "\n".join(layout.last_said)}
    return columns | _shape_columns(layout.items) | _topic_columns(layout.items, texts)


@dataclass(frozen=True)
class Features:
    runs: Columns
    names: tuple[str, ...]
    items: NDArray[np.float32]
    """A row for each item, a column for each name."""


def features_of(layout: Layout) -> Features:
    """For training and for ranking alike. The layout must have a run."""
    focus = {
        "goal": layout.request.goal,
        "recent": _written_since(layout, _RECENT_PARTS),
        "latest": _written_since(layout, _LATEST_PARTS),
    }
    runs = _run_columns(layout, focus)
    columns = _item_columns(layout, runs, focus) if layout.items else {}
    table = np.empty((len(layout.items), len(columns)), np.float32)
    for number, column in enumerate(columns.values()):
        table[:, number] = column
    return Features(runs, tuple(columns), table)
