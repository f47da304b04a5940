"""The structural check: write the edits, read the output back, and compare."""

from __future__ import annotations

from dataclasses import replace
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple

from lcc._core.edits import Replace, edited_blocks, edits_for_reader, folds_for_reader, is_allowed
from lcc._core.errors import CheckError, InputError
from lcc._core.source import Source
from lcc._core.stubs import find_stubs
from lcc._pass.output import refuse_if_changed
from lcc._plugins.readers import read_with
from lcc._stash.resolve import Stubbed, explain_stubs
from lcc._stash.text_stubs import cuts_if_unchanged

if TYPE_CHECKING:
    from lcc._core.model import Block, Copy, Transcript
    from lcc._pass.changes import Changes
    from lcc._plugins.readers import Reading


class Rendered(NamedTuple):
    content: bytes
    transcript: Transcript
    """That of the output, as it was read back."""


def render_and_check(reading: Reading, changes: Changes, copy: Copy) -> Rendered:
    """Write the output in memory, and raise `CheckError` unless it is exactly what was meant."""
    edits = changes.edits.values()
    for edit in edits:
        if not is_allowed(edit, reading.transcript.blocks[edit.block]):
            raise _failure(reading, "a message would change")
    folds = folds_for_reader(edits, changes.inserts)
    content = reading.render(edits_for_reader(reading.transcript, edits), copy, folds)
    written = read_back(reading, content, appended=copy.appends)
    if copy.appends:
        refuse_if_changed(reading)  # which would fail the comparison through no fault of the reader
    meant = edited_blocks(reading.transcript, edits, changes.inserts)
    for number, (wanted, found) in enumerate(zip_longest(meant, written.blocks)):
        if _identity(wanted) != _identity(found):
            raise _failure(reading, f"block {number} of the output is not what was meant")
    _check_stubs(reading, changes)
    return Rendered(content, written)


def read_back(reading: Reading, content: bytes, *, appended: bool = False) -> Transcript:
    """The transcript of `content`, which is a whole document or is `appended` to the input."""
    source = replace(reading.source, appended=content) if appended else Source(data=content)
    try:
        written = read_with(reading.host, reading.reader, source, forced=True)
    except InputError as error:
        raise _failure(reading, f"the output cannot be read back: {error}") from error
    if written is None:
        raise _failure(reading, "the output is not in the input's format")
    return written.transcript


def _identity(block: Block | None) -> tuple[object, ...]:
    """What a model sees of a block."""
    if block is None:
        return ()
    call = (block.call.id, block.call.tool) if block.call else None
    # One reader of a session may take for a message what another takes for an attachment.
    is_injected = block.role == "system" and block.kind == "message"
    return "attachment" if is_injected else block.kind, block.role, call, block.content


def _check_stubs(reading: Reading, changes: Changes) -> None:
    """Check that a restore would find each new stub, and give back what it stands for."""
    for block_id, stubbed in changes.stubbed.items():
        edit = changes.edits[block_id]
        if not (isinstance(edit, Replace) and isinstance(edit.content, str)):
            continue
        if stubbed.text_map:
            resolves = bool(cuts_if_unchanged(edit.content, stubbed.digest, stubbed.text_map))
        else:
            resolves = _resolves(edit.content, stubbed, changes.new_blobs[stubbed.digest])
        if not resolves:
            raise _failure(reading, f"a stub in block {block_id} would not resolve")


def _resolves(text: str, stubbed: Stubbed, data: bytes) -> bool:
    stubs = [stub for stub in find_stubs(text) if stubbed.digest.startswith(stub.id)]
    return bool(stubs) and explain_stubs(text, stubs, stubbed.digest, data) == stubbed


def _failure(reading: Reading, what: str) -> CheckError:
    return CheckError(
        f"the structural check failed, so nothing was written: {what} "
        f"(reader '{reading.reader.name}'). Please report this"
    )
