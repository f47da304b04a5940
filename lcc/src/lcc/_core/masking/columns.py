"""Find secrets in tables and in SQL's INSERT, where a column's name is far from its values."""

from __future__ import annotations

from collections.abc import Iterator

from lcc._core.masking.names import Secrecy, secrecy_of
from lcc._core.masking.scanning import GUTTER, Text, pattern
from lcc._core.spans import Span

_HEADING = rf"^(?:(?![ \t]*+\d)|{GUTTER})(?=[\w \"]{{0,40}}+([,\t|]))([\w \",\t|]{{3,500}}+)\r?$"
_INSERT = r"insert into [^\s(]{1,99}+ ?\(([^()]{1,999}+)\)\s*+values"
_SQL_PART = r"'(?:[^'\n]|'')*+'?|\"[^\"\n]*+\"?|[(),;]|\n\n|insert into"


def find(text: Text) -> Iterator[Span]:
    if not pattern("pass|secret|token|key").search(text.lower):
        return
    if "\n" in text.lower:
        yield from _in_tables(text)
    if "insert into" in text.lower:
        yield from _in_inserts(text)


def _secret_columns(names: list[str]) -> set[int]:
    columns = set()
    for number, name in enumerate(names):
        is_short = len(name.split()) < 4
        if is_short and (name.strip() == "token" or secrecy_of(name) is Secrecy.CERTAIN):
            columns.add(number)
    return columns


def _in_tables(text: Text) -> Iterator[Span]:
    """Yield the cells under a secret heading, while rows have as many cells as the heading."""
    done = 0
    for heading in pattern(_HEADING).finditer(text.cased):
        divider, names = heading[1], heading[2].split(heading[1])
        # A line of a parameter list is no heading.
        if heading.start() < done or ", " in heading[2] or heading[2].endswith((",", "\t")):
            continue
        columns = _secret_columns(names)
        if not columns or len(list(filter(str.strip, names))) < 2:
            continue
        for _, (start, end) in text.lines_after(heading.end()):
            # psql's first column looks like a gutter.
            if text.cased.count(divider, start, end) == len(names) - 2 and divider == "|":
                start = text.cased.rfind("\n", 0, start) + 1
            row = text.cased[start:end]
            if not row.strip("-+=:| "):
                continue
            cells = row.split(divider)
            if len(cells) != len(names):
                break
            done = end
            for number, cell in enumerate(cells):
                if number in columns:
                    yield start + len(cell) - len(cell.lstrip()), start + len(cell.rstrip())
                start += len(cell) + 1


def _in_inserts(text: Text) -> Iterator[Span]:
    done = 0
    for insert in pattern(_INSERT).finditer(text.lower):
        columns = _secret_columns(text.cased[insert.start(1) : insert.end(1)].split(","))
        if not columns or insert.start() < done:
            continue
        depth = column = 0
        for part in pattern(_SQL_PART).finditer(text.lower, insert.end()):
            done = part.start()
            if part[0] in (";", "\n\n", "insert into"):
                break
            if part[0] == "(":
                depth += 1
                column = 0 if depth == 1 else column
            elif part[0] == ")":
                depth -= 1
            elif part[0] == ",":
                column += 1 if depth == 1 else 0
            elif depth and column in columns:
                yield part.span()
