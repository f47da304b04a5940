"""Give a row of its own to each thing that the view has after a response, and no row shows."""

from __future__ import annotations

import re

from lcc_transcripts._shared.records import Record, as_str
from lcc_transcripts._shared.roles import role_of
from lcc_transcripts.claude.hook_rows import Exchange, is_note, records_at, text_of, user_row

_REMINDER = "<system-reminder>"
_AFTER_A_REMINDER = re.compile(r"(?<=</system-reminder>)\s+(?=<system-reminder>|\[lcc stashed )")


def blocks_of(holder: Record) -> list[Record]:
    """Return the content of a message or a result as blocks, even if it is a string."""
    text = as_str(holder.get("content"))
    if text:
        return [{"type": "text", "text": text}]
    return records_at(holder, "content")


def add_attached_rows(exchange: Exchange) -> None:
    """Complete an exchange's rows from what the view shows after its response."""
    unmatched = {}
    for row in exchange.results:
        for result in records_at(row, "toolResults"):
            unmatched[as_str(result.get("tool_use_id"))] = result
    texts = []
    other_blocks = []
    for block in exchange.answer:
        call_id = as_str(block.get("tool_use_id"))
        if block.get("type") == "text":
            texts += _divided(as_str(block.get("text")))
        elif block.get("type") != "tool_result":
            other_blocks.append(block)
        elif call_id in unmatched:
            texts += _divided(_compare_result(unmatched.pop(call_id), blocks_of(block)))
    if unmatched:
        exchange.in_view = False

    for row in exchange.results:
        _take_pieces(text_of(row), texts)
    prompts = []
    for row in exchange.prompts:
        prompts += _match_prompt(row, texts)
    place = _mark_our_rows(prompts)
    attached = [user_row(text, attached=True, injected=True) for text in texts]
    if other_blocks:
        attached.insert(0, user_row("", attached=True, blocks=other_blocks))
    exchange.prompts = prompts[:place] + attached + prompts[place:]


def _mark_our_rows(prompts: list[Record]) -> int:
    """Mark the notes and the reminders' rows before them. Returns where those at the end start."""
    follows_ours = False
    for row in reversed(prompts):
        is_reminder = text_of(row).startswith(_REMINDER) and not row.get("framed")
        follows_ours = "handle" in row and (is_note(row) or (follows_ours and is_reminder))
        if follows_ours:
            row["ours"] = True
    place = len(prompts)
    while place and prompts[place - 1].get("ours"):
        place -= 1
    return place


def _divided(text: str) -> list[str]:
    """The texts that the client may have joined into this one."""
    return list(filter(None, _AFTER_A_REMINDER.split(text.strip())))


def _compare_result(result: Record, blocks: list[Record]) -> str:
    """Return the text that the view appends to a result.

    If the result's row does not show the view's blocks at all, note them in it as `sent`.
    """
    shown = text_of(result).strip()
    if all(block.get("type") == "text" for block in blocks):
        texts = [as_str(block.get("text")) for block in blocks]
        for joiner in ("\n", ""):
            sent = joiner.join(texts).strip()
            if not shown:  # the client words an empty result itself
                return "".join(sent.partition(_REMINDER)[1:])
            if sent.startswith(shown):
                return sent.removeprefix(shown)
    appended: list[str] = []
    blocks = list(blocks)
    while blocks and _REMINDER not in shown and _REMINDER in text_of(blocks[-1]):
        own, *reminder = text_of(blocks.pop()).partition(_REMINDER)
        appended.insert(0, "".join(reminder))
        if own.strip() or not blocks:
            blocks.append({"type": "text", "text": own.rstrip()})
    result["sent"] = blocks
    return "\n".join(appended)


def _take_pieces(own: str, texts: list[str]) -> list[str]:
    """Divide a row's text into the view's texts that it joins, and remove those from `texts`.

    If they do not add up to it, nothing is removed, and there are no pieces.
    """
    if own.strip() in texts:
        texts.remove(own.strip())
        return [own]
    pieces = []
    others = []
    rest = own
    for text in texts:
        if rest.lstrip().startswith(text):
            end = rest.index(text) + len(text)
            pieces.append(rest[:end])
            rest = rest[end:]
        else:
            others.append(text)
    if rest.strip() or not pieces:
        return []
    pieces[-1] += rest
    texts[:] = others
    return pieces


def _match_prompt(row: Record, texts: list[str]) -> list[Record]:
    """Return a row as one row for each of its texts, and remove those from `texts`."""
    own = text_of(row)
    if row.get("role") != "user" or not own.strip():
        return [row]
    pieces = _take_pieces(own, texts)
    if pieces:
        first, *others = pieces
        return [row | {"text": first}, *(user_row(text, attached=True) for text in others)]
    for text in texts:
        if own.strip() not in text or not text.startswith(_REMINDER):
            continue
        # The client says around a task's report that it is not from the user. A row that is built
        # must say so itself, but stubs only resolve in the very text that they were cut from.
        if role_of("user", own) == "system":
            texts.remove(text)
            if " · lcc recall " not in own:
                return [row | {"text": text, "framed": True}]
        break
    return [row | {"inexact": True}]
