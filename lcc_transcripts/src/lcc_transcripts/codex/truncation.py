"""Shorten a tool output as Codex does between its rollout and its request."""

from __future__ import annotations

from typing import Any

from lcc.plugin import encode
from lcc_transcripts._shared.records import Record, as_dict, as_list

DEFAULT_LIMIT = 12_000
"""The limit of Codex's own models, for a rollout that records none with the output."""
_BYTES_PER_TOKEN = 4


def rough_tokens(text: str) -> int:
    """Codex's own measure, in which its limits are given."""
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


def _text_of(part: object) -> str | None:
    text = as_dict(part).get("text")
    return text if as_dict(part).get("type") == "input_text" and isinstance(text, str) else None


def sent_texts(output: object, limit: int) -> list[tuple[str, str]]:
    """Each text of an output, with what is sent of it. The texts share the limit in order."""
    if isinstance(output, str):
        return [(output, _truncated_text(output, limit))]
    pairs = []
    left = limit
    for part in as_list(output):
        text = _text_of(part)
        if text is not None:
            pairs.append((text, _truncated_text(text, left) if left > 0 else ""))
            left -= rough_tokens(text)
    return pairs


def truncated_output(output: Any, limit: int) -> Any:
    """The output as it is sent, which is the same object if it is within the limit."""
    pairs = sent_texts(output, limit)
    if all(text == sent for text, sent in pairs):
        return output
    if isinstance(output, str):
        return pairs[0][1]
    parts: list[Record] = []
    omitted = 0
    remaining = iter(pairs)
    for part in output:
        if _text_of(part) is None:
            parts.append(part)
            continue
        text, sent = next(remaining)
        if sent:
            parts.append(part | {"text": sent})
        elif text:
            omitted += 1
    if omitted:
        parts.append({"type": "input_text", "text": f"[omitted {omitted} text items ...]"})
    return parts
