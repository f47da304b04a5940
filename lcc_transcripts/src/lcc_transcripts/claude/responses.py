"""Give restored records the id of their response, by which the client makes one message of them.

If the calls of one response have different ids, it takes the first calls for unanswered.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace

from lcc_transcripts._shared.records import Record
from lcc_transcripts.claude.nodes import Node
from lcc_transcripts.claude.records import first_response_id, set_response_id


def join_responses(
    nodes: list[Node],
    changed: dict[Node, Record],
    restored: Collection[Node],
    read: Callable[[Node], Record],
) -> None:
    """Change `nodes` and `changed` so that each response with a restored record has one id."""
    records = {}
    for node in nodes:
        if node.type == "assistant":
            records[node] = changed.get(node) or read(node)
    for places in _responses(nodes, records):
        members = [nodes[place] for place in places]
        if not any(node in restored for node in members):
            continue
        first_ids = [first_response_id(records[node]) for node in members]
        response_id = next(filter(None, first_ids), "msg_" + members[0].uuid.replace("-", ""))
        for place, node in zip(places, members, strict=True):
            if node.response != response_id:
                changed.pop(node, None)
                nodes[place] = replace(node, response=response_id)
                changed[nodes[place]] = records[node]
                set_response_id(records[node], response_id)


def _responses(nodes: list[Node], records: dict[Node, Record]) -> list[list[int]]:
    """The places of the records of each response.

    What the plugin saved has no id, and what it rebuilt has a new one, so neighbours count too.
    """
    answered: set[str] = set()
    for node in nodes:
        answered.update(node.answers)
    responses: list[list[int]] = []
    waiting: set[str] = set()
    previous_id = ""
    follows_response = False
    for place, node in enumerate(nodes):
        if node.type == "user":
            waiting.difference_update(node.answers)
            follows_response = False
        if node.type != "assistant":
            continue
        own_id = first_response_id(records[node])
        continues = follows_response
        if own_id and previous_id:
            continues = own_id == previous_id
        if continues or waiting:
            responses[-1].append(place)
        else:
            responses.append([place])
        waiting.update(answered.intersection(node.calls))
        previous_id = own_id
        follows_response = True
    return responses
