"""Tell the items that must stay in a thread from the reports that may leave it."""

from __future__ import annotations

from lcc_transcripts._shared.records import Record, as_list, as_str
from lcc_transcripts.codex.history import Item
from lcc_transcripts.codex.notes import kinds_of
from lcc_transcripts.codex.records import texts_of

_STATE_IN_METADATA = (
    "compaction_output",
    "delivered_assistant_message",
    "inherited_user_message",
    "retain_across_windows",
    "retain_in_children",
)
_STANDING_OPENINGS = (
    "Another language model started to solve this problem",  # Codex's own summary
    '<codex_internal_context source="user_goal">',
)
_END_OF_HEADING = "\nPayload:\n"


def must_stay(item: Item) -> bool:
    """Whether Codex rebuilds state from an item, or it is an instruction whatever follows it."""
    value = item.value
    if value.get("type") == "agent_message":
        return not is_report(item)
    if any(map(item.metadata.get, _STATE_IN_METADATA)):
        return True
    if "model.base_instructions" in kinds_of(value):
        return True
    texts = texts_of(value) if value.get("role") == "user" else []
    return any(text.startswith(_STANDING_OPENINGS) for text in texts)


def is_report(item: Item) -> bool:
    """Whether an item is one readable text from a subagent to an agent above it."""
    value = item.value
    if value.get("type") != "agent_message" or len(item.path) == 1:
        return False  # in an older record, the text has no place of its own
    is_from_below = as_str(value.get("author")).startswith(as_str(value.get("recipient")) + "/")
    return is_from_below and len(as_list(value.get("content"))) == len(texts_of(value)) == 1


def body_of_report(report: Record) -> tuple[int, int] | None:
    """Return where a report's own lines lie, after the heading that names its sender."""
    text = texts_of(report)[0]
    heading, found, body = text.partition(_END_OF_HEADING)
    if not body:
        return None
    return len(heading) + len(found), len(text)
