"""Keep from folding the records without which a resumed client would be wrong, or repeat itself."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

from lcc.plugin import Block
from lcc_transcripts._shared.builder import Builder
from lcc_transcripts._shared.records import Record, as_dict, as_str
from lcc_transcripts._shared.tasks import ended_in_notifications
from lcc_transcripts.claude.state import is_stateless, is_stateless_once_ended

_WithBlocks = Sequence[tuple[Record, list[Block]]]


def keep_what_the_client_reads(builder: Builder, records: list[Record], starts: list[int]) -> None:
    """`starts` has, for each record and for the end, how many blocks come before it."""
    with_blocks = []
    for record, (start, stop) in zip(records, pairwise(starts), strict=True):
        with_blocks.append((record, builder.blocks[start:stop]))
    for block in (*_results_and_notifications(with_blocks), *_notices_of_changes(with_blocks)):
        builder.amend(block.id, block.id + 1, foldable=False)


def _results_and_notifications(records: _WithBlocks) -> Iterator[Block]:
    """Yield each result that has state, and each notification of a task whose start is here.

    The client reports a start without a notification as a task that was cut short. So the start
    folds first, and its notification in a later pass.
    """
    starts_of_task: dict[str, list[Block]] = {}
    for record, blocks in records:
        fields = record.get("resultFields", ())
        task = record.get("startedTask", "")
        for block in blocks:
            if block.kind == "output" and block.call and not is_stateless(block.call.tool, fields):
                starts_of_task.setdefault(task, []).append(block)
                if not is_stateless_once_ended(block.call.tool, fields):
                    yield block
            elif block.role == "system":
                for ended in ended_in_notifications(block.text):
                    if starts_of_task.pop(ended, None):
                        yield block
    for unended in starts_of_task.values():
        yield from unended


def _notices_of_changes(records: _WithBlocks) -> Iterator[Block]:
    """Yield the newest notice that a file has changed, while an older text of the file is here.

    The client compares that text with the file, and would give the notice again after each pass.
    """
    known: set[str] = set()
    newest: dict[str, list[Block]] = {}
    for record, blocks in records:
        attachment = as_dict(record.get("attachment"))
        filename = as_str(attachment.get("filename"))
        if attachment.get("type") == "file":
            known.add(filename)
        elif attachment.get("type") == "edited_text_file" and filename in known:
            newest[filename] = blocks
        for block in blocks:
            if block.kind == "input" and block.call and block.call.tool == "Write":
                known.update(block.call.paths)
                for path in block.call.paths:
                    newest.pop(path, None)
    for blocks in newest.values():
        yield from blocks
