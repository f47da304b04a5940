"""Find the live chain in a Claude Code session file, which is a tree with side branches."""

from __future__ import annotations

import sys
from dataclasses import dataclass

from lcc.plugin import Source
from lcc_transcripts._records import Line, Record, as_dict, as_list, as_str, read_again

SPOKEN = ("user", "assistant")
_ESSENTIAL = ("isMeta", "isCompactSummary", "attachment", "rendered")
_KEPT_BYTES = 160 * 1024**2
"""Past this much since a compaction, records are read again if they turn out to be live."""
_UNSPOKEN = ("attachment", "system", "progress")
_CHAIN_TYPES = SPOKEN + _UNSPOKEN
# The client's bookkeeping for the old session id. It repeats whole requests.
_BOOKKEEPING = (
    *("last-prompt", "queue-operation", "call-started", "tools-used", "cost-state", "atis-latch"),
    *("api-request", "api-request-shape", "api-request-blob", "api-request-route"),
)


@dataclass(slots=True, eq=False)
class Node:
    """What linking needs of a record, so that dead history need not stay in memory."""

    line: int
    offset: int
    size: int
    type: str
    uuid: str
    parent: str
    sidechain: bool
    response: str
    calls: tuple[str, ...]
    answers: tuple[str, ...]
    copied: bool
    cwd: str
    session: str
    record: Record | None


def _essentials(record: Record) -> Record:
    """What blocks are made from. The rest is most of a file, and is read again when written."""
    kept = {key: record[key] for key in _ESSENTIAL if key in record}
    kept["message"] = {"content": as_dict(record.get("message")).get("content")}
    return kept


def _node(line: Line) -> Node:
    record = line.record
    kind, message = as_str(record.get("type")), as_dict(record.get("message"))
    calls, answers = [], []
    for block in map(as_dict, as_list(message.get("content"))):
        if block.get("type") == "tool_use":
            calls.append(as_str(block.get("id")))
        elif block.get("type") == "tool_result":
            answers.append(as_str(block.get("tool_use_id")))
    return Node(
        line.number,
        line.offset,
        line.size,
        sys.intern(kind),
        as_str(record.get("uuid")),
        as_str(record.get("parentUuid")),
        bool(record.get("isSidechain")),
        as_str(message.get("id")) if kind == "assistant" else "",
        tuple(calls),
        tuple(answers),
        "copyOf" in record,
        sys.intern(as_str(record.get("cwd"))),
        sys.intern(as_str(record.get("sessionId"))),
        None if kind == "progress" else _essentials(record),
    )


class Log:
    """Fed one line at a time. `live` may be asked at any point."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._nodes: dict[str, Node] = {}
        self._recent: list[Node] = []
        """Since the last compaction."""
        self._previous: dict[bool, Node] = {}
        self._fallback: dict[Node, Node] = {}
        self._boundary_line = 0
        self._preserved: list[Node] = []
        self._anchor = ""
        self._pointer: Line | None = None
        self.loose: list[Line] = []
        """Records outside the chain, which a copy keeps."""
        self.spoken = 0
        self.bridged = 0
        self._has_main_chain = False

    def is_boundary(self, record: Record) -> bool:
        """A sidechain's compaction counts only in a subagent's own file."""
        aside = record.get("isSidechain") and self._has_main_chain
        return record.get("subtype") == "compact_boundary" and not aside

    def add(self, line: Line) -> None:
        record = line.record
        kind = as_str(record.get("type"))
        if kind == "last-prompt" and record.get("leafUuid"):
            self._pointer = line
        if kind in _BOOKKEEPING:
            return
        node = _node(line)
        if kind not in _CHAIN_TYPES or not (node.uuid or kind in SPOKEN):
            self.loose.append(line)
            self._nodes.setdefault(node.uuid, node)
            return
        previous = self._previous.get(node.sidechain)
        node.uuid = node.uuid or f"line-{line.number}"
        if record.get("subtype") == "compact_boundary":
            node.parent = ""
            if self.is_boundary(record):
                self._start_again(line)
        elif previous:
            self._fallback[node] = previous
            if "parentUuid" not in record:
                node.parent = previous.uuid
        self.spoken += kind in SPOKEN
        self._has_main_chain |= kind in SPOKEN and not node.sidechain
        self._nodes[node.uuid] = self._previous[node.sidechain] = node
        self._recent.append(node)
        if line.offset - self._recent[0].offset > _KEPT_BYTES:
            node.record = None

    def _start_again(self, boundary: Line) -> None:
        metadata = as_dict(boundary.record.get("compactMetadata"))
        listed = as_dict(metadata.get("preservedMessages"))
        segment = as_dict(metadata.get("preservedSegment"))
        kept = [self._nodes[u] for u in as_list(listed.get("uuids")) if as_str(u) in self._nodes]
        if not listed and (tail := self._nodes.get(as_str(segment.get("tailUuid")))):
            chain = self._with_siblings(self._walk(tail))
            uuids = [node.uuid for node in chain]
            head = segment.get("headUuid")
            kept = chain[uuids.index(head) :] if head in uuids else []
        for node in self._recent:
            node.record = None
        self._preserved = [node for node in dict.fromkeys(kept) if node.uuid]
        self._anchor = as_str((listed or segment).get("anchorUuid"))
        self._recent, self._boundary_line, self._pointer = [], boundary.number, None

    def record_of(self, node: Node) -> Record:
        if node.record is None:
            with self._source.open() as stream:
                node.record = _essentials(read_again(stream, node.offset, node.size))
        return node.record

    def is_preserved(self, node: Node) -> bool:
        return node.line < self._boundary_line

    def _parent(self, node: Node) -> Node | None:
        if not node.parent:
            return None
        if (parent := self._nodes.get(node.parent)) is None:
            # Clients have logged links to records that they never wrote.
            self.bridged += node in self._fallback
            return self._fallback.get(node)
        if parent.line < self._boundary_line < node.line and (
            node.copied or node.answers or parent in self._preserved
        ):
            return self._fallback.get(node)  # a link from before the compaction
        return parent

    def _walk(self, leaf: Node) -> list[Node]:
        seen: dict[Node, None] = {}
        node: Node | None = leaf
        while node and node not in seen:
            seen[node] = None
            node = self._parent(node)
        chain = list(reversed(seen))
        if self._preserved and chain[0].line == self._boundary_line:
            uuids = [node.uuid for node in chain]
            at = uuids.index(self._anchor) + 1 if self._anchor in uuids else 1
            chain[at:at] = [node for node in self._preserved if node not in seen]
        return chain

    def _leaf(self) -> Node | None:
        spoken = [node for node in self._recent if node.type in SPOKEN]
        spoken = spoken or [node for node in self._nodes.values() if node.type in SPOKEN]
        if not spoken:
            return None
        # In a subagent's own file, everything is a sidechain.
        leaf = next((node for node in reversed(spoken) if not node.sidechain), spoken[-1])
        pointer = self._pointer
        named = pointer and self._nodes.get(as_str(pointer.record["leafUuid"]))
        if pointer and named and pointer.number > leaf.line and not self.is_preserved(named):
            if pointer.record.get("explicit"):
                return named
            leaf = named if named.sidechain == leaf.sidechain else leaf
        leaf = self._last_descendant(leaf, _CHAIN_TYPES, SPOKEN)
        return self._last_descendant(leaf, _UNSPOKEN, ("attachment", "system"))

    def _last_descendant(
        self, top: Node, through: tuple[str, ...], wanted: tuple[str, ...]
    ) -> Node:
        family, last = {top.uuid}, top
        for node in self._recent:
            if node.parent in family and node.type in through and node.sidechain == top.sidechain:
                family.add(node.uuid)
                last = node if node.type in wanted else last
        return last

    def _with_siblings(self, chain: list[Node]) -> list[Node]:
        """Parallel calls and their results hang beside the chain, tied to it only by ids."""
        on_chain = set(chain)
        host_of = {node.response: node for node in chain if node.response}
        answered = {call for node in chain for call in node.answers}
        pool = self._recent if chain[0].line >= self._boundary_line else self._nodes.values()
        aside = [n for n in pool if n not in on_chain and n.sidechain == chain[-1].sidechain]
        aside = [node for node in aside if self._nodes[node.uuid] is node]
        placed = {n.uuid: host_of[n.response] for n in aside if n.response in host_of}
        callers = (node for node in (*chain, *aside) if node in on_chain or node.uuid in placed)
        host_of_call = {c: host_of.get(n.response, n) for n in callers for c in n.calls}
        extras: dict[Node, list[Node]] = {}
        for node in sorted(aside, key=lambda node: node.type != "assistant"):
            waiting = [c for c in node.answers if c in host_of_call and c not in answered]
            if waiting:
                answered.update(node.answers)
                placed[node.uuid] = host_of_call[waiting[0]]
            elif node.type in ("attachment", "progress") and node.parent in placed:
                placed[node.uuid] = placed[node.parent]
            if node.uuid in placed:
                extras.setdefault(placed[node.uuid], []).append(node)
        return [each for node in chain for each in (node, *extras.get(node, ()))]

    def live(self) -> list[Node]:
        """The records that the client would load, in the order in which it sends them."""
        self.bridged = 0
        leaf = self._leaf()
        chain = self._with_siblings(self._walk(leaf)) if leaf else []
        # Where a record was written again, the later one stands in the place of the first.
        latest = dict.fromkeys(self._nodes[node.uuid] for node in chain)
        return [node for node in latest if node.type != "progress"]
