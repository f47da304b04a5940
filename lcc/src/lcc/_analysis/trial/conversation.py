"""Turn the blocks of any client's session into masked messages and tools for any model."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeGuard

from lcc._core.clients import ToolDefinition
from lcc._core.jsontext import to_json
from lcc._core.masking import mask_secrets
from lcc._core.masking.scanning import MASK
from lcc._core.tokens.estimate import estimate_tokens
from lcc._pass.calls import PairedCall, pair_calls
from lcc._stash.tools import RECALL, SEARCH

if TYPE_CHECKING:
    from lcc._core.model import Block

Message = dict[str, Any]

_LONGEST_TOOL_NAME = 48
"""The APIs take 64 characters, and a client may add a prefix."""
_LONGEST_NAMED_SECRET = 500
_SHORTEST_KEY = 8
"""Local servers take any key, such as "x" or "test". To mask that would garble the session."""
_PLAIN_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_JSON_TYPES = {
    str: "string",
    bool: "boolean",
    int: "number",
    float: "number",
    dict: "object",
}


def text_block(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def _add(messages: list[Message], role: str, block: Mapping[str, Any]) -> None:
    if not messages or messages[-1]["role"] != role:
        messages.append({"role": role, "content": []})
    messages[-1]["content"].append(block)


def _tool_name(paired: PairedCall) -> str:
    """Return a name that every API takes, and that is not one of lcc's own tools."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", paired.call.tool)[-_LONGEST_TOOL_NAME:] or "tool"
    return f"{name}_" if name in (RECALL.name, SEARCH.name) else name


def _arguments_of(paired: PairedCall) -> Mapping[str, object]:
    recorded = paired.inputs[0].recorded
    if recorded is None:
        return {"input": "\n".join(block.text for block in paired.inputs)}
    return recorded


def _sent_text(block: Block) -> str:
    """Return what reached the model of a block. A picture cannot be masked, so it is left out."""
    if block.image and not block.text:
        return "[a picture or a file, left out]"
    return block.text


def _within_limit(text: str, tokens: int | None) -> str:
    """Return about as much of both ends of a text as its client sent."""
    if tokens is None or estimate_tokens(text) <= tokens:
        return text
    half = len(text) * tokens // estimate_tokens(text) // 2
    return f"{text[:half]}\n[…]\n{text[len(text) - half :]}"


def _is_short_text(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and len(value) <= _LONGEST_NAMED_SECRET


def _is_hidden(piece: str, text: str, masked: str) -> bool:
    """Whether masking a text has hidden this piece of it."""
    return masked != text and masked.count(piece) < text.count(piece)


class Masker:
    def __init__(self, key: str) -> None:
        """`key` is the API's, which is masked wherever it stands and however it looks."""
        self._key = key if len(key) >= _SHORTEST_KEY else ""

    def text(self, text: str) -> str:
        if self._key:
            text = text.replace(self._key, MASK)
        return mask_secrets(text).encode(errors="replace").decode()  # APIs refuse lone surrogates

    def value(self, name: str, value: object) -> object:
        """Mask an argument. A short one may be known only by its name, or by those around it."""
        if isinstance(value, Mapping):
            fields = {self.text(key): self.value(key, each) for key, each in value.items()}
            short = {key: each for key, each in fields.items() if _is_short_text(each)}
            together = to_json({name: short})
            masked_together = mask_secrets(together)
            for key, text in short.items():
                if _is_hidden(to_json(text), together, masked_together):
                    fields[key] = MASK
            return fields
        if isinstance(value, list):
            items = [self.value(name, each) for each in value]
            together = " ".join(filter(_is_short_text, items))  # as the words of a command
            masked_together = mask_secrets(together)
            for place, each in enumerate(items):
                if _is_short_text(each) and _is_hidden(each, together, masked_together):
                    items[place] = MASK
            return items
        if isinstance(value, str):
            masked = self.text(value)
            if masked != value or len(value) > _LONGEST_NAMED_SECRET:
                return masked
        with_name = json.dumps({name: value}, default=str)
        return value if mask_secrets(with_name) == with_name else MASK


def messages_of(blocks: Sequence[Block], masker: Masker) -> list[Message]:
    """Return the blocks as Anthropic's messages, with what the client injected as `system`.

    Reasoning is left out, since it is bound to one model, and so is a call with no result.
    """
    blocks = [block for block in blocks if block.is_sent]
    calls = {}
    for paired in pair_calls(blocks):
        if paired.outputs:
            calls[paired.inputs[0].id] = paired

    messages: list[Message] = []
    results: list[dict[str, Any]] = []

    def add_results() -> None:
        for result in results:
            _add(messages, "user", result)
        results.clear()

    for block in blocks:
        if block.id in calls:
            use, result = _use_and_result(calls[block.id], f"c{block.id:08}", masker)
            _add(messages, "assistant", use)
            results.append(result)
        elif block.kind == "output":
            add_results()
        elif block.kind in ("message", "attachment") and _sent_text(block).strip():
            if block.role != "assistant":
                add_results()
            _add(messages, block.role, text_block(masker.text(_sent_text(block))))
    add_results()
    return messages


def _use_and_result(
    paired: PairedCall, call_id: str, masker: Masker
) -> tuple[dict[str, Any], dict[str, Any]]:
    texts = []
    for block in paired.outputs:
        texts.append(_within_limit(masker.text(_sent_text(block)), block.token_limit))
    output = "\n".join(texts)
    use = {
        "type": "tool_use",
        "id": call_id,
        "name": _tool_name(paired),
        "input": masker.value("", _arguments_of(paired)),
    }
    result = {
        "type": "tool_result",
        "tool_use_id": call_id,
        "content": output if output.strip() else "(no output)",
        "is_error": paired.has_failed,
    }
    return use, result


def as_turns(messages: Iterable[Message]) -> list[Message]:
    """Return messages that alternate, from the user's to the user's, as strict servers demand."""
    turns: list[Message] = []
    for message in messages:
        role = "assistant" if message["role"] == "assistant" else "user"
        if role == "assistant" and not turns:
            _add(turns, "user", text_block("(The session begins.)"))
        content = message["content"]
        for block in [text_block(content)] if isinstance(content, str) else content:
            _add(turns, role, block)
    if not turns or turns[-1]["role"] != "user":
        _add(turns, "user", text_block("(The session goes on.)"))
    return turns


def tools_of(blocks: Iterable[Block]) -> list[ToolDefinition]:
    """Define a session's tools by how it called them, since most logs hold no definitions."""
    properties_by_tool: dict[str, dict[str, Any]] = {}
    for paired in pair_calls(blocks):
        properties = properties_by_tool.setdefault(_tool_name(paired), {})
        for name, value in _arguments_of(paired).items():
            if _PLAIN_NAME.fullmatch(name):
                properties.setdefault(name, _schema_of(value))
    tools = []
    for tool, properties in sorted(properties_by_tool.items()):
        schema = {"type": "object", "properties": properties}
        tools.append(ToolDefinition(tool, f"The session's tool {tool}.", schema))
    return tools


def _schema_of(value: object) -> dict[str, Any]:
    """Return the JSON Schema of a value's type. It names no keys, since those may be data."""
    if isinstance(value, list):
        return {"type": "array", "items": _schema_of(value[0] if value else "")}
    return {"type": _JSON_TYPES.get(type(value), "string")}
