"""What a search gives back: lines, each with a heading that says where it is from."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from lcc._core.pages.page import plural
from lcc._core.text import printable, short_target

if TYPE_CHECKING:
    from lcc._stash.search.entries import Entry

_SHOWN_CHARACTERS = 200
_TARGET_CHARACTERS = 90


@dataclass(frozen=True, slots=True)
class Origin:
    """The call, message or attachment that a line is from."""

    what: str
    """The tool's name, or else words such as `user message`."""
    target: str = ""
    failed: bool = False
    time: str = ""
    """In ISO 8601, if the session records it."""
    calls_ago: int = 0
    changed_later: bool = False
    """A later call changed its file."""
    run_again: bool = False
    in_context: bool = False

    def __str__(self) -> str:
        call = self.what
        if self.target:
            call += f" `{short_target(self.target, _TARGET_CHARACTERS)}`"
        facts = {
            "failed": self.failed,
            _local_time(self.time): True,
            f"{plural(self.calls_ago, 'call')} ago": True,
            "the file changed afterwards": self.changed_later,
            "run again later": self.run_again and not self.changed_later,
            "still in the context": self.in_context,
        }
        listed = [fact for fact, holds in facts.items() if fact and holds]
        return printable(f"{call} ({', '.join(listed)})")


@dataclass(frozen=True, slots=True)
class Hit:
    id: str
    line: int
    text: str
    """The line, or the part of a long one around the match."""
    exact: bool
    """Whether the line or its call holds the query as it was typed, letter case aside."""
    origin: Origin | None = None
    """`None` if only the blob is known. The hits of one output stand together."""


def _local_time(time: str) -> str:
    try:
        return datetime.fromisoformat(time).astimezone().strftime("%b %d %H:%M")
    except (ValueError, OverflowError, OSError):
        return ""


def shortened(line: str, needles: Iterable[str], width: int = _SHOWN_CHARACTERS) -> str:
    """Return a long line's part around the first of the needles that it holds."""
    line = line.strip()
    if len(line) <= width:
        return line
    lowered = line.lower()
    start = 0
    for needle in needles:
        if needle and needle in lowered:
            start = max(lowered.index(needle) - width // 3, 0)
            break
    shown = line[start : start + width]
    if start > 0:
        shown = "…" + shown
    if start + width < len(line):
        shown += "…"
    return shown


def telling_lines(entry: Entry, count: int) -> list[tuple[str, int, str]]:
    """Return the id, number and text of a few lines for an entry of which only the call matched.

    A command says at its end how it went. Anything else is known by its start.
    """
    kind = entry.call.kind if entry.call else ""
    texts = entry.texts if kind == "edit" else entry.outputs
    text = max(texts, key=lambda each: len(each.text))
    numbered = enumerate(text.text.split("\n"), 1)
    lines = [(text.id, number, line) for number, line in numbered if line.strip()]
    if not lines:
        return [(text.id, 1, "")]
    return lines[-count:] if kind == "shell" else lines[:count]


def format_hits(hits: Sequence[Hit]) -> str:
    lines = []
    origin = None
    for hit in hits:
        if hit.origin and hit.origin is not origin:
            lines.append(f"{hit.id}: ## {hit.origin}\n")
        origin = hit.origin
        lines.append(f"{hit.id}:{hit.line}: {hit.text}\n")
    return "".join(lines)
