"""Tell apart the texts that Claude Code adds to a conversation. A hook sees only their words."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lcc.plugin import note_id
from lcc_transcripts._shared.bulk import is_bulk
from lcc_transcripts.claude.state import is_announcement, unwrapped

_TYPED = "The user sent a new message while you were working"
_SUMMARY = "This session is being continued from a previous conversation"
_LISTS_OF_TASKS = ("The task tools haven't been used", "The TodoWrite tool hasn't been used")
_FIGURES = ("<total_tokens>", "Token usage:", "USD budget:", "<new-diagnostics>")
_SCALE_OF_PICTURE = "[Image: original"
_OUTPUT_STYLE = re.compile(r"[^\n]{1,100} output style is active")
_READ_OF_INSTRUCTIONS = re.compile(
    r'Called the Read tool [^\n]*[/\\"](?:CLAUDE(?:\.local)?|AGENTS|SKILL)\.md"'
)
_CHANGED_INSTRUCTIONS = re.compile(r"Note: [^\n]{0,400}?\b(?:CLAUDE(?:\.local)?|AGENTS|SKILL)\.md ")


def is_typed(text: str) -> bool:
    """Whether it delivers a prompt that the user typed in the middle of a turn."""
    return unwrapped(text).startswith(_TYPED)


def is_summary(text: str) -> bool:
    return text.startswith(_SUMMARY)


def needs_its_record(text: str) -> bool:
    """Whether the client's state would suffer if only the words of an attached text were kept."""
    if unwrapped(text).startswith("SessionStart"):
        return True
    # The client finds the end of a task by its words, wherever they stand.
    return is_announcement(text.replace("<task-notification>", ""))


def follows_the_batch(text: str) -> bool:
    """Whether the client is known to attach it after all results, and not to one among them."""
    words = unwrapped(text)
    if words.startswith((_TYPED, *_LISTS_OF_TASKS, *_FIGURES)) or _OUTPUT_STYLE.match(words):
        return True
    return bool(note_id(text)) or is_bulk(text)


def passing_texts(texts: Sequence[str]) -> set[int]:
    """Return the indices of the reminders that were only true when they were sent."""
    passing = set()
    lists_of_tasks = []
    for index, text in enumerate(texts):
        opening = unwrapped(text[:200])
        if opening.startswith((*_FIGURES, _SCALE_OF_PICTURE)):
            passing.add(index)
        elif opening.startswith(_LISTS_OF_TASKS):
            lists_of_tasks.append(index)
    return passing.union(lists_of_tasks[:-1])


def is_file_of_instructions(text: str, text_before: str) -> bool:
    """Whether it shows a file such as CLAUDE.md. The text before an attached file has its name."""
    if _CHANGED_INSTRUCTIONS.match(unwrapped(text[:600])):
        return True
    return bool(_READ_OF_INSTRUCTIONS.match(unwrapped(text_before[:4200])))
