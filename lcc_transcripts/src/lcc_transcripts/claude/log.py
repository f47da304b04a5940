"""Sort the lines of a Claude Code session file into its tree, its facts and the rest."""

from __future__ import annotations

from lcc.plugin import Source
from lcc_transcripts._shared.records import Line, Record, as_str, read_again
from lcc_transcripts.claude.facts import Facts
from lcc_transcripts.claude.nodes import (
    MESSAGE_TYPES,
    Node,
    fields_for_blocks,
    made_up_uuid,
    node_of,
)
from lcc_transcripts.claude.records import BLOB_TYPE
from lcc_transcripts.claude.tree import LINKED_TYPES, Tree

_BOOKKEEPING_TYPES = (
    "last-prompt",
    "queue-operation",
    "call-started",
    "tools-used",
    "cost-state",
    "atis-latch",
    "api-request",
    "api-request-shape",
    "api-request-blob",
    "api-request-route",
    BLOB_TYPE,
)
"""A copy leaves these out: they belong to the old session id, and some repeat whole requests."""


class Log:
    """A session file, fed one line at a time."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.tree = Tree()
        self.facts = Facts()
        self.unlinked: list[Line] = []
        """The records outside the tree, which a copy keeps."""

    def add(self, line: Line) -> None:
        record = line.record
        kind = as_str(record.get("type"))
        self.facts.note_record(kind, record)
        if kind == "assistant" and not self.tree.is_aside(record):
            self.facts.note_response(record)
        if self.tree.is_boundary(record):
            self.facts.note_boundary(record)
        if kind == "last-prompt" and record.get("leafUuid"):
            self.tree.point_to_leaf(line)
        if kind in _BOOKKEEPING_TYPES:
            return

        node = node_of(line)
        if kind in MESSAGE_TYPES and not node.uuid:
            node.uuid = made_up_uuid(line.number)
        if kind in LINKED_TYPES and node.uuid:
            self.tree.add(node, record)
        else:
            self.unlinked.append(line)
            self.tree.add_unlinked(node)

    def record_of(self, node: Node) -> Record:
        """The fields of a record from which blocks are made, read again if they were let go."""
        if node.record is None:
            with self.source.open() as stream:
                node.record = fields_for_blocks(read_again(stream, node.offset, node.size))
        return node.record
