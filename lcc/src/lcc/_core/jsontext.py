"""JSON for people and models: non-ASCII text stays as it is, since escapes cost tokens."""

from __future__ import annotations

import json
from typing import Any


def _fields(value: Any) -> dict[str, Any]:
    return {name: getattr(value, name) for name in value.__dataclass_fields__}


def to_json(value: object, indent: int | None = None) -> str:
    """Dataclasses become objects. A lone surrogate is escaped, so the result encodes as UTF-8."""
    separators = (",", ": " if indent else ":")
    text = json.dumps(
        value, ensure_ascii=False, indent=indent, separators=separators, default=_fields
    )
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def dump_json(value: object, indent: int = 0) -> bytes:
    """`to_json` in UTF-8, and many times as fast. A `msgspec.Raw` is written as it is."""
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
    if isinstance(value, dict) and value:
        brackets = b"{}"
        colon = b": " if indent else b":"
        members = [
            to_json(key).encode() + colon + _dump_slowly(item, indent, depth + 1)
            for key, item in value.items()
        ]
    elif isinstance(value, list) and value:
        brackets = b"[]"
        members = [_dump_slowly(item, indent, depth + 1) for item in value]
    else:
        return to_json(value).encode()
    inner = outer = b""
    if indent:
        outer = b"\n" + b" " * (indent * depth)
        inner = outer + b" " * indent
    return brackets[:1] + inner + (b"," + inner).join(members) + outer + brackets[1:]
