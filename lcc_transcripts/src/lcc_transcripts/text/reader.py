"""Plain text, Markdown and logs: one block, divided into the segments that may leave."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from lcc import InputError
from lcc.plugin import (
    Block,
    Copy,
    Edits,
    Lines,
    PluginInfo,
    Source,
    Transcript,
    digest_of,
    hookimpl,
    split_lines,
)
from lcc_transcripts._shared.records import BOM, MAX_BYTES, check_size, name_of

_SEGMENT_CHARACTERS = 500
"""A log has no blank lines, so a longer paragraph is divided, where no entry goes on."""
_JSON_OPENING = re.compile(rb'\s*(?:\{\s*["}]|\[\s*\{)')
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_TABLE_RULE = re.compile(r"\s*+\|?[ :]*+-{2,}+[ :]*+[|+][-|+: ]*+\s*$|\s*+\+[-=]{2,}+[-=+]*+\s*$")


def _fence_end(lines: list[str], start: int, mark: str) -> int:
    closes = (n for n in range(start + 1, len(lines)) if _closes(lines[n].strip(), mark))
    return next(closes, len(lines) - 1) + 1


def _closes(line: str, mark: str) -> bool:
    return line.startswith(mark) and not line.strip(mark[0])


def _paragraph_starts(lines: list[str], start: int, end: int) -> Iterator[int]:
    yield start
    table = any(map(_TABLE_RULE.match, lines[start:end]))
    length = 0
    for index in range(start + 1, start if table else end):
        before, line = lines[index - 1], lines[index]
        length += len(before)
        goes_on = line[0] in " \t|" or before[0] in " \t"
        if length >= _SEGMENT_CHARACTERS and not goes_on:
            yield index
            length = 0


def _segment_starts(lines: list[str]) -> Iterator[int]:
    index, after_heading = 0, False
    while index < len(lines):
        if lines[index].isspace():
            index += 1
            continue
        end = index + 1
        if fence := _FENCE.match(lines[index]):
            end, starts = _fence_end(lines, index, fence[1]), [index]
        else:
            while end < len(lines) and not (lines[end].isspace() or _FENCE.match(lines[end])):
                end += 1
            starts = list(_paragraph_starts(lines, index, end))
        yield from starts[after_heading:]  # a heading stays with what it heads
        after_heading = end == index + 1 and lines[index].startswith("#")
        index = end


def segments_of(text: str) -> tuple[Lines, ...]:
    lines = split_lines(text.removeprefix("\ufeff"))
    starts = [0, *list(_segment_starts(lines))[1:]]
    return tuple((a + 1, b) for a, b in zip(starts, [*starts[1:], len(lines)], strict=True))


class Text:
    def __init__(self, text: str) -> None:
        block = Block(0, 0, "text", "user", text, segments=segments_of(text))
        self.transcript = Transcript((block,), digest_of(text.encode())[:32])

    def name_copy(self, output: Path | None) -> Copy:
        return Copy(output, self.transcript.session)

    def render(self, edits: Edits, copy: Copy) -> list[bytes]:
        return [str(edits.get(0, self.transcript.blocks[0].text)).encode()]


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="Plain text, Markdown and logs, in UTF-8")


@hookimpl
def lcc_read_document(source: Source, forced: bool) -> Text | None:
    # JSON that no reader knows is more likely another agent's session, which cuts would break.
    if not forced and _JSON_OPENING.match(source.read(4096).removeprefix(BOM)):
        return None
    try:
        text = check_size(source.read(MAX_BYTES + 1), name_of(source)).decode()
    except UnicodeDecodeError as error:
        raise InputError(
            f"{name_of(source)} is not UTF-8 (at byte {error.start}); save it as UTF-8"
        ) from error
    if not forced and "\0" in text[:4096]:
        raise InputError(
            f"{name_of(source)} holds NUL bytes; if it is UTF-8 text, pass --mode blocks"
        )
    return Text(text)
