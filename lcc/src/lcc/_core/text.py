"""Lines, words and exact values, as the pass, the rankers, search and eval all see them."""

from __future__ import annotations

import re
from functools import cache
from itertools import chain, filterfalse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lcc._core.model import Block, Lines

_ASCII = bytes(range(128))


def encode(text: str) -> bytes:
    """UTF-8, in which a lone surrogate is kept as its three bytes."""
    return text.encode("utf-8", "surrogatepass")


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Only a line feed ends one, as for `sed` and editors."""
    *lines, rest = text.split("\n")
    return [line + "\n" for line in lines] + [rest] * bool(rest)


def count_lines(text: str) -> int:
    return text.count("\n") + (text[-1:] not in ("", "\n"))


def printable(text: str) -> str:
    """Text that cannot steer a terminal: controls and direction marks are spelled out."""
    unsafe = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
    return re.sub(unsafe, lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str, width: int = 120) -> str:
    line = " ".join(text[: 4 * width].split())
    return line if len(line) <= width else line[: width - 1] + "…"


def split_runs(block: Block, size: int) -> list[tuple[Lines | None, str]]:
    """Cut a block into runs of about `size` characters, ending at blank lines where it can.

    A block that only goes whole, or is short, is one run with `None` for its lines.
    """
    if block.kind == "input" or block.image or (len(block.text) < 2 * size and not block.segments):
        return [(None, block.text)]
    lines = split_lines(block.text)
    if block.segments:
        return [((a, b), "".join(lines[a - 1 : b])) for a, b in block.segments]
    runs: list[tuple[Lines | None, str]] = []
    start, length, left = 0, 0, len(block.text)
    for number, line in enumerate(lines, 1):
        length += len(line)
        if length < 0.7 * size or left - length < size / 2:
            continue
        if length >= 1.3 * size or not line.strip("0123456789→:+- \t\r\n"):
            runs.append(((start + 1, number), "".join(lines[start:number])))
            start, left, length = number, left - length, 0
    return [*runs, ((start + 1, len(lines)), "".join(lines[start:]))]


@cache
def _separators(kept: bytes) -> bytes:
    """A table that blanks every byte but ASCII letters, digits and `kept`."""
    return bytes(n if bytes([n]).isalnum() or n in kept else 32 for n in range(256))


def fold(text: str) -> str:
    """Without differences of case, or of how accents are coded."""
    if text.isascii():
        return text.lower()
    import unicodedata

    return unicodedata.normalize("NFC", text.casefold())


def _mixed_words(text: str) -> list[str]:
    """Scripts that are written without spaces give pairs of characters."""
    import regex

    unspaced = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}ー]+"
    text = fold(text)
    runs = regex.findall(unspaced, text)
    pairs = [run[n : n + 2] for run in runs for n in range(len(run) - 1 or 1)]
    return pairs + regex.findall(r"[\p{L}\p{M}\p{N}]+", regex.sub(unspaced, " ", text))


def _with_foreign_letters(data: bytes, text: str) -> list[str]:
    """Its space-divided words that are not ASCII, unless arrows and dashes are all there is."""
    foreign = set(decode(data.translate(None, _ASCII))) if len(data) > len(text) else ()
    if not any(sign.isalpha() or "\u0300" <= sign <= "\u036f" for sign in foreign):
        return []
    return [word for word in text.split() if not word.isascii()]


def find_words(text: str) -> list[str]:
    """Search terms in any script. Each is cut short, so that most inflections meet."""
    data, terms = encode(text), list[str]()
    if mixed := " ".join(_with_foreign_letters(data, text)):
        data = " ".join([word for word in text.split() if word.isascii()]).encode()
        terms = _mixed_words(mixed)
    terms += data.lower().translate(_separators(b"")).decode().split()
    return [t[:6].removesuffix("s") if len(t) > 3 and t.isalpha() else t for t in terms]


def find_values(text: str) -> set[str]:
    """Identifiers, file names, versions, hashes and long numbers: what a summary garbles."""
    data = encode(text)
    tokens = set(data.translate(_separators(b"_.-")).decode().split())
    if mixed := _with_foreign_letters(data, text):
        tokens.update(re.findall(r"[\w.-]+", " ".join(mixed)))
    # Most tokens are plain words, which these filters drop without a step of Python each.
    mixed_case = filterfalse(str.istitle, filterfalse(str.islower, filter(str.isalpha, tokens)))
    return {
        value
        for token in chain(filterfalse(str.isalpha, tokens), mixed_case)
        if len(token) > 5
        and len(value := token.strip(".-")) > 5
        and not (value.isalpha() and not _has_hump(value))
    }


def _has_hump(word: str) -> bool:
    tail = word.lstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZ") if word.isascii() else word[1:]
    return tail != tail.lower() and not word.isupper()


def find_lines(text: str) -> set[str]:
    """Lines long enough to be quoted in an edit, without line numbers and diff marks."""
    bare = re.findall(r"(?m)^(?:[ \t]*+\d++[\t→:-]|[+-])?+[ \t]*+(.{24,})", text)
    return {line for found in bare if " " in (line := found.rstrip()) or not line.isascii()}
