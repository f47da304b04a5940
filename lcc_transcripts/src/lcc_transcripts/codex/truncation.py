"""Shorten a tool output as Codex does between its rollout and its request."""

from __future__ import annotations

from typing import Any, NamedTuple

from lcc.plugin import encode
from lcc_transcripts._shared.records import Record, as_dict, as_list

DEFAULT_LIMIT = 12_000
"""The limit of Codex's own models, for a rollout that records none with the output."""
_BYTES_PER_TOKEN = 4


class SentText(NamedTuple):
    """One text of an output, and what Codex sends of it."""

    whole: str
    sent: str


def rough_tokens(text: str) -> int:
    """Count tokens by Codex's own measure, in which its limits are given."""
    return _tokens_in(len(encode(text)))


def _tokens_in(size: int) -> int:
    return (size + _BYTES_PER_TOKEN - 1) // _BYTES_PER_TOKEN


def _truncated_text(text: str, limit: int) -> str:
    data = encode(text)
    allowed = limit * _BYTES_PER_TOKEN
    if len(data) <= allowed:
        return text
    head = data[: allowed // 2].decode(errors="ignore")
    tail = data[-(allowed // 2) :].decode(errors="ignore")
    return f"{head}…{_tokens_in(len(data) - allowed)} tokens truncated…{tail}"


def _is_text_part(part: object) -> bool:
    fields = as_dict(part)
    return fields.get("type") == "input_text" and isinstance(fields.get("text"), str)


def sent_texts(output: object, limit: int) -> list[SentText]:
    """Each text of an output, with what is sent of it. The texts share the limit in order."""
    if isinstance(output, str):
        return [SentText(output, _truncated_text(output, limit))]
    texts = []
    tokens_left = limit
    for part in filter(_is_text_part, as_list(output)):
        whole = part["text"]
        sent = _truncated_text(whole, tokens_left) if tokens_left > 0 else ""
        texts.append(SentText(whole, sent))
        tokens_left -= rough_tokens(whole)
    return texts


def truncated_output(output: Any, limit: int) -> Any:
    """The output as it is sent, which is the same object if it is within the limit."""
    texts = sent_texts(output, limit)
    if all(text.sent == text.whole for text in texts):
        return output
    if isinstance(output, str):
        return texts[0].sent
    parts: list[Record] = []
    omitted = 0
    remaining = iter(texts)
    for part in output:
        if not _is_text_part(part):
            parts.append(part)
            continue
        text = next(remaining)
        if text.sent:
            parts.append(part | {"text": text.sent})
        elif text.whole:
            omitted += 1
    if omitted:
        parts.append({"type": "input_text", "text": f"[omitted {omitted} text items ...]"})
    return parts
