"""What all rules need: the text in a form to search, its lines, and where a value ends."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from lcc._core.spans import Span

MASK = "[masked]"

REACH = 200
"""How many characters a rule looks around a name. The bound keeps the work linear."""

QUOTE = r"""(?:\\{0,7}["'`]|&quot;)"""
GUTTER = (
    r"(?:[ \t]{0,9}\d{1,9}(?:[\t→:-]| {1,4}[|│])|[^\s:]{1,150}?[:-]\d{1,9}[:-]"
    r"|[\w./-]{1,150}\.\w{1,9}:(?!\s*+$)|[\w-]{1,40} {1,20}\|)?(?:[+>]|-(?=  ))?"
)
"""What cat -n, grep, diff and docker compose put before a line."""

_PLACEHOLDER = (
    r"\$[A-Z_]++\d?|\$[a-z_]*(?:pass|token|key|secret)[a-z_]*+|\$\d|\$?\{\{.*|\$\{[^-=]*+|\$\(.*"
    r"|\{[a-zA-Z_.]*+\}|%\w++%|%s|<[a-zA-Z _-]++>|\[masked\].?|[*.,;…(){}\[\]]*+"
)


@cache
def pattern(source: str) -> re.Pattern[str]:
    """Compile a pattern at its first use. `^` and `$` match at every line."""
    return re.compile(source, re.MULTILINE)


def _unescape(found: re.Match[str]) -> str:
    space = "\n" if found[0].endswith("n") else " "
    return space.rjust(len(found[0]))


class Text:
    """One text in three forms of equal length, so that a span means the same in each."""

    def __init__(self, raw: str) -> None:
        self.raw = raw
        # A file that is quoted in a JSON string has its lines again in this form, and XML
        # that is quoted in HTML has its tags.
        self.cased = pattern(r"\\{1,4}[nrt]").sub(_unescape, raw) if "\\" in raw else raw
        if "&lt;" in raw:
            self.cased = self.cased.replace("&lt;/", "</   ").replace("&lt;", "   <")
            self.cased = self.cased.replace("&gt;", "   >")
        # Of all characters, only this one becomes two in lower case.
        self.lower = self.cased.replace("İ", "I").lower()

    def before(self, position: int) -> str:
        """Return the lower-case text of a line up to `position`, within reach."""
        return self.lower[max(position - REACH, 0) : position].rpartition("\n")[2]

    def line_end(self, position: int) -> int:
        end = self.cased.find("\n", position)
        return len(self.cased) if end < 0 else end

    def indent_at(self, position: int) -> int:
        """Return the column of a position, not counting the line's gutter."""
        before = self.before(position)
        gutter = pattern(GUTTER).match(before + "x")
        return len(before) - (gutter.end() if gutter else 0)

    def lines_after(self, position: int) -> Iterator[tuple[int, Span]]:
        """Yield the indent and the content of each later line that is not blank."""
        line = pattern(rf"{GUTTER}([ \t]*+)(.*+)")
        end = self.line_end(position)
        while end < len(self.cased):
            found = line.match(self.cased, end + 1)
            assert found  # every part is optional
            end = found.end()
            content = found[2].rstrip()
            if content:
                yield len(found[1]), (found.start(2), found.start(2) + len(content))

    def quoted(self, position: int) -> Span | None:
        """Return what is inside the quotes that open here. Unclosed ones end with their line."""
        opening = pattern(rf"""(?:[bfruNE@$]|br|rb)?("{{3}}|'{{3}}|{QUOTE})""")
        found = opening.match(self.raw, position)
        if not found:
            return None
        quote = found[1]
        if quote in ('"""', "'''"):
            end = self.raw.find(quote, found.end())
            return found.end(), len(self.raw) if end < 0 else end
        # A quote that is escaped or doubled belongs to the value.
        mark = re.escape(quote)
        inside = pattern(rf"(?:{mark}{mark}(?=\w)|(?!{mark})\\?.)*+").match(self.raw, found.end())
        assert inside
        return inside.span()

    def word(self, position: int) -> Span:
        """Return the quoted text or the shell word that starts here."""
        quoted = self.quoted(position)
        if quoted:
            return quoted
        word = pattern(r"""(?:\\ |(?!\\{0,7}["'`](?:[\s,;)\]}]|$)|;\s|&&)\S)*+""")
        found = word.match(self.cased, position)
        assert found
        return found.span()

    def is_placeholder(self, span: Span) -> bool:
        """Whether a value only stands for a secret, as `$TOKEN` and `<password>` do."""
        start, end = span
        return end - start < REACH and bool(pattern(_PLACEHOLDER).fullmatch(self.raw, start, end))
