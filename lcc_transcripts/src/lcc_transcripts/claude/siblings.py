"""Add to a chain of records the parallel calls and results that hang beside it.

Following parents gives one branch of a response with several calls. The client finds the other
branches by the ids of the response and of its calls, and sends them too.
"""

from __future__ import annotations

from lcc_transcripts.claude.nodes import Node


def with_siblings(chain: list[Node], others: list[Node]) -> list[Node]:
    """The chain with those of the `others` that belong to its responses, in the order sent."""
    return _merge(chain, _find_siblings(chain, others))


def _calls_first(node: Node) -> tuple[bool, int]:
    return node.type != "assistant", node.line


def _find_siblings(chain: list[Node], others: list[Node]) -> dict[Node, list[Node]]:
    """The records that belong to the chain, listed under their owner: the chain's own record."""
    owner_of_response: dict[str, Node] = {}
    answered: set[str] = set()
    for node in chain:
        if node.response:
            owner_of_response[node.response] = node
        answered.update(node.answers)

    owner_of_uuid: dict[str, Node] = {}
    callers = list(chain)
    for node in others:
        if node.response in owner_of_response:
            owner_of_uuid[node.uuid] = owner_of_response[node.response]
            callers.append(node)
    owner_of_call: dict[str, Node] = {}
    for node in callers:
        for call in node.calls:
            owner_of_call[call] = owner_of_response.get(node.response, node)
    # What a hook adds before a call runs is a child of the call, beside its result.
    for node in chain:
        if node.calls:
            owner_of_uuid[node.uuid] = owner_of_response.get(node.response, node)

    siblings: dict[Node, list[Node]] = {}
    for node in sorted(others, key=_calls_first):
        waiting = [call for call in node.answers if call in owner_of_call and call not in answered]
        if waiting:
            answered.update(node.answers)
            owner_of_uuid[node.uuid] = owner_of_call[waiting[0]]
        elif node.type in ("attachment", "progress") and node.parent in owner_of_uuid:
            owner_of_uuid[node.uuid] = owner_of_uuid[node.parent]
        if node.uuid in owner_of_uuid:
            siblings.setdefault(owner_of_uuid[node.uuid], []).append(node)
    return siblings


def _split_at_responses(chain: list[Node]) -> list[list[Node]]:
    """Divide a chain so that each group is one response and what follows it."""
    groups: list[list[Node]] = [[]]
    response = ""
    for node in chain:
        continues_response = bool(response) and node.response == response
        if node.type == "assistant" and not continues_response:
            groups.append([])
            response = node.response
        groups[-1].append(node)
    return groups


def _merge(chain: list[Node], siblings: dict[Node, list[Node]]) -> list[Node]:
    """Put the siblings into the chain. A response that gains some goes in the file's order."""
    merged: list[Node] = []
    for group in _split_at_responses(chain):
        gained = []
        for node in group:
            gained += siblings.get(node, [])
        if gained:
            merged += sorted(group + gained, key=_calls_first)
        else:
            merged += group
    return merged
