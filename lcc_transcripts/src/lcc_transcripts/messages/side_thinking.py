"""Reasoning that gateways put beside a message's content, often in several copies.

Each of Claude's texts becomes one block, however many copies it has. A pass edits all the thinking
of a message or none of it, so `without_thinking` then removes every copy.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from lcc_transcripts._shared.builder import Builder, has_chat_calls
from lcc_transcripts._shared.records import Record, as_dict, as_list, first_str
from lcc_transcripts._shared.responses import joined_texts
from lcc_transcripts._shared.signatures import PROVIDER_KEYS, is_claudes
from lcc_transcripts._shared.slots import JsonPath

_LISTS = ("thinking_blocks", "reasoning_details")
_PLAIN_COPIES = ("reasoning_content", "reasoning")
_NESTED = "provider_specific_fields"
KEYS = (*_LISTS, *_PLAIN_COPIES, _NESTED)


def add_reasoning(builder: Builder, path: JsonPath, message: Record) -> None:
    """Add the reasoning that stands beside a message's content. Call this before the content."""
    others = _entries_of_other_models(message)
    for entry in others:
        builder.reasoning(_text_of(entry))
    claudes = _entries_of_claude(message)
    if claudes:
        _add_thinking(builder, path, message, claudes)
    elif not others and first_str(message, *_PLAIN_COPIES):
        builder.reasoning(first_str(message, *_PLAIN_COPIES))


def _add_thinking(builder: Builder, path: JsonPath, message: Record, entries: list[Record]) -> None:
    seen = set()
    for part in map(as_dict, as_list(message.get(content_key(message)))):
        if is_claudes(part) and not _may_carry_a_copy(part):
            seen.add(_identity(part))  # it becomes a block with the rest of the content
    # Chat does not say which text came before which call, so any of them may be a remark.
    remark = builder.may_be_a_remark(before_a_call=has_chat_calls(message))
    for entry in entries:
        if _identity(entry) not in seen:
            seen.add(_identity(entry))
            builder.thinking(path, _text_of(entry), remark=remark)


def is_thinking_item(item: Record) -> bool:
    """Whether it is an item in which a gateway gives Claude's thinking on the Responses API."""
    return item.get("type") == "reasoning" and is_claudes(item)


def add_thinking_item(builder: Builder, path: JsonPath, item: Record, before_a_call: bool) -> None:
    text = joined_texts(item.get("content") or item.get("summary"))
    builder.thinking(path, text, remark=builder.may_be_a_remark(before_a_call))


def content_key(message: Record) -> str:
    """The key of what is sent of a message. A UI message of the AI SDK may have both."""
    return "parts" if message.get("parts") else "content"


def without_thinking(message: Record, notes: list[str]) -> Record:
    """A message with no copy of Claude's thinking beside its content, which opens with `notes`."""
    if is_thinking_item(message):
        content = [{"type": "output_text", "text": note, "annotations": []} for note in notes]
        return {"type": "message", "role": "assistant", "content": content}
    if _entries_of_claude(message):
        for path, _ in list(_holders(message)):
            message = _without_entries_at(message, path)
    if not notes:
        return message
    key = content_key(message)
    return message | {key: _content_after(notes, message.get(key))}


def _content_after(notes: list[str], content: object) -> object:
    if len(notes) == 1 and not content:
        return notes[0]
    blocks = [{"type": "text", "text": note} for note in notes]
    if content and isinstance(content, str):
        return [*blocks, {"type": "text", "text": content}]
    return blocks + as_list(content)


def _text_of(entry: Record) -> str:
    return first_str(entry, "thinking", "text", "summary", "reasoning")


def _identity(entry: Record) -> str:
    """What all the copies of an entry have in common."""
    return _text_of(entry) or first_str(entry, "data", "signature")


def _is_entry_of_claude(list_key: str, entry: object) -> bool:
    return list_key == "thinking_blocks" or is_claudes(as_dict(entry))


def _entries_of_other_models(message: Record) -> list[Record]:
    entries = []
    for key in _LISTS:
        for entry in as_list(message.get(key)):
            if not _is_entry_of_claude(key, entry):
                entries.append(as_dict(entry))
    return entries


def _entries_of_claude(message: Record) -> list[Record]:
    entries = []
    for _, holder in _holders(message):
        for key in _LISTS:
            for entry in as_list(holder.get(key)):
                if _is_entry_of_claude(key, entry):
                    entries.append(as_dict(entry))
    return entries


def _holders(message: Record) -> Iterator[tuple[JsonPath, Record]]:
    """Yield each object in a message that may hold lists of entries, with the path to it."""
    yield (), message
    if isinstance(message.get(_NESTED), dict):
        yield (_NESTED,), message[_NESTED]
    yield from _provider_objects((), message, "providerOptions")
    key = content_key(message)
    for index, part in enumerate(map(as_dict, as_list(message.get(key)))):
        for provider_key in PROVIDER_KEYS:
            if provider_key in part and _may_carry_a_copy(part):
                yield from _provider_objects((key, index), part, provider_key)


def _may_carry_a_copy(part: Record) -> bool:
    """Whether it is a text or a call of the AI SDK, on which OpenRouter repeats the entries."""
    return part.get("type") in ("text", "tool-call") or ("toolCallId" in part and "state" in part)


def _provider_objects(path: JsonPath, owner: Record, key: str) -> Iterator[tuple[JsonPath, Record]]:
    for provider, fields in as_dict(owner.get(key)).items():
        if isinstance(fields, dict):
            yield (*path, key, provider), fields


def _without_entries_at(value: Any, path: JsonPath) -> Any:
    """A copy of `value` in which the holder at `path` has none of Claude's entries."""
    copy = value.copy()
    if path:
        step = path[0]
        copy[step] = _without_entries_at(value[step], path[1:])
        return copy
    for key in _PLAIN_COPIES:
        copy.pop(key, None)
    for key in _LISTS:
        kept = []
        for entry in as_list(copy.pop(key, None)):
            if not _is_entry_of_claude(key, entry):
                kept.append(entry)
        if kept:
            copy[key] = kept
    return copy
