"""Tell the bulk that clients inject, which may leave, from their instructions, which stay."""

from __future__ import annotations

import re

_OPENING_CHARACTERS = 600
_WRAPPER = r"\s*(?:<system-reminder>\s*)?"
_REPORT = re.compile(
    r"^(?:<system-reminder>)?<(?:task-notification|subagent_notification"
    r'|teammate-message(?! teammate_id="team-lead"))[ >]',
    re.M,
)
_OUTPUT_OR_FILE = re.compile(
    _WRAPPER + r"(?:<(?:local-command-std|bash-std|user_shell_command>)"
    r"|Result of calling the \w+ tool"
    r"|Note: [^\n]{1,400}? (?:was modified, either by|changed on disk))"
)
_INSTRUCTIONS = re.compile(
    _WRAPPER + r"(?:# AGENTS\.md|<skill>|Base directory for this skill|Contents of )"
)
_MAY_BE_REPEATED = re.compile(
    r"\s*(?:# AGENTS\.md instructions"
    r"|<(?:system-reminder|environment_|user_instructions|skill>|recommended_plugins))"
)
_CLOSING_TAGS = re.compile(r"(?:\s*</[\w-]+>)+\s*\Z")


def is_bulk(text: str) -> bool:
    """Whether an injected text is a subagent's report, a command's output or an attached file."""
    if _INSTRUCTIONS.match(text):
        return False  # which may well mention those tags
    return bool(_OUTPUT_OR_FILE.match(text) or _REPORT.search(text, 0, _OPENING_CHARACTERS))


def may_be_repeated(text: str) -> bool:
    """Whether a text in the user's role is an instruction, and no record of what the user did."""
    return bool(_MAY_BE_REPEATED.match(text))


def body_of_injected(text: str) -> tuple[int, int] | None:
    """Return where the lines lie that may give way to stubs, if there are any.

    The lines around them stay, since they say what the text is, and which task has ended.
    """
    opening = (
        _INSTRUCTIONS.match(text)
        or _OUTPUT_OR_FILE.match(text)
        or _REPORT.search(text, 0, _OPENING_CHARACTERS)
    )
    status = text.find("</status>", 0, 2 * _OPENING_CHARACTERS)
    start = text.find("\n", max(opening.end() if opening else 0, status)) + 1
    closing = _CLOSING_TAGS.search(text, max(len(text) - 200, 0))
    end = text.rfind("\n", 0, closing.start() + 1) + 1 if closing else len(text)
    if not 0 < start < end:
        return None
    return start, end
