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


def dump_json(value: object) -> bytes:
    """`to_json` in UTF-8, and many times as fast for large values."""
    import msgspec

    try:
        return msgspec.json.encode(value)
    except (UnicodeEncodeError, TypeError):  # a lone surrogate, or a subclass of float
        return to_json(value).encode()
