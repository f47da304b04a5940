"""A fast estimate of `o200k_base` tokens, in integers so that every machine agrees.

It is a sum of weights, so text of one kind cannot hide the cost of another. There are three ways
to sort bytes into 16 classes, and in each a pair of neighbouring classes has a weight. Long words
and characters outside ASCII add more. `benchmarks/calibrate_tokens.py` writes `weights.json`,
so that ordinary sessions come out about right and other kinds of text come out high.
"""

from __future__ import annotations

import json
from binascii import unhexlify
from bisect import bisect_right
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple
from zlib import adler32

from lcc._core.text import decode, encode

WEIGHT_OF_A_TOKEN = 100
MOST_FOR_A_PAIR = 127
WEIGHTS_FILE = Path(__file__).with_name("weights.json")
SAMPLED_ABOVE = 4_000_000
"""A text of more characters is judged by a sample, which takes no time and little memory."""
_SLICES = 600
_SLICE_CHARACTERS = 500
_MOST_REMEMBERED = 300_000
_remembered: dict[tuple[int, int], int] = {}

_LOWER = b"abcdefghijklmnopqrstuvwxyz"
_DIGITS = b"0123456789"
_CONTROLS = bytes([*range(9), 11, 12, *range(14, 32), 127])
_NOT_ASCII = bytes(range(0x80, 0x100))


def _classes(*members: bytes) -> bytes:
    """Return a table that gives each byte its class as a hex digit. The last class is the rest."""
    table = bytearray(b"f" * 256)
    for digit, group in zip(b"0123456789abcde", members, strict=True):
        for byte in group:
            table[byte] = digit
    return bytes(table)


# Where words, numbers and lines start and end. Class 1 is for three digits in a row.
_SHAPES = _classes(
    *(_DIGITS, b"", b" ", b"\n", b"\t", b"\r", _CONTROLS, _NOT_ASCII, b"._-/(=*#"),
    *b"aeiou cdfhlmnprst bgjkqvwxyz AEIOU CDFHLMNPRST BGJKQVWXYZ".split(),
)
# Which letters meet. English and code have few of the pairs of random or foreign words.
_LETTERS = _classes(
    *(group + group.upper() for group in b"a e i o u t n s r l c dmp ghy bfvw jkqxz".split())
)
# Which punctuation meets.
_SIGNS = _classes(
    *b"- = *# . /_ \" ,; : ([{ )]} \\'` <>|".split(), b" \n", _LOWER.upper() + _DIGITS, _LOWER
)
PAIR_WEIGHTS = 3 * 256

LONG_WORDS = (b"e" * 9, b"e" * 20)
"""Sequences of lower-case letters, in the classes of `_SIGNS`. A long word is seldom one token."""

_ASCII_TO_SPACE = bytes.maketrans(bytes(range(128)), b" " * 128)

SCRIPT_STARTS = (
    *(0x80, 0xC0, 0x100, 0x250, 0x370, 0x400, 0x430, 0x450, 0x530, 0x590, 0x600, 0x670, 0x900),
    *(0x980, 0xA00, 0xA80, 0xB00, 0xB80, 0xC00, 0xC80, 0xD00, 0xD80, 0xE00, 0xE80, 0x1000, 0x10A0),
    *(0x1100, 0x1E00, 0x1F00, 0x2500, 0x2600, 0x3000, 0x3040, 0x30A0, 0x3100, 0xAC00, 0xD800),
)
"""Ranges of code points that share weights."""

BONDS = 10
"""Grades of how readily two characters share a token. 0 is never."""

BLOCK_SIZE = 64
"""So many code points share all their bytes but the last, and so cost about the same."""


class Characters(NamedTuple):
    """What the vocabulary makes of characters outside ASCII."""

    bonds: dict[str, list[str]]
    """For a space and each character that is one token, those that follow it, by grade from 1."""
    block_tokens: list[str]
    """For each block, the most tokens of its other characters: inside a word, and at its start."""

    def weight_number(self, before: str, character: str) -> int | None:
        """Return which weight a character has, or None if it is more than one token."""
        if character not in self.bonds:
            return None
        bond = 0
        for grade, followers in enumerate(self.bonds.get(before, ()), 1):
            if character in followers:
                bond = grade
        script = bisect_right(SCRIPT_STARTS, ord(character)) - 1
        return (2 * script + int(before == " ")) * BONDS + bond

    def tokens_of_rare(self, before: str, character: str) -> int:
        """Return the tokens of a character that is more than one token."""
        starts_word = int(before == " ")
        tokens = self.block_tokens[starts_word]
        block = ord(character) // BLOCK_SIZE
        if block < len(tokens):
            return int(tokens[block])
        return 4 + starts_word  # a token for each byte, the space included


class _Weights(NamedTuple):
    of_pairs: list[bytes]
    of_long_words: list[int]
    of_characters: bytes
    characters: Characters


@cache
def _weights() -> _Weights:
    stored = json.loads(WEIGHTS_FILE.read_bytes())
    return _Weights(
        list(map(bytes.fromhex, stored["pairs"])),
        stored["long_words"],
        bytes.fromhex(stored["characters"]),
        Characters(stored["bonds"], stored["block_tokens"]),
    )


def classify(data: bytes) -> tuple[bytes, bytes, bytes]:
    """Return the bytes' classes as hex digits: by shape, by letter and by sign."""
    data = b"\n" + data
    # The tokenizer takes digits three at a time.
    shapes = data.translate(_SHAPES).replace(b"000", b"1")
    return shapes, data.translate(_LETTERS), data.translate(_SIGNS)


def pairs_of(digits: bytes) -> bytes:
    """Return each two neighbouring hex digits as a byte: those at even places, then the others."""
    if len(digits) % 2:
        return unhexlify(digits[:-1] + digits[1:])
    return unhexlify(digits + digits[1:-1])


def words_outside_ascii(data: bytes) -> str:
    """Return the sequences of characters outside ASCII, each after a space."""
    return decode(b" " + b" ".join(data.translate(_ASCII_TO_SPACE).split()))


@lru_cache(maxsize=1 << 15)
def _character_weight(before: str, character: str) -> int:
    if character == " ":
        return 0
    weights = _weights()
    number = weights.characters.weight_number(before, character)
    if number is None:
        return WEIGHT_OF_A_TOKEN * weights.characters.tokens_of_rare(before, character)
    return weights.of_characters[number]


def _sum_of_weights(weights: bytes) -> int:
    """Return `sum(weights)`, several times faster.

    The low half of Adler-32 is the sum of the bytes modulo 65,521, which 512 weights never reach.
    """
    total = 0
    for start in range(0, len(weights), 512):
        total += adler32(weights[start : start + 512], 0) & 0xFFFF
    return total


def sample_of(text: str) -> str:
    """Return evenly spread slices of a text that is longer than `SAMPLED_ABOVE`."""
    step = len(text) // _SLICES
    return "".join(text[at : at + _SLICE_CHARACTERS] for at in range(0, len(text), step))


def _estimate(text: str) -> int:
    if len(text) > SAMPLED_ABOVE:
        sample = sample_of(text)
        return _estimate(sample) * len(text) // len(sample)
    data = encode(text)
    weights = _weights()
    shapes, letters, signs = classify(data)
    of_shapes, of_letters, of_signs = weights.of_pairs
    weight = _sum_of_weights(
        pairs_of(shapes).translate(of_shapes)
        + pairs_of(letters).translate(of_letters)
        + pairs_of(signs).translate(of_signs)
    )
    for word, word_weight in zip(LONG_WORDS, weights.of_long_words, strict=True):
        weight += word_weight * signs.count(word)
    if not text.isascii():
        words = words_outside_ascii(data)
        weight += sum(map(_character_weight, words, words[1:]))
    return (weight + WEIGHT_OF_A_TOKEN - 1) // WEIGHT_OF_A_TOKEN


def estimate_tokens(text: str) -> int:
    """Return about how many `o200k_base` tokens a text has.

    Protecting, ranking and selecting each ask about the same texts, so the answers are remembered.
    The key is a hash, since a server would otherwise keep the texts alive.
    """
    key = (hash(text), len(text))
    tokens = _remembered.get(key)
    if tokens is None:
        if len(_remembered) > _MOST_REMEMBERED:
            _remembered.clear()
        tokens = _remembered[key] = _estimate(text)
    return tokens
