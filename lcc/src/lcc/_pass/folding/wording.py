"""Write a note, and the list that its id recalls."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from lcc._core.pages.page import plural
from lcc._core.stubs import ID_DIGITS, NOTE_START
from lcc._core.text import count_lines, one_line, printable, short_target, split_lines
from lcc._pass.foldable.layout import argument_of_each_line
from lcc._stash.folds import Folded, Quote

if TYPE_CHECKING:
    from lcc._core.model import Call

_NOTE_END = "end of lcc's note]"
_CALL = "tool call"
_RECALL = " · lcc recall "
_TARGET_CHARACTERS = 100
_REMINDER_CHARACTERS = 120
_NAME_CHARACTERS = 60
_CHANGE_OF_FOLDER = re.compile(r"^cd \S+ ?(?:&&|;) ")
_LIKE_FRAMING = re.compile(
    r"end of lcc.s note|\[lcc stashed|</?[a-z]+[-_][a-z_-]+>|[\ud800-\udfff]", re.IGNORECASE
)
"""What could end a note or open another, or is like the tags in which clients inject text.

Lone surrogates too: a call's JSON can hold one escaped, but a client may refuse it in a text.
"""


def choose_quotes(block: Folded, lines: Iterable[tuple[int, str]]) -> tuple[Quote, ...]:
    """Return the runs to quote of an input, given the lines that should stay and their numbers.

    A run ends with its argument. A line that is like framing is left out rather than changed, so
    that all that is quoted is exact.
    """
    names = argument_of_each_line(block.arguments)
    runs: list[tuple[int, list[str]]] = []
    next_number = 0
    for number, line in lines:
        if _LIKE_FRAMING.search(line):
            continue
        if number != next_number or (names and names[number - 1] != names[number - 2]):
            runs.append((number, []))
        runs[-1][1].append(line)
        next_number = number + 1
    quotes = []
    for first, run in runs:
        if any(map(str.strip, run)):
            quotes.append(Quote(first, "".join(run)))
    return tuple(quotes)


def _parts(blocks: Iterable[Folded]) -> list[list[Folded]]:
    parts: list[list[Folded]] = []
    for block in blocks:
        if block.opens_part or not parts:
            parts.append([])
        parts[-1].append(block)
    return parts


def _calls(blocks: Iterable[Folded]) -> list[list[Folded]]:
    """The inputs and outputs of each call, in the order of the calls."""
    calls = []
    latest: dict[str, list[Folded]] = {}
    for part in _parts(blocks):
        call = part[0].call
        if call and part[0].kind == "input":
            latest[call.id] = part
            calls.append(part)
        elif call and call.id in latest:
            latest[call.id] += part
    return calls


def count_calls(blocks: Iterable[Folded]) -> int:
    return sum(block.opens_part and block.kind == "input" for block in blocks)


def _noun(block: Folded) -> str:
    if block.kind == "input":
        return _CALL
    if block.kind not in ("message", "attachment"):
        return ""
    if block.bulk:
        return "attachment"
    if block.role == "system":
        return "instruction"
    return f"{block.role} message"


def _is_small_reminder(block: Folded) -> bool:
    """Whether it is a reminder that came with a result. Counted, it would seem to be a file."""
    return block.role == "system" and not block.blob and len(block.text) < _REMINDER_CHARACTERS


def write_note(blocks: Sequence[Folded], listed_calls: int) -> str:
    """Return a note without its own id. Its last `listed_calls` calls have a line in any case."""
    parts = [block for block in blocks if block.opens_part]
    if count_calls(blocks):
        parts = [block for block in parts if not _is_small_reminder(block)]
    counts = Counter(map(_noun, parts))
    amounts = []
    for noun, count in counts.items():
        if noun == _CALL:
            amounts.append(f"your {plural(count, noun)}")
        elif noun:
            amounts.append(plural(count, noun))
    heading = f"{NOTE_START}{', '.join(amounts)}{_RECALL}"
    calls = _calls(blocks)
    entries = []
    for place, call in enumerate(calls):
        if len(calls) - place <= listed_calls or any(block.quotes for block in call):
            entries.append(_entry(call))
    if not entries:
        return f"{heading}]"
    return "\n".join([heading, *entries, _NOTE_END])


def with_id(note: str, digest: str) -> str:
    return note.replace(_RECALL, _RECALL + digest[:ID_DIGITS], 1)


def _neutral(text: str, width: int) -> str:
    """A text as one line that nothing in a note can be taken for."""
    line = printable(one_line(text, width)).replace("`", "'")
    return _LIKE_FRAMING.sub("…", line)


def _entry(blocks: Sequence[Folded]) -> str:
    """A call's line, and the quotes from its inputs. Nothing of its output is shown."""
    call = blocks[0].call
    assert call
    target = _CHANGE_OF_FOLDER.sub("… ", call.target)
    target = _neutral(short_target(target, _TARGET_CHARACTERS), _TARGET_CHARACTERS)
    quotes = []
    for block in blocks:
        for quote in block.quotes:
            as_line = " ".join(quote.text.split())
            if as_line == target:
                continue
            if call.kind != "edit" and as_line.startswith(call.target.removesuffix("…")):
                target = ""  # the quote is the command itself
            quotes.append(_fenced(block, quote))
    line = f"- {_neutral(call.tool, _NAME_CHARACTERS)}"
    if target:
        line += f" `{target}`"
    if any(block.failed for block in blocks):
        line += ", failed"
    blob = _main_blob(call, blocks)
    if blob:
        line += f"{_RECALL}{blob[:ID_DIGITS]}"
    return "\n".join([line, *quotes])


def _main_blob(call: Call, blocks: Sequence[Folded]) -> str:
    """The blob that the agent is most likely to want of a call: what it wrote, or else got."""
    wanted = "input" if call.kind == "edit" else "output"
    with_blobs = [block for block in blocks if block.blob]
    of_wanted_kind = [block for block in with_blobs if block.kind == wanted]
    if of_wanted_kind:
        return of_wanted_kind[-1].blob
    return with_blobs[-1].blob if with_blobs else ""


def _fenced(block: Folded, quote: Quote) -> str:
    """A quote in a fence that is longer than any run of backticks in it, under its argument's name.

    It is not indented, so that an edit can copy its lines.
    """
    longest = max(map(len, re.findall("`+", quote.text)), default=0)
    fence = "`" * max(longest + 1, 3)
    label = ""
    first_of_argument = 1
    for name, line_count, _ in block.arguments:
        if quote.first < first_of_argument + line_count:
            label = _neutral(name, _NAME_CHARACTERS)
            first = quote.first - first_of_argument + 1
            last = first + count_lines(quote.text) - 1
            if first > 1 or last < line_count - 1:
                label += f" {first}-{last} of {line_count}"
            break
        first_of_argument += line_count
    text = quote.text.removesuffix("\n")
    return f"{fence}{label}\n{text}\n{fence}"


def write_list(blocks: Sequence[Folded], fold_digest: str) -> str:
    """Return what a note's id recalls: all that it stands for, with an id for each long text."""
    sections = []
    for part in _parts(blocks):
        lines = [_heading(part[0])]
        for block in part:
            lines += _listed(block)
        if len(lines) > 1 or part[0].call:
            sections.append("\n".join(lines))
    sections.append(
        f"The records that `lcc restore` reads:{_RECALL.removeprefix(' ·')}{fold_digest}"
    )
    return "\n\n".join(sections) + "\n"


def _heading(block: Folded) -> str:
    if block.call and block.kind == "input":
        return f"## Call of {block.call.tool}"
    if block.call:
        outcome = "Failed result" if block.failed else "Result"
        return f"## {outcome} of {block.call.tool} {short_target(block.call.target, 60)}".rstrip()
    return f"## {(_noun(block) or block.kind).capitalize()}"


def _listed(block: Folded) -> list[str]:
    if block.blob:
        names = ", ".join(dict.fromkeys(argument.name for argument in block.arguments))
        label = f"{names}: " if names else ""
        return [f"{label}({block.size}{_RECALL}{block.blob[:ID_DIGITS]})"]
    if not block.arguments:
        return [block.text] if block.text else []
    lines = []
    named = zip(argument_of_each_line(block.arguments), split_lines(block.text), strict=False)
    for name, pairs in groupby(named, key=lambda pair: pair[0]):
        text = "".join(line for _, line in pairs).removesuffix("\n")
        separator = "\n" if "\n" in text else " "
        lines.append(f"{name}:{separator}{text}")
    return lines
