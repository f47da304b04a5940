"""Read what Claude Code and Codex put around a tool's own output."""

from __future__ import annotations

import re

CODEX_HEADER = re.compile(
    r"(?:(?:Chunk ID|Wall time|Exit code|Process |Original token|Total output|Script ).*\n){1,6}"
    r"Output:\n"
)
USERS_ANSWER = "the user's answer to a question"
REMOVED_BY_CLIENT = "already removed by the client"

_FAILURE = re.compile(
    r"^(?:(?:Process exited with code|Exit code:?) -?[1-9]|Script failed|apply_patch verif)", re.M
)
_FAILURE_IN_JSON = re.compile(r'"metadata":\s?\{"exit_code":\s?-?[1-9]')
_REMINDER = "<system-reminder>"
_REMINDER_END = "</system-reminder>"


def status_text(output: str) -> str:
    """The start of an output, where Codex says how the call went: its header, if it has one."""
    header = CODEX_HEADER.match(output)
    if header:
        return header[0]
    return output[:40]


def has_failed(output: str) -> bool:
    """Whether an output says that its call failed. Codex has no flag for that."""
    return bool(_FAILURE.search(status_text(output)) or _FAILURE_IN_JSON.search(output[-100:]))


def body_of(output: str) -> tuple[int, int] | None:
    """Where the tool's own output lies, between Codex's header and Claude Code's reminder.

    `None` means that it has neither.
    """
    header = CODEX_HEADER.match(output)
    start = header.end() if header else 0
    end = len(output)
    if _REMINDER_END in output[-25:]:
        reminder = output.rfind("\n" + _REMINDER)
        if reminder >= start:
            end = reminder
    if start == 0 and end == len(output):
        return None
    return start, end


def is_reference_to_earlier_read(output: str) -> bool:
    """Whether Claude Code has answered a read without the file, since it has not changed."""
    return output.startswith(("File unchanged since last read", "Wasted call — file unchanged"))


def why_protected(output: str) -> str:
    """Why an output may not leave, or an empty string if it may."""
    if output.startswith(("<persisted-output>", "[Old tool result content cleared]")):
        return REMOVED_BY_CLIENT
    if output.startswith(("The user doesn't want to", "User has answered your question")):
        return USERS_ANSWER
    reminder = output.find(_REMINDER)
    if reminder >= 0 and "user sent " in output[reminder:]:
        return "a prompt typed while the tool ran is part of it"
    return ""
