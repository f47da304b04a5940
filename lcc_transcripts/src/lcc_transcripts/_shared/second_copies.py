"""What a pass's output keeps unsent, so that a lost stash can be made again from the files."""

from __future__ import annotations

import base64
from collections.abc import Iterator, Sequence

from lcc.plugin import Block, Edits, Folds, Note, encode, note_id

_SHORTEST_BLOB = 400
"""A shorter text that folds has no blob of its own."""


def blobs_not_in_file(blocks: Sequence[Block], edits: Edits, folds: Folds) -> Iterator[list[str]]:
    """Yield the blobs that the input lacks, for each note and each block in turn.

    They are in base64, so that no client trips over them, and no search takes them for context.
    """
    for entering in folds.inserted.values():
        for what in entering:
            if isinstance(what, Note):
                yield list(map(_in_base64, what.blobs))
    for block_id in sorted(folds.removed | edits.keys()):
        if _is_put_together(blocks[block_id]):
            yield [_in_base64(blocks[block_id].text)]


def _in_base64(text: str) -> str:
    return base64.b64encode(encode(text)).decode()


def _is_put_together(block: Block) -> bool:
    """Whether a block's text may be no single string of the file."""
    if block.kind == "attachment":
        return bool(block.text) and not note_id(block.text)
    return len(block.arguments) > 1 and len(block.text) >= _SHORTEST_BLOB
