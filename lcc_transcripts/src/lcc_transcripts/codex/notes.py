"""A note as an item of a Codex thread.

Codex takes a user's message for a turn, which it rolls back, keeps beside its summary and shows
to its approval reviewer as the user's own words. It does none of that with the context that
another program adds, so a note has the tags and the annotation of such context.
"""

from __future__ import annotations

from lcc.plugin import note_id
from lcc_transcripts._shared.records import Record, as_dict, as_list, as_str

ANNOTATIONS = "internal_chat_message_metadata_passthrough"
KINDS = "content_item_kinds"
"""Among a message's annotations, a list that says what each part of its content is."""
NOTE_KIND = "additional_content.lcc"

_OPENING = "<external_lcc>"
_CLOSING = "</external_lcc>"


def note_item(text: str) -> Record:
    return {
        "type": "message",
        "role": "user",
        "content": [{"type": "input_text", "text": f"{_OPENING}{text}{_CLOSING}"}],
        ANNOTATIONS: {KINDS: [NOTE_KIND]},
    }


def note_in(item: Record) -> str:
    """Return the text of the note that an item is, or an empty string."""
    content = as_list(item.get("content"))
    if item.get("role") != "user" or len(content) != 1:
        return ""
    tagged = as_str(as_dict(content[0]).get("text"))
    if not (tagged.startswith(_OPENING) and tagged.endswith(_CLOSING)):
        return ""
    text = tagged.removeprefix(_OPENING).removesuffix(_CLOSING)
    return text if note_id(text) else ""


def kinds_of(item: Record) -> list[object]:
    return as_list(as_dict(item.get(ANNOTATIONS)).get(KINDS))
