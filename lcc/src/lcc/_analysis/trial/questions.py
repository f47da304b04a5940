"""Make questions from a context, with no model: an excerpt of it with a gap, and what stood there.

A question is dropped if its gap could be filled in two ways, or from the question itself.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, NamedTuple

from lcc._analysis.cases import uses_of
from lcc._core.masking.scanning import MASK
from lcc._core.stubs import digest_of
from lcc._core.text import encode, find_lines, find_values, short_target, without_colours
from lcc._pass.foldable.responses import is_prompt

if TYPE_CHECKING:
    from lcc._core.model import Block
    from lcc._core.reports.trial import Kind

GAP = "⟦?⟧"

_ORDER: tuple[Kind, ...] = ("stashed", "value", "line", "instruction")
_WHAT_IS_MISSING = {
    "value": "a name, a number or another exact value",
    "stashed": "a name, a number or another exact value",
    "line": "a line",
    "instruction": "one word",
}
_WORDING = """Pause the task, and answer one question about this session. {source} had this text:

<excerpt>
{excerpt}
</excerpt>

What exactly stood in place of {gap}? It is {what}. Reply with that alone, or with "unknown" if \
you cannot find out."""

_LINE_NUMBER = re.compile(r"^\s*\d+[\t→]")
_WORD = re.compile(r"[^\W\d_]{6,}")
_PART = re.compile(r"[A-Z]?[a-z]{2,}(?![0-9]+[a-z])|[^\W_]+")
"""A word of an identifier, or else a whole run of letters and digits, as in a hash."""
_INSTRUCTING = re.compile(r"(?i)\b(?:must|never|always|only|not|don.t|should|without|make sure)\b")
_INSTRUCTION_CHARACTERS = 60
_NO_REAL_VALUE = re.compile(r"[A-Za-z]+-[a-z]+|\d+-\d+|\d\d\.\d+Z?|[\d-]+T\d\d")
"""A hyphenated word, a range of lines, or a piece of a time."""
_MOST_PLACES = 8
"""What stands in more blocks than this is a tool's or a language's vocabulary."""
_SIDE_CHARACTERS = 160
_LEAST_CUE_CHARACTERS = 20
_MOST_LINES_ASIDE = 2
_LONGEST_ANSWER = 160
_LEAST_NEW_CHARACTERS = 4
_LEAST_NEW_SHARE = 0.5
_TARGET_CHARACTERS = 120
_MOST_TRIES = 300


class Question(NamedTuple):
    kind: Kind
    prompt: str
    answer: str

    def is_answered_in(self, text: str) -> bool:
        """Whether a text holds the answer, whitespace aside, and not as part of a longer word."""
        answer = " ".join(self.answer.split())
        text = " ".join(text.split())
        if self.kind == "instruction":
            answer, text = answer.casefold(), text.casefold()
        return bool(_find_whole(answer, text))


class _Text(NamedTuple):
    block: Block
    body: str
    """Its lines without their numbers, indents and blanks, which differ from copy to copy."""


def _find_whole(item: str, text: str) -> re.Match[str] | None:
    if item not in text:
        return None
    return re.search(rf"(?<![A-Za-z0-9_]){re.escape(item)}(?![A-Za-z0-9_])", text)


def _body_of(block: Block) -> str:
    lines = []
    for line in without_colours(block.bare_text).split("\n"):
        bare = _LINE_NUMBER.sub("", line).strip()
        if bare:
            lines.append(bare)
    return "\n".join(lines)


def shuffling_key(text: str) -> str:
    """A key by which to sort into an order that is arbitrary, and the same on every machine."""
    return digest_of(encode(text))


def _sides(body: str, start: int, end: int) -> tuple[str, str] | None:
    """Return the text before and after a gap: its line, and more if that is too short."""
    first = max(start - _SIDE_CHARACTERS, 0)
    above = body[first:start].split("\n")
    below = body[end : end + _SIDE_CHARACTERS].split("\n")
    for count in range(1, _MOST_LINES_ASIDE + 2):
        before, after = "\n".join(above[-count:]), "\n".join(below[:count])
        if sum(map(str.isalnum, before + after)) >= _LEAST_CUE_CHARACTERS:
            return before, after
    return None


def _gives_away(shown: str, answer: str) -> bool:
    """Whether most of an answer can be put together from words that the question shows."""
    shown_parts = {part.casefold() for part in _PART.findall(shown)}
    shown = shown.casefold()
    total = 0
    new = 0
    for part in _PART.findall(answer.strip()):
        part = part.casefold()
        total += len(part)
        is_shown = part in shown_parts or (len(part) > 2 and part in shown)
        if not is_shown:
            new += len(part)
    return new < max(_LEAST_NEW_CHARACTERS, _LEAST_NEW_SHARE * total)


def _source_of(block: Block, answer: str) -> str:
    """Say where an excerpt is from. The call's target is named if that gives nothing away."""
    if is_prompt(block):
        return "The user's first message"
    if not block.call:
        return "An attachment"
    call = f"call of {block.call.tool}"
    target = short_target(block.call.target, _TARGET_CHARACTERS)
    is_own_text = block.kind == "input" and block.call.kind != "edit"
    if target and not is_own_text and not _gives_away(target, answer):
        call += f" (`{target}`)"
    return f"An earlier {call}" if block.kind == "input" else f"The result of an earlier {call}"


class Questions:
    """The questions of one context. `frame` is the text that every request has beside it."""

    def __init__(self, blocks: Sequence[Block], frame: str) -> None:
        self._blocks = blocks
        self._texts = [_Text(block, _body_of(block)) for block in blocks]
        self._frame = frame + _WORDING
        self._answers: set[str] = set()

    def in_order(self, later: Sequence[Block], kept: str, *, has_start: bool) -> Iterator[Question]:
        """Yield them with the kinds in turn, so that any first few are a fair mix.

        `later` is how the session went on, and `kept` the text that a pass leaves. `has_start` says
        that the context reaches back to the session's first prompt.
        """
        values = uses_of(self._blocks, later, find_values)
        lines = uses_of(self._blocks, later, find_lines)
        outputs = "\n".join(text.body for text in self._texts if text.block.kind == "output")
        stashed = find_values(outputs) - find_values(kept) - values.keys()
        by_kind = {
            "value": self._about("value", values),
            "line": self._about("line", lines),
            "stashed": self._about("stashed", stashed, kept),
            "instruction": self._about_first_prompt() if has_start else iter(()),
        }
        for kind in cycle(_ORDER):
            if not by_kind:
                return
            question = next(by_kind[kind], None) if kind in by_kind else None
            if question:
                yield question
            else:
                by_kind.pop(kind, None)

    def _about(self, kind: Kind, items: Iterable[str], absent_from: str = "") -> Iterator[Question]:
        """Yield a question for each item that makes a good one, each from a block of its own."""
        traffic = [text for text in reversed(self._texts) if text.block.call or text.block.bulk]
        used = set()
        for item in sorted(items, key=shuffling_key)[:_MOST_TRIES]:
            if item in absent_from or _NO_REAL_VALUE.fullmatch(item):
                continue
            places = [text for text in traffic if item in text.body]
            if len(places) > _MOST_PLACES:
                continue
            for text in places:
                found = None if text.block.id in used else _find_whole(item, text.body)
                question = self._ask(kind, text, found) if found else None
                if question:
                    used.add(text.block.id)
                    yield question
                    break

    def _about_first_prompt(self) -> Iterator[Question]:
        """Yield one question, on a word of the first prompt.

        The best follows a word such as "never", comes up again, so that it is no typo, and is long.
        """
        prompt = next((text for text in self._texts if is_prompt(text.block)), None)
        if not prompt:
            return

        elsewhere = set()
        for text in self._texts:
            if text is not prompt:
                elsewhere.update(_WORD.findall(text.body))

        def preference(found: re.Match[str]) -> tuple[bool, bool, int]:
            start = max(found.start() - _INSTRUCTION_CHARACTERS, 0)
            leading = prompt.body[start : found.start()].rpartition("\n")[2]
            return not _INSTRUCTING.search(leading), found[0] not in elsewhere, -len(found[0])

        words = []
        for found in _WORD.finditer(prompt.body):
            around = prompt.body[max(found.start() - 1, 0) : found.end() + 1]
            if _find_whole(found[0], around):
                words.append(found)
        for found in sorted(words, key=preference)[:_MOST_TRIES]:
            question = self._ask("instruction", prompt, found)
            if question:
                yield question
                return

    def _ask(self, kind: Kind, text: _Text, found: re.Match[str]) -> Question | None:
        """Return the question with a gap where `found` is, unless it would be a poor one."""
        answer = found[0]
        sides = _sides(text.body, found.start(), found.end())
        if not sides or len(answer) > _LONGEST_ANSWER or answer in self._answers:
            return None
        before, after = sides
        # After a backslash, a value begins with the letter of an escape.
        if (
            MASK in answer
            or f"[{answer}]" == MASK
            or before.endswith("\\")
            or GAP in before + after
        ):
            return None
        excerpt = before + GAP + after
        source = _source_of(text.block, answer)
        if _gives_away(f"{source} {excerpt}", answer) or not self._fits_once(before, answer, after):
            return None
        prompt = _WORDING.format(
            source=source, excerpt=excerpt, gap=GAP, what=_WHAT_IS_MISSING[kind]
        )
        question = Question(kind, prompt, answer)
        if question.is_answered_in(f"{self._frame} {prompt}"):
            return None
        self._answers.add(answer)
        return question

    def _fits_once(self, before: str, answer: str, after: str) -> bool:
        """Whether only the answer stands between these two texts, anywhere in the context."""
        gap = rf"([^\n]{{1,{2 * _LONGEST_ANSWER}}}?)"
        pattern = re.compile((re.escape(before) or "^") + gap + (re.escape(after) or "$"), re.M)
        for text in self._texts:
            if before in text.body and after in text.body:
                for found in pattern.finditer(text.body):
                    if found[1] != answer:
                        return False
        return True
