"""Reasoning in the form that gateways give it on OpenAI's Chat API, beside a message's content."""

from __future__ import annotations

from collections.abc import Iterator

from lcc_transcripts._shared.builder import Builder
from lcc_transcripts._shared.records import Record, as_dict, as_list, as_str, first_str
from lcc_transcripts._shared.slots import JsonPath

_LISTS = ("thinking_blocks", "reasoning_details")
_PLAIN_COPIES = ("reasoning_content", "reasoning")
_NESTED = "provider_specific_fields"
KEYS = (*_LISTS, *_PLAIN_COPIES, _NESTED)


def _is_claudes(key: str, entry: Record) -> bool:
    """Other models' entries, such as Gemini's signatures, must go back as they came."""
    if key == "thinking_blocks":
        return True
    form = as_str(entry.get("format"))
    return form.startswith("anthropic") or (form in ("", "unknown") and "signature" in entry)


def _entries(message: Record) -> Iterator[tuple[str, int, Record]]:
    for key in _LISTS:
        for index, entry in enumerate(as_list(message.get(key))):
            yield key, index, as_dict(entry)


def add_reasoning(builder: Builder, path: JsonPath, message: Record) -> None:
    """Add the reasoning of one message, which comes before its content."""
    entries = list(_entries(message))
    for place, (key, index, entry) in enumerate(entries, 1):
        text = first_str(entry, "thinking", "text", "summary")
        if _is_claudes(key, entry):
            before_a_call = place == len(entries) and bool(message.get("tool_calls"))
            builder.thinking((*path, key, index), text, note=builder.is_note(before_a_call))
        else:
            builder.reasoning(text)
    if not entries and first_str(message, *_PLAIN_COPIES):
        builder.reasoning(first_str(message, *_PLAIN_COPIES))


def tidy(old: Record, new: Record) -> Record:
    """Finish the edits to a message's thinking: notes join its content, and no copy stays."""
    if all(new.get(key) is old.get(key) for key in _LISTS):
        return new
    new = {key: value for key, value in new.items() if key not in _PLAIN_COPIES}
    notes = []
    for key in _LISTS:
        kept = []
        for entry in as_list(new.pop(key, None)):
            if as_dict(entry).get("type") == "text":
                notes.append(entry)
            else:
                kept.append(entry)
        if kept:
            new[key] = kept
    if isinstance(new.get(_NESTED), dict):
        new[_NESTED] = {key: value for key, value in new[_NESTED].items() if key not in KEYS}
    content = new.get("content")
    if len(notes) == 1 and not content:
        new["content"] = notes[0]["text"]
    elif notes and isinstance(content, str):
        new["content"] = [*notes, {"type": "text", "text": content}]
    elif notes:
        new["content"] = [*notes, *as_list(content)]
    return new
