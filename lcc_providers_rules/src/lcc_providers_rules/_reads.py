"""Find file reads that a later read made obsolete, or that the disk can give again."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lcc.plugin import Block, Lines, Proposal, Request

_READS_COMPARED = 20
"""With how many later reads of its file a read is compared. The limit keeps the work linear."""
_LEAST_LENGTH_SHARE = 0.8
"""A later result that is shorter than this says "unchanged", or is a stub or the file's start."""
_MAX_FILE_CHARACTERS = 16 * 1024**2
_LINE_NUMBER = re.compile(r"(?m)^ *\d+(?:[\t→]|$)")


class _Read(NamedTuple):
    block: Block
    path: str
    span: Lines | None
    """The lines that were asked for; `None` for the whole file."""


def _reads_among(blocks: Iterable[Block]) -> Iterator[_Read]:
    """Yield the outputs of calls that read one file and did not fail."""
    for block in blocks:
        call = block.call
        if call is None or block.kind != "output" or block.failed:
            continue
        if call.kind == "read" and len(call.paths) == 1:
            yield _Read(block, call.paths[0], call.span)


def superseded_reads(request: Request) -> list[Proposal]:
    """Propose the reads whose lines were all read again later, oldest first."""
    candidate_ids = {block.id for block in request.candidates}
    later_reads_by_path: dict[str, list[_Read]] = {}
    proposals = []
    for read in _reads_among(reversed(request.transcript.blocks)):
        later_reads = later_reads_by_path.setdefault(read.path, [])
        if read.block.id in candidate_ids and _is_superseded(read, later_reads[-_READS_COMPARED:]):
            proposals.append(Proposal(read.block.id, "the file was read again later"))
        else:
            later_reads.append(read)
    proposals.reverse()
    return proposals


def _is_superseded(read: _Read, later_reads: Iterable[_Read]) -> bool:
    for later in later_reads:
        if later.block.part == read.block.part:
            continue  # it is another block of the same result
        long_enough = len(later.block.text) > _LEAST_LENGTH_SHARE * len(read.block.text)
        if long_enough and _covers(later.span, read.span):
            return True
    return False


def _covers(outer: Lines | None, inner: Lines | None) -> bool:
    """Return whether `outer` includes every line of `inner`. `None` is the whole file."""
    if outer is None:
        return True
    if inner is None:
        return False
    outer_first, outer_last = outer
    inner_first, inner_last = inner
    return outer_first <= inner_first and inner_last <= outer_last


def unchanged_reads(request: Request) -> Iterator[Proposal]:
    """Propose the reads whose lines are still in the file on disk."""
    files: dict[str, str] = {}
    for read in _reads_among(request.candidates):
        if not read.block.text:
            continue
        if read.path not in files:
            files[read.path] = f"\n{_read_file(read.path)}\n"
        if _is_in_file(read.block.bare_text, files[read.path]):
            yield Proposal(read.block.id, "the file on disk still holds these lines")


def _is_in_file(output: str, file_text: str) -> bool:
    """Return whether an output is whole lines of a file, with or without its line numbers.

    `file_text` must start and end with a line feed.
    """
    as_shown = output.replace("\r\n", "\n")
    without_numbers = _LINE_NUMBER.sub("", as_shown)
    for form in (as_shown, without_numbers):
        lines = form.strip("\n")
        if lines and f"\n{lines}\n" in file_text:
            return True
    return False


def _read_file(path: str) -> str:
    """Return a regular file's text, or nothing if the path is relative or cannot be read."""
    try:
        if not os.path.isabs(path) or not os.path.isfile(path):
            return ""
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(_MAX_FILE_CHARACTERS)
    except (OSError, ValueError):
        return ""
