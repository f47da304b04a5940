"""Turn a replayed Codex thread into blocks: all that its next request would hold."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from lcc.plugin import Transcript, estimate_tokens
from lcc_transcripts._shared.builder import Builder
from lcc_transcripts._shared.records import Record, as_dict, as_list, as_str
from lcc_transcripts.codex.history import Item, history_of
from lcc_transcripts.codex.records import payload_of, texts_of
from lcc_transcripts.codex.replay import Entry, Replay
from lcc_transcripts.codex.truncation import sent_texts


class Context:
    def __init__(self, replay: Replay) -> None:
        self._replay = replay
        self._meta = payload_of(replay.header)
        self.records = list(replay.records())
        self.starts: dict[Entry | None, int] = {}
        """For each record, how many blocks come before it."""
        self.summarised = 0
        cwd = as_str(replay.latest.get("turn_context", {}).get("cwd"))
        self._builder = Builder(cwd or as_str(self._meta.get("cwd")))
        self.slots = self._builder.slots

        items = list(history_of(self.records))
        self._add_preamble(items)
        preamble = len(self._builder.blocks)
        items_by_record = defaultdict(list)
        for item in items:
            items_by_record[item.path[0]].append(item)
        for index, record in enumerate(self.records):
            self.starts[replay.entries[index]] = len(self._builder.blocks)
            for item in items_by_record.get(index, ()):
                self._add_item(item)
            if record.get("type") == "compacted":
                self._add_summary(payload_of(record))
        self.is_empty = len(self._builder.blocks) == preamble
        self._builder.model = replay.model

    def transcript(self, notices: Iterable[str] = ()) -> Transcript:
        thread = as_str(self._meta.get("id"))
        return self._builder.transcript(thread, self._replay.left_out, notices)

    def _add_preamble(self, items: list[Item]) -> None:
        """Add the instructions and tools of a thread that does not have them among its items."""
        instructions = as_str(as_dict(self._meta.get("base_instructions")).get("text"))
        if not instructions or any(item.value.get("type") == "additional_tools" for item in items):
            return
        if not any(_is_base_instructions(item.value, instructions) for item in items):
            self._builder.attachment(instructions)
        tools = as_list(self._meta.get("dynamic_tools"))
        self._builder.opaque(tools, "tool definitions", "the definitions of Codex's own tools")

    def _add_item(self, item: Item) -> None:
        start = len(self._builder.blocks)
        self._builder.model = item.model
        self._builder.item(item.path, item.value)
        if item.limit:
            self._mark_truncation(start, sent_texts(item.value.get("output"), item.limit))

    def _mark_truncation(self, start: int, pairs: list[tuple[str, str]]) -> None:
        """Set `token_limit` on the blocks from `start` on of which Codex sends only a part."""
        blocks = self._builder.blocks
        for text, sent in pairs:
            for number in range(start, len(blocks)):
                if blocks[number].text == text and not blocks[number].image:
                    if sent != text:
                        limit = estimate_tokens(sent) if sent else 0
                        self._builder.amend(number, number + 1, token_limit=limit)
                    start = number + 1
                    break

    def _add_summary(self, checkpoint: Record) -> None:
        message = as_str(checkpoint.get("message"))
        if not checkpoint.get("replacement_history"):
            self._builder.message("system", message)
        # A summary made by the server is encrypted, and one by a tool has no message.
        self.summarised = len(self._builder.blocks) if message else 0


def _is_base_instructions(item: Record, instructions: str) -> bool:
    annotations = as_dict(item.get("internal_chat_message_metadata_passthrough"))
    if "model.base_instructions" in as_list(annotations.get("content_item_kinds")):
        return True
    return item.get("role") == "developer" and instructions in texts_of(item)
