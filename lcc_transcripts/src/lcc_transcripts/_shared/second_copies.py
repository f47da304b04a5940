"""What a checkpoint keeps unsent, so that a lost stash can be made again from its file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lcc.plugin import Block, Edits, Folds, Note, note_id

_SHORTEST_BLOB = 400
"""A shorter text that folds has no blob of its own."""


def blobs_not_in_file(blocks: Sequence[Block], edits: Edits, folds: Folds) -> Iterator[list[str]]:
    """Yield the texts of the blobs that the file lacks, for each note and each block in turn."""
    for entering in folds.inserted.values():
        for what in entering:
            if isinstance(what, Note):
                yield list(what.blobs)
    for block_id in sorted(folds.removed | edits.keys()):
        if _is_put_together(blocks[block_id]):
            yield [blocks[block_id].text]


def _is_put_together(block: Block) -> bool:
    """Whether a block's text may be no single string of the file."""
    if block.kind == "attachment":
        return bool(block.text) and not note_id(block.text)
    return len(block.arguments) > 1 and len(block.text) >= _SHORTEST_BLOB
