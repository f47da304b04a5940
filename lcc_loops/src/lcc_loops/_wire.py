"""Wire messages: a framework's messages as JSON that `lcc.Window` reads.

They have the shape of Anthropic's API, or of OpenAI's Responses API. They are never sent. A pass
edits them, and the framework's own messages are then changed to match.
"""

from __future__ import annotations

import base64
from collections.abc import Iterator, Sequence
from typing import Any, Generic, Literal, NamedTuple, TypeVar

import msgspec

Wire = dict[str, Any]
"""A wire message, or one block of its content."""
Message = TypeVar("Message")
Part = TypeVar("Part")

HOSTED_CALL_TYPES = (
    "server_tool_use",
    "server_tool_call",
    "mcp_tool_use",
    "web_search_call",
    "file_search_call",
    "code_interpreter_call",
    "image_generation_call",
    "mcp_call",
)
"""Calls that the API runs itself. Its count then adds up the requests that it made around them."""
_SHORTEST_ENCODED_DATA = 1000


class Edit(NamedTuple):
    """What the passes have left of a wire message. `after` is `before` if nothing changed."""

    before: Wire
    after: Wire | None
    notes: Sequence[Wire] = ()
    """Those that now stand between it and an earlier wire message of the same message."""


class Format(Generic[Message]):
    """What is particular to one framework's messages."""

    dialect: Literal["anthropic", "responses"] = "anthropic"

    def to_wire(self, message: Message) -> list[Wire]:
        """Return what the model is sent of a message."""
        raise NotImplementedError

    def edited(self, message: Message, edits: list[Edit]) -> Message | None:
        """Return a changed copy, or `None` if nothing is left. Each wire message has an edit."""
        raise NotImplementedError

    def from_wire(self, wire: Wire) -> Message:
        """Return a message that a pass has added, such as a note."""
        raise NotImplementedError

    def is_response(self, message: Message) -> bool:
        """Whether the model wrote it."""
        raise NotImplementedError

    def input_tokens(self, response: Message) -> int | None:
        """Return the size of the request that it answered, if it records that."""
        return None


def text_block(text: str) -> Wire:
    return {"type": "text", "text": text}


def call_block(call_id: str, tool: str, arguments: object) -> Wire:
    plain = msgspec.to_builtins(arguments, enc_hook=str)
    return {"type": "tool_use", "id": call_id, "name": tool, "input": plain}


def result_message(call_id: str, content: str | list[Wire], *, failed: bool) -> Wire:
    result = {"type": "tool_result", "tool_use_id": call_id, "content": content}
    if failed:  # otherwise lcc judges by the text, since many tools report a failure only there
        return {"role": "user", "content": [result | {"is_error": True}]}
    return {"role": "user", "content": [result]}


def reasoning_block(text: str, identity: object, *, is_claudes: bool) -> Wire:
    """Return a block of reasoning. `identity` tells it from others whose text is withheld too."""
    if is_claudes:
        return {"type": "thinking", "thinking": text, "signature": str(identity)[:100]}
    return {"type": "reasoning", "text": text, "id": str(identity)[:100]}


def media_block(media_type: str, data: bytes | str) -> Wire:
    """Return the block of a picture or a file. `data` is its bytes, or those in base64."""
    if isinstance(data, bytes):
        data = base64.b64encode(data).decode()
    if media_type.startswith("image/"):
        source = {"type": "base64", "media_type": media_type, "data": data}
        return {"type": "image", "source": source}
    return {"type": "file", "file": {"file_data": f"data:{media_type};base64,{data}"}}


def link_block(url: str) -> Wire:
    """Return the block of a picture or a file that the model's API fetches or holds."""
    return {"type": "image", "source": {"type": "url", "url": url[:2000]}}


def kept_block(value: object) -> Wire:
    """Return a block that is counted and stays as it is, for what lcc does not know."""
    return {"type": "kept", "content": "\n".join(_texts_in(value))}


def _texts_in(value: object) -> Iterator[str]:
    """Yield the strings of JSON data, but for encoded data, whose length is not its cost."""
    if isinstance(value, str):
        if len(value) < _SHORTEST_ENCODED_DATA or " " in value or not value.isascii():
            yield value
    elif isinstance(value, dict):
        for key in sorted(value, key=str):
            yield from _texts_in(value[key])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts_in(item)


def surviving(
    parts: Sequence[tuple[Part, Wire]], after: Sequence[Wire]
) -> Iterator[tuple[Part | None, Wire, bool]]:
    """Yield each block that a pass has left, with the part that it came from and if it changed.

    `parts` has the framework's parts with their blocks before the pass. A block with no part is
    new: a stub, a note, or thinking that became text.
    """
    start = 0
    for block in after:
        for place in range(start, len(parts)):
            part, before = parts[place]
            is_same_call = block["type"] == "tool_use" and block["id"] == before.get("id")
            if is_same_call or block == before:
                start = place + 1
                yield part, block, block != before
                break
        else:
            yield None, block, True
