"""The part of each long tool that runs in the worker process. It keeps nothing between calls."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from lcc._analysis.measure.run import measure_for_a_model
from lcc._core.errors import InputError
from lcc._core.jsontext import dump_json
from lcc._core.pages.passes import saving_line
from lcc._core.source import Source
from lcc._core.stubs import format_size
from lcc._core.text import count_lines, encode
from lcc._core.text_files import decode_file, looks_binary
from lcc._mcp.definitions import OPTIONS, TOKENS_OF_A_FILE
from lcc._mcp.roots import read_within
from lcc._pass.compact import compact
from lcc._plugins.readers import UnknownFormatError

if TYPE_CHECKING:
    from lcc._core.reports.measurement import Measurement
    from lcc._core.reports.passes import PassReport
    from lcc._core.result import Result
    from lcc._plugins.host import Host
    from lcc._plugins.readers import Mode
    from lcc._stash.tools import Arguments


_LONGEST_REPLY_BYTES = 400_000


def compact_text(given: Arguments, host: Host) -> Result[PassReport]:
    return _pass(host, Source(data=encode(given["text"]), sealed=True), given, "blocks")


def compact_file(given: Arguments, roots: Sequence[Path], host: Host) -> Result[PassReport]:
    source = read_within(roots, given["path"])
    if _is_no_text(source):
        raise InputError(f"{given['path']} is binary, or UTF-16 with no byte order mark, or UTF-32")
    if not (given.get("max_tokens") or "reduce" in given):
        given = {**given, "max_tokens": TOKENS_OF_A_FILE}
    result = _pass(host, source, given, "blocks")
    if len(result.content) > _LONGEST_REPLY_BYTES:
        size = format_size(len(result.content))
        raise InputError(f"{size} would stay, too much for a reply; give a smaller max_tokens")
    return result


def _is_no_text(source: Source) -> bool:
    """Whether a file is binary. The reader would take it, since JSON needs the mode forced."""
    try:
        return looks_binary(decode_file(source.read()).text)
    except UnicodeDecodeError:
        return False  # the reader says what is wrong with it


def compact_messages(given: Arguments, host: Host) -> Result[PassReport]:
    source = Source(data=dump_json(_with_finite_json(given["messages"])), sealed=True)
    return _pass(host, source, given, "tool-calls")


def _pass(host: Host, source: Source, given: Arguments, mode: Mode) -> Result[PassReport]:
    # The model picks among providers, but consent stays what the user gave.
    host = host.with_options({name: given.get(name) for name in OPTIONS})
    return compact(host, source, "mcp", goal=given.get("question", ""), mode=mode)


def inspect_text(given: Arguments, host: Host) -> str:
    """Return a text's size and what a pass would save, in a few sentences."""
    text = given["text"]
    goal = given.get("question", "")
    host = replace(host, dry_run=True)
    source = Source(data=encode(text), sealed=True)
    try:
        report = compact(host, source, "mcp", goal=goal).report
    except UnknownFormatError:
        report = compact(host, source, "mcp", goal=goal, mode="blocks").report
    sentences = [
        f"{report.format}, {count_lines(text):,} lines, {len(text):,} characters.",
        f"A pass would give {saving_line(report)}.",
    ]
    sentences += [f"Note: {notice}." for notice in report.notices]
    return " ".join(sentences)


def measure_sessions(given: Arguments, host: Host) -> Measurement:
    path = Path(os.path.expanduser(given["path"])) if given.get("path") else None
    return measure_for_a_model(host, path, with_map=given.get("input_map", False))


def _with_finite_json(value: Any) -> Any:
    """The SDK reads a number such as `1e400` as infinity, which JSON has no word for."""
    if isinstance(value, dict):
        return {key: _with_finite_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_finite_json(item) for item in value]
    if isinstance(value, float) and math.isinf(value):
        return msgspec.Raw(b"1e400" if value > 0 else b"-1e400")
    return value
