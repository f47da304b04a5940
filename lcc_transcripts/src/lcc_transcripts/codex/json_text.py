"""Add an element to an array in a JSON text, or remove one, so that every other byte stays."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

_BETWEEN_VALUES = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    """An element of an array, or a name and its value in an object."""

    name: str
    start: int
    value_start: int
    end: int


def with_element(text: str, key: Sequence[str], element: object) -> str:
    """Append to the array under a key. The array, and objects above it, are made if missing."""
    opening = _skip(text, 0)
    for depth, name in enumerate(key):
        member = _named(text, opening, name)
        if not member:
            value: Any = [element]
            for inner in reversed(key[depth + 1 :]):
                value = {inner: value}
            return _appended(text, opening, f"{json.dumps(name)}: {json.dumps(value)}")
        opening = member.value_start
    return _appended(text, opening, json.dumps(element))


def without_element(text: str, key: Sequence[str], index: int) -> str:
    """Remove an element of the array under a key, and the array too if it has no other."""
    parent = opening = _skip(text, 0)
    array = None
    for name in key:
        parent = opening
        array = _named(text, parent, name)
        assert array
        opening = array.value_start
    elements = _members(text, opening)
    if array and len(elements) == 1:
        return _removed(text, _members(text, parent), array)
    return _removed(text, elements, elements[index])


def _skip(text: str, position: int) -> int:
    found = _BETWEEN_VALUES.match(text, position)
    assert found
    return found.end()


def _members(text: str, opening: int) -> list[_Member]:
    """The members of the object or array whose bracket is at `opening`."""
    members = []
    start = _skip(text, opening + 1)
    while text[start] not in "]}":
        name, value_start = "", start
        if text[opening] == "{":
            name, end_of_name = _DECODER.raw_decode(text, start)
            value_start = _skip(text, end_of_name)
        _, end = _DECODER.raw_decode(text, value_start)
        members.append(_Member(name, start, value_start, end))
        start = _skip(text, end)
    return members


def _named(text: str, opening: int, name: str) -> _Member | None:
    for member in _members(text, opening):
        if member.name == name:
            return member
    return None


def _appended(text: str, opening: int, addition: str) -> str:
    members = _members(text, opening)
    if not members:
        return text[: opening + 1] + addition + text[opening + 1 :]
    indentation = text[opening + 1 : members[0].start]
    end = members[-1].end
    return f"{text[:end]},{indentation}{addition}{text[end:]}"


def _removed(text: str, members: list[_Member], member: _Member) -> str:
    place = members.index(member)
    if place > 0:
        return text[: members[place - 1].end] + text[member.end :]
    if len(members) > 1:
        return text[: member.start] + text[members[1].start :]
    return text[: member.start] + text[member.end :]
