"""What only the log of a running session can tell its hook. It may be huge, or not there."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lcc.plugin import Transcript, Usage
from lcc_transcripts._shared.records import Record, as_count, as_dict, as_list, as_str

_KEYS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_MARK_OF_FILE_NOTE = b'"name":"lcc"'
_OWN_TOOL = "mcp__lcc__"
_NOTE_ID = re.compile(rb"lcc recall ([0-9a-f]{12})")


def _lines(session_file: Path | None) -> Iterator[bytes]:
    if session_file:
        with suppress(OSError), session_file.open("rb") as stream:
            yield from stream


def notes_written_to_file(session_file: Path | None) -> list[str]:
    """Return the ids of the notes that `lcc compact` wrote, and not this plugin."""
    ids = []
    for line in _lines(session_file):
        found = _NOTE_ID.search(line) if _MARK_OF_FILE_NOTE in line else None
        if found:
            ids.append(found[1].decode())
    return ids


def calls_of_own_tools(session_file: Path | None) -> list[tuple[str, Record]]:
    """Return the name and the arguments of each call of `recall` or `search`, oldest first."""
    call_by_id = {}  # each compaction writes the calls that it keeps again
    for line in _lines(session_file):
        if b'"tool_use"' not in line or _OWN_TOOL.encode() not in line:
            continue
        with suppress(ValueError, RecursionError):
            message = as_dict(as_dict(json.loads(line)).get("message"))
            for block in map(as_dict, as_list(message.get("content"))):
                name = as_str(block.get("name"))
                if name.startswith(_OWN_TOOL):
                    call = name.removeprefix(_OWN_TOOL), as_dict(block.get("input"))
                    call_by_id[as_str(block.get("id"))] = call
    return list(call_by_id.values())


def usage_in(session_file: Path | None, transcript: Transcript) -> list[Usage]:
    """Return the counts of the responses with calls since the last compaction, oldest first."""
    counts_of_call: dict[str, list[int]] = {}
    for line in _responses_since_compaction(session_file):
        with suppress(ValueError, RecursionError):
            message = as_dict(as_dict(json.loads(line)).get("message"))
            counts_of_call |= _counts_by_call(message)
    usage: list[Usage] = []
    response_start = 0
    for block in transcript.blocks:
        if block.role != "assistant":
            response_start = block.id + 1
        elif block.call and block.call.id in counts_of_call:
            uncached, written, read = counts_of_call[block.call.id]
            usage.append(Usage(response_start, uncached, written, read))
    return usage


def _responses_since_compaction(session_file: Path | None) -> list[bytes]:
    """The lines that may have a call, found without parsing any."""
    lines: list[bytes] = []
    for line in _lines(session_file):
        if b'"compact_boundary"' in line:
            lines.clear()
        elif b'"tool_use"' in line and b'"usage"' in line:
            lines.append(line)
    return lines


def _counts_by_call(message: Record) -> dict[str, list[int]]:
    """A response's counts under the id of each of its calls. A compaction's copy has none."""
    counts = [as_count(as_dict(message.get("usage")).get(key)) for key in _KEYS]
    by_call = {}
    for block in map(as_dict, as_list(message.get("content"))):
        if block.get("type") == "tool_use" and any(counts):
            by_call[as_str(block.get("id"))] = counts
    return by_call
