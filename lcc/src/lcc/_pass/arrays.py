"""A caller's own list of messages: as JSON, and what a pass has put in place of some of it."""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from lcc._core.errors import InputError


def _as_plain(value: Any) -> Any:
    """Return an SDK's object as the SDK itself would send it."""
    if hasattr(value, "model_dump"):
        unsent = getattr(value, "__api_exclude__", None)
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=unsent)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    raise TypeError(f"they hold an object of the type {type(value).__name__}")


_ENCODER = msgspec.json.Encoder(enc_hook=_as_plain)


def as_json(value: object) -> bytes:
    """Return messages as JSON. They may be, or hold, objects of the Anthropic and OpenAI SDKs."""
    try:
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_as_plain)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"the messages are not JSON data: {error}") from error
    return text.encode(errors="backslashreplace")  # which escapes a lone surrogate


def byte_size(messages: Sequence[Any]) -> int:
    """Return about the length of `as_json`, many times as fast."""
    try:
        return len(_ENCODER.encode(messages))
    except (TypeError, ValueError, RecursionError):
        return len(as_json(messages))


def identity_of(message: Any) -> bytes:
    """Return bytes that are the same for a message, its copies and its JSON, whatever its marks."""
    try:
        plain = msgspec.json.decode(_ENCODER.encode(message))
        return msgspec.json.encode(_unmarked(plain), order="sorted")
    except (TypeError, ValueError, RecursionError, msgspec.MsgspecError):
        return json.dumps(_as_compared(message), sort_keys=True).encode()


def field_of(message: Any, name: str) -> Any:
    if isinstance(message, dict):
        return message.get(name)
    return getattr(message, name, None)


def with_same_objects(output: bytes, originals: Sequence[Any]) -> list[Any]:
    """Return the messages of a pass's output. Each that did not change is the caller's object."""
    unused: dict[bytes, deque[Any]] = {}
    for original in originals:
        unused.setdefault(as_json(original), deque()).append(original)
    messages = []
    # From the end, since it is the older of two equal messages that folds.
    for message in reversed(json.loads(output)):
        equals = unused.get(as_json(message))
        messages.append(equals.pop() if equals else message)
    return messages[::-1]


class Replacement(NamedTuple):
    """The messages that stand in place of `old`, which begin at `start` of the caller's list."""

    start: int
    old: list[Any]
    new: list[Any]

    @staticmethod
    def between(given: Sequence[Any], result: Sequence[Any]) -> Replacement:
        """Return the least that differs, since callers change both ends of their history."""
        shorter = min(len(given), len(result))
        start = 0
        while start < shorter and given[start] is result[start]:
            start += 1
        same_at_end = 0
        while start + same_at_end < shorter and given[~same_at_end] is result[~same_at_end]:
            same_at_end += 1
        old = given[start : len(given) - same_at_end]
        of_the_caller = set(map(id, given))
        new = []
        for message in result[start : len(result) - same_at_end]:
            # The caller cannot move a mark off our copy, and the API allows only four.
            new.append(message if id(message) in of_the_caller else _without_cache_marks(message))
        return Replacement(start, list(old), new)

    def is_made_in(self, messages: list[Any]) -> bool:
        return _are_alike(messages[self.start : self.start + len(self.new)], self.new)

    def due_in(self, messages: list[Any]) -> Replacement | None:
        """Return the replacement for these messages, or `None` if they lack what it replaces."""
        old = messages[self.start : self.start + len(self.old)]
        if old == self.old:
            return self
        if not _are_alike(old, self.old):
            return None
        successors = dict(zip(map(id, self.old), old, strict=True))
        new = [successors.get(id(message), message) for message in self.new]
        return Replacement(self.start, old, new)

    def make_in(self, messages: list[Any]) -> None:
        messages[self.start : self.start + len(self.old)] = self.new


def _are_alike(messages: list[Any], others: list[Any]) -> bool:
    """Whether they are the same but for the marks of the prompt cache, which callers move."""
    if messages == others:
        return True
    if len(messages) != len(others):
        return False
    for message, other in zip(messages, others, strict=True):
        if message != other and _as_compared(message) != _as_compared(other):
            return False
    return True


def _as_compared(message: Any) -> Any:
    return _unmarked(json.loads(as_json(message)))


def _unmarked(message: Any) -> Any:
    """A message with no marks, and with a string as the block that it must be to have one."""
    plain = _without_cache_marks(message)
    if isinstance(plain, dict) and isinstance(plain.get("content"), str):
        plain["content"] = [{"type": "text", "text": plain["content"]}]
    return plain


def _without_cache_marks(value: Any) -> Any:
    """Return a copy of a message or a block, with no mark on it or in its content."""
    if not isinstance(value, dict):
        return value
    unmarked = {key: item for key, item in value.items() if key != "cache_control"}
    if isinstance(value.get("content"), list):
        unmarked["content"] = list(map(_without_cache_marks, value["content"]))
    return unmarked
