"""Edit a TOML text one table at a time, so that every other byte of it stays.

Given a whole file, tomlkit regroups scattered tables, and deletes with a table the comments that
head the next one.
"""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

Key = tuple[str, ...]

_LIKE_A_HEADER = re.compile(r"^[ \t]*\[", re.MULTILINE)
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


@dataclass(eq=False)
class _Section:
    key: Key
    """That of its header. It is empty for what comes before the first header."""
    text: str
    tail: str = ""
    """The comments and blank lines after it, which may be about the next section."""


class TomlText:
    def __init__(self, text: str) -> None:
        """`text` must be valid TOML."""
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._sections = _sections_of(text)

    def __str__(self) -> str:
        return "".join(section.text + section.tail for section in self._sections)

    def add_setting(self, line: str) -> None:
        """Add a line to the settings that come before the first table."""
        root = self._sections[0]
        if root.text.endswith("\n") or not root.text:
            root.text += line + self._newline
        else:
            root.text += self._newline + line

    def remove_setting(self, line: str) -> None:
        """Take out what `add_setting` added, unless it has been edited."""
        root = self._sections[0]
        if root.text.endswith(self._newline + line):
            root.text = root.text.removesuffix(self._newline + line)
        else:
            root.text = re.sub(rf"(?m)^{re.escape(line)}\r?\n", "", root.text)

    @contextmanager
    def table(self, key: Key) -> Iterator[Any]:
        """Give a table to edit. One that is missing is added at the end."""
        section = self._holder_of(key) or self._append(key, f"[{'.'.join(key)}]\n")
        with self._edited(section) as table:
            for name in key:
                table = table.setdefault(name, tomlkit.inline_table())
            yield table

    def remove_table(self, key: Key) -> None:
        for section in list(self._sections):
            if _starts_with(section.key, key):
                self._remove(section)
            elif _holds(section, key):
                with self._edited(section) as document:
                    del value_at(document, key[:-1])[key[-1]]

    def add_element(self, key: Key, element: dict[str, Any]) -> None:
        """Add a table to the end of an array of tables."""
        for section in self._sections:
            if section.key != key and _holds(section, key):
                with self._edited(section) as document:
                    value_at(document, key).append(_inline(element))
                return
        lines = [f"[[{'.'.join(key)}]]\n"]
        for name, value in element.items():
            lines.append(f"{name} = {_inline(value).as_string()}\n")
        self._append(key, "".join(lines))

    def remove_element(self, key: Key, index: int) -> None:
        """Remove a table from an array of tables."""
        headers_seen = 0
        for section in list(self._sections):
            if section.key == key:
                headers_seen += 1
            if _starts_with(section.key, key):
                if headers_seen == index + 1:
                    self._remove(section)
            elif _holds(section, key):
                with self._edited(section) as document:
                    del value_at(document, key)[index]

    def _holder_of(self, key: Key) -> _Section | None:
        """The section that defines a table, or else an inline table in which it belongs."""
        for section in self._sections:
            if _holds(section, key):
                return section
        for section in self._sections:
            if _holds(section, key[:-1]):
                parent = value_at(tomlkit.parse(section.text), key[:-1])
                if isinstance(parent, InlineTable):
                    return section
        return None

    @contextmanager
    def _edited(self, section: _Section) -> Iterator[Any]:
        document = tomlkit.parse(section.text)
        yield document
        text = tomlkit.dumps(document)
        if text != section.text:
            section.text = re.sub(r"\r?\n", self._newline, text)

    def _append(self, key: Key, text: str) -> _Section:
        if str(self):
            self._sections[-1].tail += self._newline
        self._sections.append(_Section(key, text.replace("\n", self._newline)))
        return self._sections[-1]

    def _remove(self, section: _Section) -> None:
        """Remove a section, and the line break that `_append` puts before one."""
        place = self._sections.index(section)
        del self._sections[place]
        before = self._sections[place - 1]
        is_last = place == len(self._sections) and not section.tail
        follows_blank_line = (before.text + before.tail).endswith(self._newline * 2)
        if follows_blank_line or is_last or section.tail.startswith(self._newline):
            if before.tail:
                before.tail = before.tail.removesuffix(self._newline)
            else:
                before.text = before.text.removesuffix(self._newline)
        before.tail += section.tail


def value_at(data: Any, key: Key) -> Any:
    """The value under a dotted key, or `None` if there is none."""
    for name in key:
        if not isinstance(data, dict):
            return None
        data = data.get(name)
    return data


def _starts_with(key: Key, start: Key) -> bool:
    return key[: len(start)] == start


def _holds(section: _Section, key: Key) -> bool:
    """Whether a section defines a key, by its header or in its body."""
    return _starts_with(key, section.key) and value_at(tomllib.loads(section.text), key) is not None


def _inline(value: Any) -> Any:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        for name, inner in value.items():
            table[name] = _inline(inner)
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(_inline, value))
        return array
    return tomlkit.item(value)


def _is_valid(text: str) -> bool:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return False
    return True


def _sections_of(text: str) -> list[_Section]:
    starts = [0]
    for found in _LIKE_A_HEADER.finditer(text):
        # Within a string or an array of several lines, what came before is incomplete.
        if _is_valid(text[starts[-1] : found.start()]):
            starts.append(found.start())
    sections: list[_Section] = []
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        lines = _LINE.findall(text, start, end)
        key = _key_of(lines[0]) if sections else ()
        sections.append(_split_off_tail(key, lines))
    return sections


def _key_of(header: str) -> Key:
    names = []
    data = tomllib.loads(header)
    while data and isinstance(data, dict):
        name, data = data.popitem()
        names.append(name)
    return tuple(names)


def _split_off_tail(key: Key, lines: list[str]) -> _Section:
    end = len(lines)
    while end and lines[end - 1].strip()[:1] in ("", "#"):
        end -= 1
    # A schema directive must stay first, and a string's last line can look like a comment.
    while end < len(lines) and (lines[end].startswith("#:") or not _is_valid("".join(lines[:end]))):
        end += 1
    return _Section(key, "".join(lines[:end]), "".join(lines[end:]))
