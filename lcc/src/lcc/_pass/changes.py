"""The edits of a pass or a restore, with the blobs that they depend on."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from lcc._core.edits import Edit, Insert, RemoveThinking
from lcc._core.stubs import blob_of, digest_of
from lcc._core.text_files import text_blob
from lcc._stash.ledger import Claim
from lcc._stash.resolve import Stubbed

if TYPE_CHECKING:
    from lcc._core.model import Block, Content, Transcript
    from lcc._pass.thinking import ThinkingEdit
    from lcc._stash.folds import Fold


@dataclass
class Changes:
    edits: dict[int, Edit] = field(default_factory=dict)
    """By block id."""
    inserts: list[Insert] = field(default_factory=list)
    stubbed: dict[int, Stubbed] = field(default_factory=dict)
    """By block id, what is stashed of each edited block."""
    claims: list[Claim] = field(default_factory=list)
    new_blobs: dict[str, bytes] = field(default_factory=dict)
    earlier_blobs: dict[str, bytes] = field(default_factory=dict)
    """Those behind the stubs of earlier passes, which the output still holds."""
    earlier_digests: set[str] = field(default_factory=set)
    """Likewise behind notes. These are many, so they are only read if the stash lacks them."""
    folds: dict[str, tuple[str, Fold]] = field(default_factory=dict)
    """By the digest of each new note's list, the digest of its fold, and the fold."""
    note_owners: list[int] = field(default_factory=list)
    """For each new note, the id of the first block that it replaces."""
    note_of_folded: dict[int, str] = field(default_factory=dict)
    """By the id of a block or an old note that is taken out, the id of the note in its place."""
    blob_of_folded: dict[int, str] = field(default_factory=dict)

    def stash(self, block: Block, content: Content, kind: str = "") -> str:
        """Add a blob for a block's content, and return its digest."""
        return self._claim(self.new_blobs, block, content, kind or block.kind)

    def keep_alive(self, block: Block, original: Content) -> None:
        """Claim the blob behind a stub of an earlier pass, so that gc knows of its new place."""
        self._claim(self.earlier_blobs, block, original, block.kind)

    def _claim(self, blobs: dict[str, bytes], block: Block, content: Content, kind: str) -> str:
        is_plain_text = block.kind == "text" and isinstance(content, str)
        data = text_blob(str(content)) if is_plain_text else blob_of(content)
        digest = digest_of(data)
        blobs[digest] = data
        self.claims.append(Claim(digest, block.call.id if block.call else "", kind))
        return digest

    def edit_thinking(self, transcript: Transcript, edits: Iterable[ThinkingEdit]) -> None:
        """Add the edits to thinking, and stash the readable thinking that they take out."""
        for edit in edits:
            self.edits[edit.block] = edit
            block = transcript.blocks[edit.block]
            if isinstance(edit, RemoveThinking) and block.text:
                self.stubbed[block.id] = Stubbed(self.stash(block, block.text), block.text, ())
