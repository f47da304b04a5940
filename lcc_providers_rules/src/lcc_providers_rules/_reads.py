"""File reads that a later call made obsolete, or that the disk can give again."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from lcc.plugin import Block, Call, Proposal, Request

_LARGEST_FILE = 16 * 1024**2
_LINE_NUMBER = re.compile(r"(?m)^ *\d+(?:[\t→]|$)")


def _is_read(block: Block) -> bool:
    call = block.call
    return bool(call and call.kind == "read" and len(call.paths) == 1 and block.kind == "output")


def _covers(later: Call, earlier: Call) -> bool:
    if later.span is None or earlier.span is None:
        return later.span is None
    return later.span[0] <= earlier.span[0] and earlier.span[1] <= later.span[1]


def superseded_reads(request: Request) -> list[Proposal]:
    wanted = {block.id for block in request.candidates}
    later_reads: dict[tuple[str, ...], list[Block]] = {}
    proposals = []
    for block in reversed(request.transcript.blocks):
        if not (block.call and _is_read(block)) or block.failed:
            continue
        reads = later_reads.setdefault(block.call.paths, [])
        # A short later result is "unchanged", a stub or a `head`, and stands in for nothing.
        if block.id in wanted and any(
            read.call and _covers(read.call, block.call) and len(read.text) > 0.8 * len(block.text)
            for read in reads[-20:]
            if read.part != block.part
        ):
            proposals.append(Proposal(block.id, "the file was read again later"))
        else:
            reads.append(block)
    return proposals[::-1]


def _on_disk(path: str) -> str:
    try:
        if not (os.path.isabs(path) and os.path.isfile(path)):
            return ""
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(_LARGEST_FILE)
    except (OSError, ValueError):
        return ""


def unchanged_reads(request: Request) -> Iterator[Proposal]:
    files: dict[str, str] = {}
    for block in filter(_is_read, request.candidates):
        if block.call and not block.failed and block.text:
            path = block.call.paths[0]
            if path not in files:
                files[path] = f"\n{_on_disk(path)}\n"
            shown = block.bare_text.replace("\r\n", "\n")
            forms = (text.strip("\n") for text in (shown, _LINE_NUMBER.sub("", shown)))
            if any(form and f"\n{form}\n" in files[path] for form in forms):
                yield Proposal(block.id, "the file on disk still holds these lines")
