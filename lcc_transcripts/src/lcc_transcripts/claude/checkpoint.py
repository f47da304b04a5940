"""The records that give a Claude Code session a new history, in an order that is safe to cut.

1. The records that changed, under new uuids, as a sidechain, which the client ignores.
2. A compaction boundary that lists the whole new history by uuid. The client links the listed
   records up and drops all others, so this one line switches from the old history to the new.
3. The new history once more, as a plain chain under the same uuids. It changes nothing for the
   client, and serves the programs that only follow parents.

A record that did not change keeps its uuid, by which file checkpoints refer to prompts.
"""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterable, Iterator

from lcc_transcripts._shared.records import Record, as_dict, as_str, dump_line
from lcc_transcripts.claude.log import SPOKEN, SYNTHETIC, Node

_CAPTION = "Compacted by lcc"
_HEAD_BYTES = 64 * 1024
_LABEL_INTERVAL = 32 * 1024
"""The client looks for a session's name only in the last 64 KiB of its file."""
_STAMPS = (
    "timestamp",
    "userType",
    "entrypoint",
    "cwd",
    "sessionId",
    "version",
    "gitBranch",
    "slug",
)
_OF_ONE_COMPACTION = ("preTokens", "postTokens", "durationMs")


class Checkpoint:
    """A new history for a session.

    `nodes` are its records in order, `read` gives the new form of each, and `changed` are those
    that the file does not hold in that form. `seed` makes the new ids differ from those of any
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
        last = read(nodes[-1])
        self._stamps = {key: last[key] for key in _STAMPS if key in last}
        # The client gathers all records with the id of a live response, even from a sidechain.
        # So a response that changed gets a new id, and all its records are written anew.
        responses = {node.response for node in changed if node.response}
        self._new_uuids: dict[str, str] = {}
        for node in self._nodes:
            if node in changed or node.response in responses:
                self._new_uuids[node.uuid] = self._new_uuid(node.uuid)
        self._boundary_uuid = self._new_uuid("boundary")

    def _new_uuid(self, name: str) -> str:
        digest = uuid.uuid5(uuid.NAMESPACE_OID, ascii((self._seed, name)))
        return str(uuid.UUID(bytes=digest.bytes, version=4))

    def _system_record(self, subtype: str, content: str, own_uuid: str) -> Record:
        record = {"parentUuid": None, "isSidechain": False, "type": "system", "subtype": subtype}
        record |= {"content": content, "isMeta": False, "level": "info", "uuid": own_uuid}
        return record | self._stamps

    def _opening(self) -> list[Record]:
        """A record to stand before the first prompt, if nothing else does.

        After a rewind to that prompt, the next one would be the boundary's own child. The client
        puts such a record after the whole listed history, which would undo the rewind.
        """
        if self._nodes[0].type != "user":
            return []
        return [self._system_record("informational", _CAPTION, self._new_uuid("opening"))]

    def _closing(self, old_leaf: str) -> Record | None:
        """A message that is never sent, to end the history if a changed message otherwise would.

        The client refuses a session whose last message is in a sidechain, as a changed one is
        until the third part. This one is not, and does no harm at the end of the old history.
        """
        last = next(node for node in reversed(self._nodes) if node.type in SPOKEN)
        if last.uuid not in self._new_uuids:
            return None
        own_uuid = self._new_uuid("closing")
        message = {
            "id": own_uuid,
            "role": "assistant",
            "model": SYNTHETIC,
            "content": [{"type": "text", "text": _CAPTION}],
            "usage": {"input_tokens": 0, "output_tokens": 0},
        }
        record = {"parentUuid": old_leaf, "isSidechain": False, "type": "assistant"}
        return record | {"isVirtual": True, "message": message, "uuid": own_uuid} | self._stamps

    def _record(self, node: Node) -> Record:
        record = self._read(node)
        caller = as_str(record.get("sourceToolAssistantUUID"))
        if caller in self._new_uuids:
            record["sourceToolAssistantUUID"] = self._new_uuids[caller]
        if node.uuid in self._new_uuids:
            record["uuid"] = self._new_uuids[node.uuid]
            if node.response:
                ending = self._new_uuid(node.response)[-12:]
                record["message"]["id"] = node.response[:-12] + ending
        return record

    def _boundary(self, uuids: list[str]) -> Record:
        # An earlier summary left state here, such as the tools that had been loaded before it.
        metadata = self._earlier_metadata.copy()
        for key in _OF_ONE_COMPACTION:
            metadata.pop(key, None)
        anchor = {"anchorUuid": self._boundary_uuid}
        metadata |= {
            "trigger": "manual",
            "preTokens": 0,
            "preservedSegment": {"headUuid": uuids[0], "tailUuid": uuids[-1]} | anchor,
            "preservedMessages": anchor | {"uuids": uuids, "allUuids": uuids},
        }
        record = self._system_record("compact_boundary", _CAPTION, self._boundary_uuid)
        return record | {"compactMetadata": metadata}

    def records(self, session: str, old_leaf: str, last_prompt: str) -> Iterator[Record]:
        """The three parts, in order."""
        opening = self._opening()
        uuids = [record["uuid"] for record in opening]
        for record in opening:
            yield record | {"isSidechain": True}
        for node in self._nodes:
            uuids.append(self._new_uuids.get(node.uuid, node.uuid))
            if node.uuid in self._new_uuids:
                yield self._record(node) | {"parentUuid": None, "isSidechain": True}
        closing = self._closing(old_leaf)
        if closing:
            uuids.append(closing["uuid"])
            yield closing

        yield self._boundary(uuids)
        pointer = {"type": "last-prompt", "leafUuid": uuids[-1], "sessionId": session}
        if last_prompt:
            pointer["lastPrompt"] = last_prompt
        yield pointer

        parent = self._boundary_uuid
        for record in opening:
            yield record | {"parentUuid": parent}
            parent = record["uuid"]
        for node in self._nodes:
            record = self._record(node)
            yield record | {"parentUuid": parent}
            parent = record["uuid"]
        if closing:
            # It has served, and need not look like a message any more.
            yield self._system_record("informational", _CAPTION, uuids[-1]) | {"parentUuid": parent}
        yield pointer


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
