"""Turn a replayed Codex thread into blocks: all that its next request would hold."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from lcc.plugin import Edits, Transcript, estimate_tokens
from lcc_transcripts._shared.builder import Builder
from lcc_transcripts._shared.records import Record, as_dict, as_list, as_str
from lcc_transcripts._shared.slots import JsonPath
from lcc_transcripts.codex.folding import FoldableHistory
from lcc_transcripts.codex.history import Item, history_of
from lcc_transcripts.codex.notes import kinds_of, note_in
from lcc_transcripts.codex.records import payload_of, texts_of
from lcc_transcripts.codex.replay import Entry, Replay
from lcc_transcripts.codex.standing import body_of_report, is_report, must_stay
from lcc_transcripts.codex.truncation import SentText, sent_texts


class Context:
    """The live records of a thread, and their blocks."""

    def __init__(self, replay: Replay, *, is_history: bool = False) -> None:
        self._replay = replay
        self._meta = payload_of(replay.header)
        self.records = list(replay.records())
        self.starts: dict[Entry | None, int] = {}
        """For each record, how many blocks come before it."""
        self.summarised = 0
        """How many leading blocks stand for what Codex has summarised."""
        self._builder = Builder(replay.cwd)
        self._builder.folds = True
        self._builder.is_history = is_history
        self._builder.trims_instructions = True
        self._items = list(history_of(self.records))
        self._block_ids: list[range] = []
        """For each item, the ids of its blocks."""

        self._add_preamble(self._items)
        preamble_blocks = len(self._builder.blocks)
        self._add_records(self._items)
        self.is_empty = len(self._builder.blocks) == preamble_blocks
        self._builder.model = replay.model

    def transcript(self, notices: Iterable[str] = ()) -> Transcript:
        thread = as_str(self._meta.get("id"))
        transcript = self._builder.transcript(thread, self._replay.left_out, notices)
        return replace(transcript, window=self._replay.window)

    def edited_records(self, edits: Edits) -> list[Record]:
        return self._builder.apply_edits(self.records, edits)

    def foldable_history(self, edited_records: list[Record]) -> FoldableHistory:
        item_of = [-1] * len(self._builder.blocks)
        cells: dict[int, JsonPath] = {}
        for index, block_ids in enumerate(self._block_ids):
            depth = len(self._items[index].path)
            for block_id in block_ids:
                item_of[block_id] = index
                if block_id in self._builder.cells:
                    cells[block_id] = (index, *self._builder.cells[block_id][depth:])
        return FoldableHistory(edited_records, item_of, cells)

    def _add_preamble(self, items: list[Item]) -> None:
        """Add the instructions and tools of a thread that does not have them among its items."""
        instructions = as_str(as_dict(self._meta.get("base_instructions")).get("text"))
        if not instructions:
            return
        has_instructions = False
        for item in items:
            if item.value.get("type") == "additional_tools":
                return
            if _is_base_instructions(item.value, instructions):
                has_instructions = True
        if not has_instructions:
            self._builder.attachment(instructions)
        tools = as_list(self._meta.get("dynamic_tools"))
        self._builder.opaque(tools, "tool definitions", "the definitions of Codex's own tools")

    def _add_records(self, items: list[Item]) -> None:
        items_of_record = defaultdict(list)
        for item in items:
            items_of_record[item.record_index].append(item)
        for index, record in enumerate(self.records):
            self.starts[self._replay.entries[index]] = len(self._builder.blocks)
            self._builder.time = as_str(record.get("timestamp"))
            for item in items_of_record.get(index, ()):
                self._add_item(item)
            if record.get("type") == "compacted":
                self._add_summary(payload_of(record))

    def _add_item(self, item: Item) -> None:
        builder = self._builder
        start = len(builder.blocks)
        builder.model = item.model
        note = note_in(item.value)
        if note:
            with builder.cell(item.path):
                builder.message("user", note)
        elif must_stay(item):
            with builder.cell(None):
                builder.item(item.path, item.value)
        elif is_report(item):
            with builder.cell(item.path, is_bulk=True):
                builder.item(item.path, item.value)
            builder.amend(start, body=body_of_report(item.value))
        else:
            builder.item(item.path, item.value)
        if len(builder.blocks) == start:
            builder.opaque("", "a blank message")  # by which its neighbours find their way back
        self._block_ids.append(range(start, len(builder.blocks)))
        if item.limit:
            self._mark_truncation(start, sent_texts(item.value.get("output"), item.limit))

    def _mark_truncation(self, start: int, texts: list[SentText]) -> None:
        """Set `token_limit` on the blocks from `start` on of which Codex sends only a part."""
        for text in texts:
            block_id = self._find_block(text.whole, start)
            if block_id is None:
                continue
            if text.sent != text.whole:
                limit = estimate_tokens(text.sent) if text.sent else 0
                self._builder.amend(block_id, block_id + 1, token_limit=limit)
            start = block_id + 1

    def _find_block(self, text: str, start: int) -> int | None:
        """The id of the first block from `start` on that has this text."""
        blocks = self._builder.blocks
        for block_id in range(start, len(blocks)):
            if blocks[block_id].text == text and not blocks[block_id].image:
                return block_id
        return None

    def _add_summary(self, checkpoint: Record) -> None:
        message = as_str(checkpoint.get("message"))
        if not checkpoint.get("replacement_history"):
            self._builder.amend(0, foldable=False)  # Codex would drop a note among these prompts
            self._builder.message("system", message)
        # A summary made by the server is encrypted, and one by a tool has no message.
        self.summarised = len(self._builder.blocks) if message else 0


def _is_base_instructions(item: Record, instructions: str) -> bool:
    if "model.base_instructions" in kinds_of(item):
        return True
    return item.get("role") == "developer" and instructions in texts_of(item)
