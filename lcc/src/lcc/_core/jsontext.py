"""JSON for people and models: non-ASCII text stays as it is, since escapes cost tokens."""

from __future__ import annotations

import json
from typing import Any


def _fields(value: Any) -> dict[str, Any]:
    return {name: getattr(value, name) for name in value.__dataclass_fields__}


def to_json(value: object, indent: int | None = None) -> str:
    """Return a value as JSON, with dataclasses as objects.

    A lone surrogate is escaped, so that the result can be encoded as UTF-8.
    """
    separators = (",", ": " if indent else ":")
    text = json.dumps(
        value, ensure_ascii=False, indent=indent, separators=separators, default=_fields
    )
    if text.isascii():
        return text
    return text.encode(errors="backslashreplace").decode()


def dump_json(value: object, indent: int = 0) -> bytes:
    """Return `to_json` in UTF-8, many times as fast. A `msgspec.Raw` is written as it is."""
    import msgspec

    try:
        data = msgspec.json.encode(value)
        return msgspec.json.format(data, indent=indent) if indent else data
    except (UnicodeEncodeError, msgspec.DecodeError):  # a lone surrogate, or NaN
        return _dump_slowly(value, indent, depth=0)


def _dump_slowly(value: object, indent: int, depth: int) -> bytes:
    """Write what msgspec refuses. The standard encoder alone has no way to write a `Raw`."""
    import msgspec

    if isinstance(value, msgspec.Raw):
        return bytes(value)
    members = []
    if isinstance(value, dict) and value:
        colon = b": " if indent else b":"
        for key, item in value.items():
            members.append(to_json(key).encode() + colon + _dump_slowly(item, indent, depth + 1))
        return b"{" + _join_members(members, indent, depth) + b"}"
    if isinstance(value, list) and value:
        for item in value:
            members.append(_dump_slowly(item, indent, depth + 1))
        return b"[" + _join_members(members, indent, depth) + b"]"
    return to_json(value).encode()


def _join_members(members: list[bytes], indent: int, depth: int) -> bytes:
    """Return what stands between the brackets of an object or an array."""
    if not indent:
        return b",".join(members)
    before_bracket = b"\n" + b" " * (indent * depth)
    before_member = before_bracket + b" " * indent
    return before_member + (b"," + before_member).join(members) + before_bracket
