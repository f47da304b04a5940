"""A row that folds, as the message from which either reader of a session puts it back."""

from __future__ import annotations

from lcc_transcripts._shared.builder import THINKING_TYPES
from lcc_transcripts._shared.records import Record, as_dict, as_str
from lcc_transcripts.claude.hook_attached import blocks_of
from lcc_transcripts.claude.hook_rows import records_at, text_of, user_row


def saved_part(row: Record, *, is_injected: bool) -> Record:
    """Return what is stashed for a row with one part."""
    message = {"role": row.get("role"), "content": _content_of(row)}
    part = {"message": message, "joins_previous": False, "joins_next": False}
    if is_injected:
        part["injected"] = True
    return part


def _content_of(row: Record) -> list[Record] | str:
    if "hidden" in row:
        return [row["hidden"]]
    if "blocks" in row:
        return records_at(row, "blocks")
    for use in records_at(row, "toolUses"):
        call = {"id": use.get("tool_use_id"), "name": use.get("tool"), "input": use.get("input")}
        return [{"type": "tool_use", **call}]
    for result in records_at(row, "toolResults"):
        block = {"type": "tool_result", "tool_use_id": result.get("tool_use_id")}
        block["content"] = result.get("sent", text_of(result))
        if result.get("isError"):
            block["is_error"] = True
        return [block]
    if row.get("role") == "assistant":
        return [{"type": "text", "text": text_of(row)}]
    return text_of(row)


def restored_rows(part: Record) -> list[Record]:
    """Return the rows for a saved part, one for each of its blocks."""
    message = as_dict(part.get("message"))
    rows = []
    for block in blocks_of(message):
        row = _row_of(block) | {"role": message.get("role")}
        if part.get("injected"):
            row["injected"] = True
        rows.append(row)
    return rows


def _row_of(block: Record) -> Record:
    kind = block.get("type")
    if kind == "text":
        return user_row(text_of(block))
    if kind in THINKING_TYPES:
        return user_row("", hidden=block)
    if kind == "tool_use":
        use = {"tool_use_id": block["id"], "tool": block["name"], "input": block["input"]}
        return user_row("", toolUses=[use])
    if kind != "tool_result":
        return user_row("", blocks=[block])
    content = block.get("content")
    result = {"tool_use_id": block["tool_use_id"], "text": as_str(content)}
    result["isError"] = bool(block.get("is_error"))
    if isinstance(content, list):
        result["sent"] = content
    return user_row("", toolResults=[result])
