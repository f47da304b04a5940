"""The features of an item's spelling, which tell a hash from a file name or a line of code."""

from __future__ import annotations

import numpy as np

from lcc.plugin import encode
from lcc_providers_specialist._features.common import Columns
from lcc_providers_specialist._items import Integers

_ALL_BYTES = bytes(range(256))

# Each name is a feature: the share of the item's bytes that are in this class.
_CLASSES = {
    "digits": b"0123456789",
    "capitals": b"ABCDEFGHIJKLMNOPQRSTUVWXYZ",
    "hex": b"0123456789abcdef-",
    "dots": b".",
    "underscores": b"_",
    "hyphens": b"-",
    "spaces": b" ",
    "brackets": b"()[]{}<>",
    "slashes": b"/\\",
    "quotes": b"\"'`",
    "operators": b"=:;,",
}


def character_columns(items: list[str]) -> Columns:
    """Return the length of each item, and which classes of characters it is made of."""
    # All items go into one text, a line each, because a loop over them would be slow.
    text = encode("\n".join(items) + "\n")
    lengths = _line_lengths(text)

    # Its length in bytes.
    columns: Columns = {"length": lengths.astype(float)}

    class_of_byte = np.zeros(256)
    for number, (name, members) in enumerate(_CLASSES.items(), start=1):
        others = _ALL_BYTES.translate(None, members + b"\n")
        columns[name] = _line_lengths(text.translate(None, others)) / columns["length"]
        for byte in members:
            class_of_byte[byte] = class_of_byte[byte] or number

    # The number of the first class that has its first byte, or its last; 0 if none has.
    data = np.frombuffer(text, np.uint8)
    ends = np.cumsum(lengths + 1) - 1
    columns["opens_with"] = class_of_byte[data[ends - lengths]]
    columns["ends_with"] = class_of_byte[data[ends - 1]]
    return columns


def _line_lengths(text: bytes) -> Integers:
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
    return np.diff(ends, prepend=-1) - 1
