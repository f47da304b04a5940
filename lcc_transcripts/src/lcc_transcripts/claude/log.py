"""Find the live chain in a Claude Code session file, which is a tree with side branches."""

from __future__ import annotations

import sys
from dataclasses import dataclass

from lcc.plugin import Source
from lcc_transcripts._shared.records import (
    Line,
    Record,
    as_count,
    as_dict,
    as_list,
    as_str,
    read_again,
)

SPOKEN = ("user", "assistant")
SYNTHETIC = "<synthetic>"
"""The model of an assistant message that the client wrote itself."""

_ESSENTIAL = (
    *("isMeta", "isCompactSummary", "isVirtual", "isApiErrorMessage", "rowSource"),
    *("attachment", "rendered", "renderedRole", "version", "thinkingDisplay", "subtype", "content"),
)
_KEPT_BYTES = 160 * 1024**2
"""Past this much since a compaction, records are read again if they turn out to be live."""
_UNSPOKEN = ("attachment", "system", "progress")
_CHAIN_TYPES = SPOKEN + _UNSPOKEN
# The client's bookkeeping for the old session id. It repeats whole requests.
_BOOKKEEPING = (
    *("last-prompt", "queue-operation", "call-started", "tools-used", "cost-state", "atis-latch"),
    *("api-request", "api-request-shape", "api-request-blob", "api-request-route"),
)
_LABELS = (
    *("custom-title", "ai-title", "tag", "agent-name", "agent-color", "agent-setting"),
    *("mode", "permission-mode", "worktree-state", "relocated", "pr-link"),
)
_CACHE_SECONDS = {"5m": 300, "1h": 3600}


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


def model_of(record: Record) -> str:
    """The model that wrote an assistant record; empty if none did."""
    model = as_str(as_dict(record.get("message")).get("model"))
    return "" if model == SYNTHETIC else model


def _written_cache_seconds(record: Record) -> int:
    """The lifetime of most of what a response wrote to the cache; 0 if it wrote nothing."""
    usage = as_dict(as_dict(record.get("message")).get("usage"))
    written = as_dict(usage.get("cache_creation"))
    short = as_count(written.get("ephemeral_5m_input_tokens"))
    long = as_count(written.get("ephemeral_1h_input_tokens"))
    if not short and not long:
        return 0
    return _CACHE_SECONDS["1h" if long >= short else "5m"]


def _made_up_uuid(line: int) -> str:
    return f"line-{line}"


def _essentials(record: Record) -> Record:
    """What blocks are made from. The rest is most of a file, and is read again when written."""
    kept = {key: record[key] for key in _ESSENTIAL if key in record}
    message = as_dict(record.get("message"))
    kept["message"] = {"content": message.get("content"), "model": message.get("model")}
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


def _calls_first(node: Node) -> tuple[bool, int]:
    return node.type != "assistant", node.line


def _merged(chain: list[Node], extras: dict[Node, list[Node]]) -> list[Node]:
    """The chain with each record's extras. A response that gains some goes in the file's order."""
    stretches: list[list[Node]] = [[]]
    response = ""
    for node in chain:
        if node.type == "assistant" and not (response and node.response == response):
            stretches.append([])
            response = node.response
        stretches[-1].append(node)
    merged: list[Node] = []
    for stretch in stretches:
        gained = []
        for node in stretch:
            gained += extras.get(node, [])
        merged += sorted(stretch + gained, key=_calls_first) if gained else stretch
    return merged


class Log:
    """A session file, fed one line at a time. `live` may be asked at any point."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._nodes: dict[str, Node] = {}
        self._recent: list[Node] = []
        """The records that are new since the last compaction."""
        self._previous: dict[bool, Node] = {}
        self._fallback: dict[Node, Node] = {}
        self._boundary_line = 0
        self._preserved: dict[str, str] = {}
        """The earlier records that the last compaction keeps: for each uuid, the one before it."""
        self._anchor = ""
        """The record after which they go."""
        self._pointer: Line | None = None
        self._has_main_chain = False
        self._written_cache_seconds = 0
        self._requested_cache_seconds = 0
        self.loose: list[Line] = []
        """Records outside the chain, which a copy keeps."""
        self.labels: dict[str, Record] = {}
        """By type, the last record of the session's name, mode and the like."""
        self.last_prompt = ""
        self.first_cwd = ""
        self.model = ""
        """The model of the last response."""
        self.spoken = 0
        self.bridged = 0

    @property
    def cache_seconds(self) -> int:
        """The cache's lifetime, as last billed, or else as last asked for; 0 if unknown."""
        return self._written_cache_seconds or self._requested_cache_seconds

    def is_aside(self, record: Record) -> bool:
        """Whether a record is in a sidechain, in a file that is not a subagent's own."""
        return bool(record.get("isSidechain")) and self._has_main_chain

    def is_boundary(self, record: Record) -> bool:
        return record.get("subtype") == "compact_boundary" and not self.is_aside(record)

    def add(self, line: Line) -> None:
        record = line.record
        kind = as_str(record.get("type"))
        self._note_facts(kind, line)
        if kind in _BOOKKEEPING:
            return
        node = _node(line)
        if kind not in _CHAIN_TYPES or not (node.uuid or kind in SPOKEN):
            self.loose.append(line)
            self._nodes.setdefault(node.uuid, node)
            return
        node.uuid = node.uuid or _made_up_uuid(line.number)
        if node.uuid in self._preserved:
            # Written again: the content is new, but the boundary still decides its place.
            self._nodes[node.uuid] = node
        else:
            self._add_new(node, line)
        if line.offset - self._recent[0].offset > _KEPT_BYTES:
            node.record = None

    def _note_facts(self, kind: str, line: Line) -> None:
        record = line.record
        self.first_cwd = self.first_cwd or as_str(record.get("cwd"))
        if kind in _LABELS:
            self.labels[kind] = record
        elif kind == "last-prompt":
            self.last_prompt = as_str(record.get("lastPrompt")) or self.last_prompt
            if record.get("leafUuid"):
                self._pointer = line
        elif kind == "assistant" and not self.is_aside(record):
            self.model = model_of(record) or self.model
            written = _written_cache_seconds(record)
            requested = _CACHE_SECONDS.get(as_str(record.get("promptCacheRequested")))
            self._written_cache_seconds = written or self._written_cache_seconds
            self._requested_cache_seconds = requested or self._requested_cache_seconds

    def _add_new(self, node: Node, line: Line) -> None:
        previous = self._previous.get(node.sidechain)
        if line.record.get("subtype") == "compact_boundary":
            node.parent = ""
            if self.is_boundary(line.record):
                self._start_again(node, as_dict(line.record.get("compactMetadata")))
        elif previous:
            self._fallback[node] = previous
            if "parentUuid" not in line.record:
                node.parent = previous.uuid
        if node.type in SPOKEN:
            self.spoken += 1
            self._has_main_chain |= not node.sidechain
        self._nodes[node.uuid] = self._previous[node.sidechain] = node
        self._recent.append(node)

    def _start_again(self, boundary: Node, metadata: Record) -> None:
        listed = as_dict(metadata.get("preservedMessages"))
        segment = as_dict(metadata.get("preservedSegment"))
        if listed:
            uuids = [as_str(uuid) for uuid in as_list(listed.get("uuids"))]
        else:
            uuids = self._uuids_of_segment(segment)
        for node in self._since_compaction():
            node.record = None
        self._preserved = {}
        before = ""
        for uuid in uuids:
            if uuid and uuid in self._nodes and uuid not in self._preserved:
                self._nodes[uuid].sidechain = boundary.sidechain
                self._preserved[uuid] = before
                before = uuid
        self._anchor = as_str((listed or segment).get("anchorUuid"))
        self._recent, self._boundary_line, self._pointer = [], boundary.line, None

    def _uuids_of_segment(self, segment: Record) -> list[str]:
        tail = self._nodes.get(as_str(segment.get("tailUuid")))
        if not tail:
            return []
        uuids = [node.uuid for node in self._with_siblings(self._walk(tail))]
        head = as_str(segment.get("headUuid"))
        return uuids[uuids.index(head) :] if head in uuids else []

    def record_of(self, node: Node) -> Record:
        if node.record is None:
            with self._source.open() as stream:
                node.record = _essentials(read_again(stream, node.offset, node.size))
        return node.record

    def is_before_boundary(self, node: Node) -> bool:
        return node.line < self._boundary_line

    def is_dropped(self, node: Node) -> bool:
        """Whether the last compaction left a record behind, so that the client may not load it."""
        return self.is_before_boundary(node) and node.uuid not in self._preserved

    def can_preserve(self, node: Node) -> bool:
        """Whether the client would find a record by its uuid, were a boundary to list it."""
        return not self.is_dropped(node) and node.uuid != _made_up_uuid(node.line)

    def _anchor_uuid(self) -> str:
        """The record that the preserved ones follow: the summary, or else the boundary."""
        anchor = self._nodes.get(self._anchor)
        if anchor and not self.is_before_boundary(anchor) and anchor.uuid not in self._preserved:
            return anchor.uuid
        return self._recent[0].uuid

    def _since_compaction(self) -> list[Node]:
        """The records that the last compaction kept or that came after it, parents first."""
        if not self._preserved:
            return self._recent
        after = [node.uuid for node in self._recent].index(self._anchor_uuid()) + 1
        preserved = [self._nodes[uuid] for uuid in self._preserved]
        return [*self._recent[:after], *preserved, *self._recent[after:]]

    def _parent_uuid(self, node: Node) -> str:
        """A record's parent, once the preserved records are linked in after their anchor."""
        if node.uuid in self._preserved:
            return self._preserved[node.uuid] or self._anchor_uuid()
        if self._preserved and node.parent == self._anchor_uuid():
            return next(reversed(self._preserved))
        return node.parent

    def _parent(self, node: Node) -> Node | None:
        uuid = self._parent_uuid(node)
        if not uuid:
            return None
        parent = self._nodes.get(uuid)
        if parent is None:
            # Clients have logged links to records that they never wrote.
            self.bridged += node in self._fallback
            return self._record_before(node)
        is_stale_link = self.is_dropped(parent) and not self.is_before_boundary(node)
        if is_stale_link and (node.copied or node.answers or self._preserved):
            return self._record_before(node)
        return parent

    def _record_before(self, node: Node) -> Node | None:
        before = self._fallback.get(node)
        if before and self._preserved and before.uuid == self._anchor_uuid():
            return self._nodes[next(reversed(self._preserved))]
        return before

    def _walk(self, leaf: Node) -> list[Node]:
        seen: dict[Node, None] = {}
        node: Node | None = leaf
        while node and node not in seen:
            seen[node] = None
            node = self._parent(node)
        return list(reversed(seen))

    def _leaf(self) -> Node | None:
        spoken = [node for node in self._since_compaction() if node.type in SPOKEN]
        spoken = spoken or [node for node in self._nodes.values() if node.type in SPOKEN]
        if not spoken:
            return None
        # In a subagent's own file, everything is a sidechain.
        leaf = next((node for node in reversed(spoken) if not node.sidechain), spoken[-1])
        if self._pointer and self._pointer.number > leaf.line:
            named = self._nodes.get(as_str(self._pointer.record["leafUuid"]))
            if named and not self.is_dropped(named):
                if self._pointer.record.get("explicit"):
                    return named
                if named.sidechain == leaf.sidechain:
                    leaf = named
        leaf = self._last_descendant(leaf, _CHAIN_TYPES, SPOKEN)
        return self._last_descendant(leaf, _UNSPOKEN, ("attachment", "system"))

    def _last_descendant(
        self, top: Node, through: tuple[str, ...], wanted: tuple[str, ...]
    ) -> Node:
        family, last = {top.uuid}, top
        for node in self._since_compaction():
            if node.type not in through or node.sidechain != top.sidechain:
                continue
            if self._parent_uuid(node) in family:
                family.add(node.uuid)
                if node.type in wanted:
                    last = node
        return last

    def _with_siblings(self, chain: list[Node]) -> list[Node]:
        """The chain with the parallel calls and results that hang beside it, tied to it by ids."""
        on_chain = set(chain)
        host_of = {node.response: node for node in chain if node.response}
        answered = {call for node in chain for call in node.answers}
        pool = self._nodes.values() if self.is_dropped(chain[0]) else self._since_compaction()
        aside = [n for n in pool if n not in on_chain and n.sidechain == chain[-1].sidechain]
        aside = [node for node in aside if self._nodes[node.uuid] is node]
        placed = {n.uuid: host_of[n.response] for n in aside if n.response in host_of}
        callers = (node for node in (*chain, *aside) if node in on_chain or node.uuid in placed)
        host_of_call = {c: host_of.get(n.response, n) for n in callers for c in n.calls}
        # What a hook adds before a call runs is a child of the call, beside its result.
        for node in chain:
            if node.calls:
                placed[node.uuid] = host_of.get(node.response, node)
        extras: dict[Node, list[Node]] = {}
        for node in sorted(aside, key=_calls_first):
            waiting = [c for c in node.answers if c in host_of_call and c not in answered]
            if waiting:
                answered.update(node.answers)
                placed[node.uuid] = host_of_call[waiting[0]]
            elif node.type in ("attachment", "progress") and node.parent in placed:
                placed[node.uuid] = placed[node.parent]
            if node.uuid in placed:
                extras.setdefault(placed[node.uuid], []).append(node)
        return _merged(chain, extras)

    def live(self) -> list[Node]:
        """The records that the client would load, in the order in which it sends them."""
        self.bridged = 0
        leaf = self._leaf()
        chain = self._with_siblings(self._walk(leaf)) if leaf else []
        # Where a record was written again, the later one stands in the place of the first.
        latest = dict.fromkeys(self._nodes[node.uuid] for node in chain)
        return [node for node in latest if node.type != "progress"]
