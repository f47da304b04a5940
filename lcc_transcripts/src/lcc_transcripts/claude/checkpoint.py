"""The records that give a Claude Code session a new history, in an order that survives a kill.

1. The records that changed, under new uuids, as a sidechain, which the client ignores.
2. A compaction boundary that lists the whole new history by uuid. The client links the listed
   records up and drops all others, so this one line switches from the old history to the new.
3. The new history once more, as a plain chain under the same uuids. It changes nothing for the
   client, and serves the programs that only follow parents.

A record that did not change keeps its uuid.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from lcc_transcripts._shared.records import Record, as_dict, as_str, dump_line
from lcc_transcripts.claude.nodes import MESSAGE_TYPES, SYNTHETIC, Node
from lcc_transcripts.claude.records import derived_uuid, set_response_id, shared_fields

_CAPTION = "Compacted by lcc"
_HEAD_BYTES = 64 * 1024
_LABEL_INTERVAL = 32 * 1024
"""The client looks for a session's name only in the last 64 KiB of its file."""
_FIGURES_OF_A_COMPACTION = ("preTokens", "postTokens", "durationMs")


class Checkpoint:
    """A new history for a session.

    `nodes` are its records in order, `read` gives the new form of each, and `changed` are those
    that the file does not have in that form. `seed` makes the new ids differ from those of any
    other checkpoint, a torn one too.
    """

    def __init__(
        self, nodes: list[Node], read: Callable[[Node], Record], changed: set[Node], seed: str
    ) -> None:
        self._read = read
        self._seed = seed
        self._nodes = nodes
        self._earlier_metadata: Record = {}
        first = read(nodes[0])
        if first.get("subtype") == "compact_boundary":
            self._earlier_metadata = as_dict(first.get("compactMetadata"))
            self._nodes = nodes[1:]
        self._shared_fields = shared_fields(read(nodes[-1]))
        # The client gathers all records with the id of a live response, even from a sidechain.
        # So a response that changed gets a new id, and all its records are written anew.
        responses = {node.response for node in changed if node.response}
        self._new_uuids: dict[str, str] = {}
        for node in self._nodes:
            if node in changed or node.response in responses:
                self._new_uuids[node.uuid] = self._new_uuid(node.uuid)
        self._boundary_uuid = self._new_uuid("boundary")
        self.uuids = {node.uuid: self._new_uuids.get(node.uuid, node.uuid) for node in self._nodes}
        """For each record, in order, the uuid that it has in the new history."""

    def _new_uuid(self, name: str) -> str:
        return derived_uuid(self._seed, name)

    def _system_record(self, subtype: str, own_uuid: str) -> Record:
        return {
            "parentUuid": None,
            "isSidechain": False,
            "type": "system",
            "subtype": subtype,
            "content": _CAPTION,
            "isMeta": False,
            "level": "info",
            "uuid": own_uuid,
            **self._shared_fields,
        }

    def _opening(self) -> Record | None:
        """A record to stand before the first prompt, if nothing else does.

        After a rewind to that prompt, the next one would be the boundary's own child. The client
        puts such a record after the whole listed history, which would undo the rewind.
        """
        if self._nodes[0].type != "user":
            return None
        return self._system_record("informational", self._new_uuid("opening"))

    def _closing(self, old_leaf: str) -> Record | None:
        """A message that is never sent, to end the history if a changed message otherwise would.

        The client refuses a session whose last message is in a sidechain, as a changed one is
        until the third part. This one is not, and does no harm at the end of the old history.
        """
        messages = [node for node in self._nodes if node.type in MESSAGE_TYPES]
        if messages[-1].uuid not in self._new_uuids:
            return None
        own_uuid = self._new_uuid("closing")
        message = {
            "id": own_uuid,
            "role": "assistant",
            "model": SYNTHETIC,
            "content": [{"type": "text", "text": _CAPTION}],
            "usage": {"input_tokens": 0, "output_tokens": 0},
        }
        return {
            "parentUuid": old_leaf,
            "isSidechain": False,
            "type": "assistant",
            "isVirtual": True,
            "message": message,
            "uuid": own_uuid,
            **self._shared_fields,
        }

    def _record(self, node: Node) -> Record:
        """The new form of a record, with the new ids of itself, its response and its caller."""
        record = self._read(node)
        caller = as_str(record.get("sourceToolAssistantUUID"))
        if caller in self._new_uuids:
            record["sourceToolAssistantUUID"] = self._new_uuids[caller]
        if node.uuid in self._new_uuids:
            record["uuid"] = self._new_uuids[node.uuid]
            if node.response:
                ending = self._new_uuid(node.response)[-12:]
                set_response_id(record, node.response[:-12] + ending)
        return record

    def _boundary(self, uuids: list[str]) -> Record:
        """The compaction boundary that lists the new history."""
        # An earlier summary left state here, such as the tools that had been loaded before it.
        metadata = self._earlier_metadata.copy()
        for key in _FIGURES_OF_A_COMPACTION:
            metadata.pop(key, None)
        anchor = self._boundary_uuid
        metadata |= {
            "trigger": "manual",
            "preTokens": 0,
            "preservedSegment": {"headUuid": uuids[0], "tailUuid": uuids[-1], "anchorUuid": anchor},
            "preservedMessages": {"anchorUuid": anchor, "uuids": uuids, "allUuids": uuids},
        }
        record = self._system_record("compact_boundary", self._boundary_uuid)
        record["compactMetadata"] = metadata
        return record

    def records(
        self, session: str, old_leaf: str, last_prompt: str, unlinked: Iterable[Record]
    ) -> Iterator[Record]:
        """The three parts, in order. The `unlinked` records go at the end of the first."""
        opening = self._opening()
        closing = self._closing(old_leaf)
        uuids = list(self.uuids.values())
        if opening:
            uuids.insert(0, opening["uuid"])
        if closing:
            uuids.append(closing["uuid"])
        pointer = {"type": "last-prompt", "leafUuid": uuids[-1], "sessionId": session}
        if last_prompt:
            pointer["lastPrompt"] = last_prompt

        yield from self._changed_records(opening, closing)
        yield from unlinked
        yield self._boundary(uuids)
        yield pointer
        yield from self._plain_chain(opening, closing)
        yield pointer

    def _changed_records(self, opening: Record | None, closing: Record | None) -> Iterator[Record]:
        if opening:
            yield opening | {"isSidechain": True}
        for node in self._nodes:
            if node.uuid in self._new_uuids:
                yield self._record(node) | {"parentUuid": None, "isSidechain": True}
        if closing:
            yield closing

    def _plain_chain(self, opening: Record | None, closing: Record | None) -> Iterator[Record]:
        parent = self._boundary_uuid
        if opening:
            yield opening | {"parentUuid": parent}
            parent = opening["uuid"]
        for node in self._nodes:
            record = self._record(node)
            yield record | {"parentUuid": parent}
            parent = record["uuid"]
        if closing:
            # No message is in a sidechain any more, so this need not look like a message now.
            yield self._system_record("informational", closing["uuid"]) | {"parentUuid": parent}


def hide_sidechains_in_head(lines: Iterable[bytes], offset: int) -> Iterator[bytes]:
    """The lines that go at `offset`, with the sidechain flag spelled otherwise near the start.

    The client searches a file's first bytes for the usual spelling, and takes a file that has
    it for a subagent's, which it does not list.
    """
    for line in lines:
        if offset < _HEAD_BYTES:
            line = line.replace(b'"isSidechain":true', b'"isSidechain" :true')
        yield line
        offset += len(line)


def lines_with_labels(records: Iterable[Record], labels: Iterable[Record]) -> Iterator[bytes]:
    """The records as lines, with the labels repeated so that they are always near the end."""
    label_lines = b"".join(map(dump_line, labels))
    yield label_lines
    written = 0
    for record in records:
        line = dump_line(record)
        if written and written + len(line) > _LABEL_INTERVAL:
            yield label_lines
            written = 0
        yield line
        written += len(line)
    yield label_lines
