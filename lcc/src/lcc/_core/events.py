"""What the ledger records: each pass, and each time that one was asked for and not made."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple


class Outcome(Enum):
    """The ledger stores the name, and `lcc doctor` shows the value."""

    COMPACTED = "compacted"
    RESTORED = "restored"
    NOT_WORTH_IT = "not worth it"
    ASKED = "asked for a pass"
    """A client plugin asked its client to compact, as at the end of a turn."""
    SKIPPED = "skipped"
    """The context stayed as it was."""
    SUMMARY = "summary"
    """The client summarised, after lcc had stashed the whole context."""
    STASH_FAILED = "failed: the stash could not be written"
    OUTPUT_FAILED = "failed: the output could not be written"


class Event(NamedTuple):
    time: float
    via: str
    """The interface that was used: `cli`, `python`, `mcp`, `hook`, or `subagent` for its hook."""
    outcome: Outcome
    provider: str = ""
    tokens_before: int = 0
    tokens_after: int = 0
    session: str = ""
    output_session: str = ""
    source: str = ""
    """A full path or a session's reference. Empty if the input was given as bytes."""
    output: str = ""
    """Likewise, where the stubs went. Empty if lcc cannot look there."""
    stash: str = ""
    folder: str = ""
    project: str = ""
    id: int | None = None
    detail: str = ""
    """Why it had this outcome, in words for the user."""
