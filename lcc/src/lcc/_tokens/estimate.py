"""A fast estimate of `o200k_base` tokens, in integers so that every machine agrees.

Each byte falls in one of 16 classes, and each pair of neighbouring classes has a weight.
`benchmarks/calibrate_tokens.py` fits the weights.
"""

from __future__ import annotations

from lcc._text import encode

IMAGE_TOKENS = 1500
"""About what both APIs bill for a screenshot. No local tokenizer counts images."""

WEIGHT_OF_A_TOKEN = 100

_CLASSES = (
    b"aeiou",
    b"cdfghlmnprstwy",
    b"bjkqvxz",
    range(ord("A"), ord("Z") + 1),
    b"0123456789",
    b" ",
    b"\n\r\t",
    b"-=_*#~",
    b"./",
    range(0x80, 0xC0),  # UTF-8 continuation bytes
    range(0xC0, 0xCE),  # accented Latin
    range(0xCE, 0xE0),  # Greek, Cyrillic, Hebrew, Arabic
    b"\xe0\xe1",  # Indic scripts, Thai, Vietnamese
    b"\xe2\xef\xf0",  # symbols and emoji
    range(0xE3, 0xEF),  # Chinese, Japanese, Korean
)
_OTHER = len(_CLASSES)
_CLASS_OF = bytes(
    next((number for number, members in enumerate(_CLASSES) if byte in members), _OTHER)
    for byte in range(256)
)
_WEIGHTS = bytes.fromhex(
    "130204364c2ef7746f21a55602ff0266090e2626861ead2e38214e0202a18161"
    "23116c5acf7dac4e8a21b52e02ff027a290c3d0fa922f4209921ac162caa02a9"
    "028a2c3b1702514f862102c4215e02501f1e312ac0076f6e58210269022e0f7a"
    "1c23141b1406122625213284393912553942023f640240022d21cb5753ffff26"
    "2320023249134e660421ffff0244ff5f0202324dd01c727002022d022402226d"
    "2121212121212121210e2121212121212121212121212121210b212121212121"
    "2121212121212121210221212121212121212121212121212111212121212121"
    "2121212121212121212721212121212120103d02700202551821c5ffa9ff191d"
)


def class_pairs(text: str) -> bytes:
    """For each byte, the class of the byte before it and its own, as two hex digits."""
    classes = encode("\n" + text).translate(_CLASS_OF)
    # One shift of a big integer pairs all the bytes at once.
    number = int.from_bytes(classes)
    return (number | number >> 4).to_bytes(len(classes))[1:]


def estimate_tokens(text: str) -> int:
    return -(-sum(class_pairs(text).translate(_WEIGHTS)) // WEIGHT_OF_A_TOKEN)
