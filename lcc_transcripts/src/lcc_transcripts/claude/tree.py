"""Link the records of a session file as Claude Code does, and find the branch that it loads."""

from __future__ import annotations

from collections.abc import Iterable

from lcc_transcripts._shared.records import Line, Record, as_dict, as_list, as_str
from lcc_transcripts.claude.nodes import MESSAGE_TYPES, Node, made_up_uuid
from lcc_transcripts.claude.siblings import with_siblings

_OTHER_LINKED_TYPES = ("attachment", "system", "progress")
LINKED_TYPES = MESSAGE_TYPES + _OTHER_LINKED_TYPES

_MOST_BYTES_IN_MEMORY = 160 * 1024**2
"""Past this much since a compaction, records are read again if they turn out to be live."""


class Tree:
    """The records of a file, added in its order. `live` may be asked at any point."""

    def __init__(self) -> None:
        self._nodes: dict[str, Node] = {}
        """The latest record with each uuid."""
        self._recent: list[Node] = []
        """The records that are new since the last compaction."""
        self._latest: dict[bool, Node] = {}
        """The latest record outside a sidechain (`False`), and the latest in one (`True`)."""
        self._before_in_file: dict[Node, Node] = {}
        self._boundary_line = 0
        self._preserved: dict[str, str] = {}
        """The earlier records that the last compaction keeps: for each uuid, the one before it."""
        self._stated_anchor = ""
        """The record after which they go, as the boundary names it."""
        self._leaf_pointer: Line | None = None
        self._has_main_chain = False
        self.message_count = 0
        self.bridged_links = 0
        """How many links to a missing record the last call of `live` came across."""

    def is_aside(self, record: Record) -> bool:
        """Whether a record is in a sidechain, in a file that is not a subagent's own."""
        return bool(record.get("isSidechain")) and self._has_main_chain

    def is_boundary(self, record: Record) -> bool:
        """Whether a record marks a compaction of this file's own conversation."""
        return record.get("subtype") == "compact_boundary" and not self.is_aside(record)

    def is_before_boundary(self, node: Node) -> bool:
        return node.line < self._boundary_line

    def can_preserve(self, node: Node) -> bool:
        """Whether the client would find a record by its uuid, were a boundary to list it."""
        return not self._is_dropped(node) and node.uuid != made_up_uuid(node.line)

    def _is_dropped(self, node: Node) -> bool:
        """Whether the last compaction left a record behind, so that the client may not load it."""
        return self.is_before_boundary(node) and node.uuid not in self._preserved

    # Adding records

    def add(self, node: Node, record: Record) -> None:
        """Add a record of one of the `LINKED_TYPES`."""
        if node.uuid in self._preserved:
            # Written again: the content is new, but the boundary still decides its place.
            self._nodes[node.uuid] = node
        else:
            self._add_new(node, record)
        if node.offset - self._recent[0].offset > _MOST_BYTES_IN_MEMORY:
            node.record = None

    def add_unlinked(self, node: Node) -> None:
        """Add a record of any other type, in case a later one names it as its parent."""
        self._nodes.setdefault(node.uuid, node)

    def point_to_leaf(self, line: Line) -> None:
        """Take note of a record whose `leafUuid` says which branch the user is on."""
        self._leaf_pointer = line

    def _add_new(self, node: Node, record: Record) -> None:
        previous = self._latest.get(node.sidechain)
        if record.get("subtype") == "compact_boundary":
            node.parent = ""
            if self.is_boundary(record):
                self._apply_compaction(node, as_dict(record.get("compactMetadata")))
        elif previous:
            self._before_in_file[node] = previous
            if "parentUuid" not in record:
                node.parent = previous.uuid
        if node.type in MESSAGE_TYPES:
            self.message_count += 1
            if not node.sidechain:
                self._has_main_chain = True
        self._nodes[node.uuid] = node
        self._latest[node.sidechain] = node
        self._recent.append(node)

    def _apply_compaction(self, boundary: Node, metadata: Record) -> None:
        """Start the history again at a boundary, with the earlier records that it preserves."""
        listed = as_dict(metadata.get("preservedMessages"))
        segment = as_dict(metadata.get("preservedSegment"))
        if listed:
            uuids = [as_str(uuid) for uuid in as_list(listed.get("uuids"))]
        else:
            uuids = self._uuids_from_head_to_tail(segment)
        for node in self._since_compaction():
            node.record = None
        self._preserved = {}
        before = ""
        for uuid in uuids:
            if uuid and uuid in self._nodes and uuid not in self._preserved:
                self._nodes[uuid].sidechain = boundary.sidechain
                self._preserved[uuid] = before
                before = uuid
        self._stated_anchor = as_str((listed or segment).get("anchorUuid"))
        self._recent = []
        self._boundary_line = boundary.line
        self._leaf_pointer = None

    def _uuids_from_head_to_tail(self, segment: Record) -> list[str]:
        """The records of a `preservedSegment`, which names only the first and the last."""
        tail = self._nodes.get(as_str(segment.get("tailUuid")))
        if not tail:
            return []
        uuids = [node.uuid for node in self._branch(tail)]
        head = as_str(segment.get("headUuid"))
        if head not in uuids:
            return []
        return uuids[uuids.index(head) :]

    # Following parents

    def _anchor_uuid(self) -> str:
        """The record that the preserved ones follow: the summary, or else the boundary."""
        anchor = self._nodes.get(self._stated_anchor)
        if anchor and not self.is_before_boundary(anchor) and anchor.uuid not in self._preserved:
            return anchor.uuid
        return self._recent[0].uuid

    def _last_preserved_uuid(self) -> str:
        return next(reversed(self._preserved))

    def _since_compaction(self) -> list[Node]:
        """The records that the last compaction kept or that came after it, parents first."""
        if not self._preserved:
            return self._recent
        recent_uuids = [node.uuid for node in self._recent]
        after_anchor = recent_uuids.index(self._anchor_uuid()) + 1
        preserved = [self._nodes[uuid] for uuid in self._preserved]
        return self._recent[:after_anchor] + preserved + self._recent[after_anchor:]

    def _parent_uuid(self, node: Node) -> str:
        """A record's parent, once the preserved records are linked in after their anchor."""
        if node.uuid in self._preserved:
            return self._preserved[node.uuid] or self._anchor_uuid()
        if self._preserved and node.parent == self._anchor_uuid():
            return self._last_preserved_uuid()
        return node.parent

    def _parent(self, node: Node) -> Node | None:
        """A record's parent, or the record before it where the link to its parent is broken."""
        uuid = self._parent_uuid(node)
        if not uuid:
            return None
        parent = self._nodes.get(uuid)
        if parent is None:
            # Clients have logged links to records that they never wrote.
            if node in self._before_in_file:
                self.bridged_links += 1
            return self._record_before(node)
        is_stale_link = self._is_dropped(parent) and not self.is_before_boundary(node)
        if is_stale_link and (node.copied or node.answers or self._preserved):
            return self._record_before(node)
        return parent

    def _record_before(self, node: Node) -> Node | None:
        before = self._before_in_file.get(node)
        if before and self._preserved and before.uuid == self._anchor_uuid():
            return self._nodes[self._last_preserved_uuid()]
        return before

    def _chain(self, leaf: Node) -> list[Node]:
        """The ancestors of a record and the record itself, oldest first. A cycle ends the walk."""
        chain = []
        seen = set()
        node: Node | None = leaf
        while node and node not in seen:
            seen.add(node)
            chain.append(node)
            node = self._parent(node)
        chain.reverse()
        return chain

    def _branch(self, leaf: Node) -> list[Node]:
        """The chain that ends in `leaf`, with the parallel calls and results beside it."""
        chain = self._chain(leaf)
        on_chain = set(chain)
        pool = self._nodes.values() if self._is_dropped(chain[0]) else self._since_compaction()
        others = []
        for node in pool:
            if node in on_chain or node.sidechain != leaf.sidechain:
                continue
            if self._nodes[node.uuid] is node:
                others.append(node)
        return with_siblings(chain, others)

    # Choosing the branch

    def live(self) -> list[Node]:
        """The records that the client would load, in the order in which it sends them."""
        self.bridged_links = 0
        leaf = self._leaf()
        if leaf is None:
            return []
        live = []
        seen = set()
        for node in self._branch(leaf):
            # Where a record was written again, the later one stands in the place of the first.
            latest = self._nodes[node.uuid]
            if latest not in seen and latest.type != "progress":
                seen.add(latest)
                live.append(latest)
        return live

    def _leaf(self) -> Node | None:
        """The record from which the client resumes."""
        leaf = _last_message(self._since_compaction()) or _last_message(self._nodes.values())
        if leaf is None:
            return None
        pointer = self._leaf_pointer
        if pointer and pointer.number > leaf.line:
            named = self._nodes.get(as_str(pointer.record["leafUuid"]))
            if named and not self._is_dropped(named):
                if pointer.record.get("explicit"):
                    return named
                if named.sidechain == leaf.sidechain:
                    leaf = named
        leaf = self._last_descendant(leaf, through=LINKED_TYPES, wanted=MESSAGE_TYPES)
        return self._last_descendant(
            leaf, through=_OTHER_LINKED_TYPES, wanted=("attachment", "system")
        )

    def _last_descendant(
        self, top: Node, *, through: tuple[str, ...], wanted: tuple[str, ...]
    ) -> Node:
        """The last record of a `wanted` type below `top`, going only `through` these types."""
        family = {top.uuid}
        last = top
        for node in self._since_compaction():
            if node.type not in through or node.sidechain != top.sidechain:
                continue
            if self._parent_uuid(node) in family:
                family.add(node.uuid)
                if node.type in wanted:
                    last = node
        return last


def _last_message(nodes: Iterable[Node]) -> Node | None:
    """The last message outside a sidechain, or else the last of all.

    In a subagent's own file, everything is a sidechain.
    """
    last = None
    last_in_sidechain = None
    for node in nodes:
        if node.type not in MESSAGE_TYPES:
            continue
        if node.sidechain:
            last_in_sidechain = node
        else:
            last = node
    return last or last_in_sidechain
