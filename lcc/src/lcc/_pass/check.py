"""The structural check: read the output back, and compare it with what was meant."""

from __future__ import annotations

from dataclasses import replace
from itertools import zip_longest
from typing import TYPE_CHECKING

from lcc._core.errors import CheckError, InputError
from lcc._core.source import Source
from lcc._core.stubs import find_stubs
from lcc._plugins.readers import read_with
from lcc._stash.resolve import explain_stubs

if TYPE_CHECKING:
    from lcc._core.model import Block, Content, Edits
    from lcc._pass.changes import Changes
    from lcc._plugins.readers import Reading


def _identity(block: Block, content: Content | None) -> tuple[object, ...]:
    return block.kind, block.role, block.call and (block.call.id, block.call.tool), content


def _meant(blocks: tuple[Block, ...], edits: Edits) -> list[tuple[object, ...]]:
    """The identity of each block that the output should have."""
    meant: list[tuple[object, ...]] = []
    for block in blocks:
        content = edits.get(block.id, block.content)
        if content is None:
            continue
        if block.kind == "thinking" and block.id in edits:
            block = replace(block, kind="message")
        meant.append(_identity(block, content))
    return meant


def read_back(reading: Reading, output: bytes, *, appended: bool = False) -> tuple[Block, ...]:
    """The blocks of `output`, which is a whole document or is `appended` to the input."""
    source = replace(reading.source, appended=output) if appended else Source(data=output)
    try:
        document = read_with(reading.reader, source, forced=True)
    except InputError as error:
        raise _failure(reading, f"the output cannot be read back: {error}") from error
    if document is None:
        raise _failure(reading, "the output is not in the input's format")
    return document.transcript.blocks


def check(reading: Reading, changes: Changes, written: tuple[Block, ...]) -> None:
    """Messages are equal, every call and result is in its place, and every stub resolves."""
    blocks, edits = reading.transcript.blocks, changes.edits
    if any(
        blocks[number].kind in ("message", "attachment", "reasoning", "opaque") for number in edits
    ):
        raise _failure(reading, "a message would change")
    meant = _meant(blocks, edits)
    found = [_identity(block, block.content) for block in written]
    for number, (wanted, got) in enumerate(zip_longest(meant, found)):
        if wanted != got:
            raise _failure(reading, f"block {number} of the output is not what was meant")
    for number, stubbed in changes.stubbed.items():
        if isinstance(text := edits[number], str):
            stubs = [stub for stub in find_stubs(text) if stubbed.digest.startswith(stub.id)]
            data = changes.blobs[stubbed.digest]
            if not stubs or explain_stubs(text, stubs, stubbed.digest, data) != stubbed:
                raise _failure(reading, f"a stub in block {number} would not resolve")


def _failure(reading: Reading, what: str) -> CheckError:
    return CheckError(
        f"the structural check failed, so nothing was written: {what} "
        f"(reader '{reading.reader.name}'). Please report this"
    )
