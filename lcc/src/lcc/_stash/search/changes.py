"""What a call did to one file: the content that it wrote, or the texts that it replaced."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from lcc._stash.search.index import plain_path

if TYPE_CHECKING:
    from lcc._stash.search.entries import Entry

# The format of OpenAI's `apply_patch`.
_SECTION = re.compile(r"^\*\*\* (Add|Update) File: (.+)\n((?:(?!\*\*\* ).*\n)*)", re.M)
_HUNK_START = re.compile(r"^@@.*\n", re.M)


class Change(NamedTuple):
    content: str | None = None
    replacements: tuple[tuple[str, str], ...] = ()
    replaces_all: bool = False

    def applied_to(self, text: str) -> str | None:
        """Return the changed text, or `None` if it is not certain what the call did."""
        if not self.replacements:
            return None
        for old, new in self.replacements:
            count = text.count(old) if old else 0
            if count == 0 or (count > 1 and not self.replaces_all):
                return None
            text = text.replace(old, new)
        return text


def change_to(path: str, entry: Entry) -> Change:
    contents = _arguments(entry, "content")
    if len(contents) == 1:
        return Change(contents[0])
    old = _arguments(entry, "old")
    new = _arguments(entry, "new")
    if len(old) == len(new) == 1:
        # An edit of a text that occurs twice succeeds only if it is meant for all of them.
        return Change(replacements=((old[0], new[0]),), replaces_all=True)
    for text in entry.texts:
        for action, named, body in _SECTION.findall(text.text) if text.is_input else ():
            if f"/{path}".endswith("/" + plain_path(named.strip()).lstrip("/")):
                return _change_in_patch(action, body)
    return Change()


def _arguments(entry: Entry, holds: str) -> list[str]:
    """The strings of a call that hold a file's `content`, or an edit's `old` or `new` text."""
    found = []
    for text in entry.texts:
        lines = text.text.split("\n")
        for argument in text.arguments if text.is_input else ():
            if argument.holds == holds:
                found.append("\n".join(lines[: argument.line_count]))
            lines = lines[argument.line_count :]
    return found


def _change_in_patch(action: str, body: str) -> Change:
    if action == "Add":
        return Change(_side_of(body, "-"))
    hunks = filter(None, _HUNK_START.split(body))
    return Change(replacements=tuple((_side_of(each, "+"), _side_of(each, "-")) for each in hunks))


def _side_of(hunk: str, other_mark: str) -> str:
    """A hunk's lines without their marks, and without those of the other side."""
    lines = hunk.split("\n")[:-1]
    return "".join(f"{line[1:]}\n" for line in lines if not line.startswith(other_mark))
