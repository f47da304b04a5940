"""Tell what the user typed from what a client injects under the user's role."""

from __future__ import annotations

import re

from lcc.plugin import Role

_INJECTED = re.compile(
    r"\s*(?:# AGENTS\.md instructions|<(?:system-reminder|local-command-|task-notification"
    r"|environment_context|environment_details|user_instructions|turn_aborted|skill>"
    r"|subagent_notification|user_shell_command|recommended_plugins|ide_|bash-std"
    r'|teammate-message (?!teammate_id="team-lead")))'
)


def role_of(stated: object, text: str = "") -> Role:
    """The role of a text. One that the client injects is `system`, whatever it states."""
    if stated == "assistant":
        return "assistant"
    if stated != "user" or _INJECTED.match(text) or _is_bare_command(text):
        return "system"
    return "user"


def _is_bare_command(text: str) -> bool:
    """Whether it records a slash command without arguments, which holds no typed words."""
    if text.startswith("<command-name>/lcc<"):
        return True  # its words are for lcc, and must not become the goal of a pass
    return text.startswith("<command-") and not re.search("<command-args>[^<]", text)
