"""Lines, words and exact values, as the pass, the rankers, search and eval all see them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from itertools import filterfalse
from typing import TYPE_CHECKING

from lcc._core.text_files import without_stray_bytes

if TYPE_CHECKING:
    from lcc._core.model import Block, Lines
    from lcc._core.proposals import Request

_ASCII = bytes(range(128))
_SPACE = ord(" ")

_STEERS_A_TERMINAL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
_COLOUR = re.compile(r"\x1b(?:\[[0-9;:?]{0,40}[A-Za-z]|\(B|[=>])")
_UNSPACED_SCRIPT = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}ー]+"
_LONG_LINE = re.compile(r"(?m)^(?:[ \t]*+\d++[\t→:-]|[+-])?+[ \t]*+(.{24,})")

_BLANK_LINE_CHARACTERS = "0123456789→:+- \t\r\n"
"""A line of only these is blank, apart from its number or its diff mark."""

COMMON_WORDS = """a about after again all an and any are as at be been before but by can could did
do does for from get give got had has have how i if in into is it its look looked many me much my
of on or our said say show showed so than that the their them then there these they this those to
us was we were what when where whether which while who why will with would you"""
"""English words that any question has."""

_STEM_LETTERS = 6
_SHORTEST_VALUE = 6
_UNUSUAL_WORD = re.compile(rf" (?=[^ ]{{{_SHORTEST_VALUE}}})(?![A-Z]?[a-z]++ )([^ ]++)")
"""Most words are short or plain. This passes over them without a step of Python for each."""


def encode(text: str) -> bytes:
    """Return a text in UTF-8, in which a lone surrogate is kept as its three bytes."""
    return text.encode("utf-8", "surrogatepass")


def decode(data: bytes) -> str:
    """Return the text that `encode` was given."""
    return data.decode("utf-8", "surrogatepass")


def split_lines(text: str) -> list[str]:
    """Return the lines with their ends. Only a line feed ends one, as for `sed` and editors."""
    *ended, rest = text.split("\n")
    lines = [line + "\n" for line in ended]
    if rest:
        lines.append(rest)
    return lines


def count_lines(text: str) -> int:
    """Return how many lines `split_lines` would give."""
    count = text.count("\n")
    if text and not text.endswith("\n"):
        count += 1
    return count


def line_end_of(text: str) -> str:
    """Return what ends the lines of a plain text: a carriage return only if it has no line feed."""
    return "\n" if "\n" in text else "\r"


def without_colours(text: str) -> str:
    """Return a text without the codes that colour a terminal or move its cursor."""
    return _COLOUR.sub("", text) if "\x1b" in text else text


def _spell_out(found: re.Match[str]) -> str:
    return ascii(found[0]).strip("'")


def printable(text: str) -> str:
    """Return text that cannot steer a terminal: controls and direction marks are spelled out."""
    return re.sub(_STEERS_A_TERMINAL, _spell_out, text)


def one_line(text: str, width: int = 120) -> str:
    """Return the start of a text as one line of at most `width` characters."""
    line = " ".join(text[: 4 * width].split())
    if len(line) <= width:
        return line
    return line[: width - 1] + "…"


def short_target(target: str, width: int) -> str:
    """Return a command's start, or a path's end, in at most `width` characters."""
    if " " in target or len(target) <= width:
        return one_line(target, width)
    return "…" + target[1 - width :]


def split_runs(block: Block, size: int) -> list[tuple[Lines | None, str]]:
    """Divide a block into runs of about `size` characters, and return each with its text.

    A block that only goes whole, or is short, is one run with `None` for its lines.
    """
    if block.line_starts:
        return [(lines, block.text_of(lines)) for lines in block.segments]
    is_short = len(block.text) < 2 * size and not block.segments
    if block.kind == "input" or block.image or is_short:
        return [(None, block.text)]
    lines = split_lines(block.text)
    runs: list[tuple[Lines | None, str]] = []
    for first, last in block.segments or _choose_runs(lines, len(block.text), size):
        runs.append(((first, last), "".join(lines[first - 1 : last])))
    return runs


def _split_input(block: Block, size: int) -> list[tuple[Lines | None, str]]:
    """Divide an input into runs that a note could quote. Each lies within one argument."""
    lines = split_lines(block.text)
    ends = {len(lines)}
    end = 0
    for argument in block.arguments:
        end = min(end + argument.line_count, len(lines))
        ends.add(end)

    runs: list[tuple[Lines | None, str]] = []
    start = 0
    for end in sorted(ends - {0}):
        of_argument = lines[start:end]
        for first, last in _choose_runs(of_argument, sum(map(len, of_argument)), size):
            runs.append(((start + first, start + last), "".join(of_argument[first - 1 : last])))
        start = end
    if len(runs) < 2:
        return [(None, block.text)]
    return runs


def split_candidates(
    request: Request, size: int, quote_size: int
) -> Iterator[tuple[Block, Lines | None, str]]:
    """Yield the runs of all candidates. Inputs that can fold have runs of `quote_size`."""
    quotable: set[int] = set()
    for unit in request.units:
        quotable.update(unit.inputs)
    for block in request.candidates:
        runs = _split_input(block, quote_size) if block.id in quotable else split_runs(block, size)
        for lines, text in runs:
            yield block, lines, text


def _choose_runs(lines: list[str], characters: int, size: int) -> list[Lines]:
    """Return runs of about `size` characters, which end at blank lines where they can."""
    shortest = 0.7 * size
    longest = 1.3 * size
    shortest_last_run = size / 2
    runs = []
    first = 1
    length = 0
    remaining = characters
    for number, line in enumerate(lines, 1):
        length += len(line)
        if length < shortest or remaining - length < shortest_last_run:
            continue
        if length >= longest or not line.strip(_BLANK_LINE_CHARACTERS):
            runs.append((first, number))
            first = number + 1
            remaining -= length
            length = 0
    runs.append((first, len(lines)))
    return runs


@cache
def _blanking_table(kept: bytes) -> bytes:
    """Return a table that makes a space of every byte but ASCII letters, digits and `kept`."""
    table = bytearray(range(256))
    for byte in range(256):
        if not bytes([byte]).isalnum() and byte not in kept:
            table[byte] = _SPACE
    return bytes(table)


def _only_ascii_words(data: bytes, kept: bytes = b"") -> str:
    """Return a text with spaces for all but ASCII letters, digits and `kept`."""
    return data.translate(_blanking_table(kept)).decode()


def fold(text: str) -> str:
    """Return a text without differences of case, or of how accents are coded."""
    if text.isascii():
        return text.lower()
    import unicodedata

    return unicodedata.normalize("NFC", text.casefold())


def _has_letters_outside_ascii(text: str, data: bytes) -> bool:
    """Whether a text, encoded as `data`, has such letters or accents. Arrows do not count."""
    if text.isascii():
        return False
    for character in set(decode(data.translate(None, _ASCII))):
        is_accent = "\u0300" <= character <= "\u036f"
        if is_accent or character.isalpha():
            return True
    return False


def _words_outside_ascii(text: str) -> str:
    """Return a text without those of its space-divided words that are all ASCII."""
    return " ".join(filterfalse(str.isascii, text.split()))


def _words_in_any_script(text: str) -> list[str]:
    """Return the folded words. Scripts that are written without spaces give pairs of characters."""
    import regex

    text = fold(text)
    words = []
    for phrase in regex.findall(_UNSPACED_SCRIPT, text):
        for start in range(max(len(phrase) - 1, 1)):
            words.append(phrase[start : start + 2])
    spaced = regex.sub(_UNSPACED_SCRIPT, " ", text)
    words.extend(regex.findall(r"[\p{L}\p{M}\p{N}]+", spaced))
    return words


def split_words(text: str) -> list[str]:
    """Return the words of a text in any script. Those outside ASCII are folded, and come first."""
    text = without_stray_bytes(without_colours(text))
    data = encode(text)
    if not _has_letters_outside_ascii(text, data):
        return _only_ascii_words(data).split()
    data = " ".join(filter(str.isascii, text.split())).encode()
    return _words_in_any_script(_words_outside_ascii(text)) + _only_ascii_words(data).split()


class _Stems(dict[str, str]):
    """The stem of each word. A session has few different words, so the short ones are kept."""

    _MOST_WORDS = 100_000
    _LONGEST_WORD = 64

    def __missing__(self, word: str) -> str:
        stem = word.lower()
        if len(stem) > 3 and stem.isalpha():
            stem = stem[:_STEM_LETTERS].removesuffix("s")
        if len(self) > self._MOST_WORDS:
            self.clear()
        if len(word) <= self._LONGEST_WORD:
            self[word] = stem
        return stem


_stems = _Stems()


def find_words(text: str) -> list[str]:
    """Return the words of a text, each cut to a stem that most of its inflections share."""
    return list(map(_stems.__getitem__, split_words(text)))


def without_common_words(question: str) -> str:
    """Return the words of a question, apart from those that any English one has."""
    common = COMMON_WORDS.split()
    return " ".join(word for word in split_words(question) if word.lower() not in common)


def find_values(text: str) -> set[str]:
    """Return the identifiers, file names, versions, hashes and long numbers of a text."""
    data = encode(text)
    words = set(_UNUSUAL_WORD.findall(f" {_only_ascii_words(data, b'_.-')} "))
    if _has_letters_outside_ascii(text, data):
        words.update(re.findall(r"[\w.-]+", _words_outside_ascii(text)))

    values = set()
    for word in words:
        value = word.strip(".-")
        if len(value) >= _SHORTEST_VALUE and (not value.isalpha() or _is_camel_case(value)):
            values.add(value)
    return values


def _is_camel_case(word: str) -> bool:
    """Whether a word has a capital after its start, and is not all capitals."""
    tail = word.lstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZ") if word.isascii() else word[1:]
    # A clause without spaces may hold one capitalised word, which `istitle` tells.
    return tail != tail.lower() and not word.isupper() and not word.istitle()


def find_lines(text: str) -> set[str]:
    """Return the lines long enough to be quoted in an edit, without numbers and diff marks."""
    lines = set()
    for found in _LONG_LINE.findall(text):
        line = found.rstrip()
        if " " in line or not line.isascii():
            lines.add(line)
    return lines
