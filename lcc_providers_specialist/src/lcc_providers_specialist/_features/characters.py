"""The features of an item's spelling, which tell a hash from a file name or a line of code."""

from __future__ import annotations

import numpy as np

from lcc.plugin import encode
from lcc_providers_specialist._features.common import Columns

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
    # All items go into one array, a line each, because a loop over them would be slow.
    data = np.frombuffer(encode("\n".join(items) + "\n"), np.uint8)
    ends = np.flatnonzero(data == ord("\n"))
    starts = np.append(0, ends[:-1] + 1)

    # Its length in bytes.
    columns: Columns = {"length": (ends - starts).astype(float)}

    class_of_byte = np.zeros(256)
    for number, (name, members) in enumerate(_CLASSES.items(), start=1):
        is_member = np.zeros(256, bool)
        is_member[list(members)] = True
        counts = np.add.reduceat(is_member[data], starts, dtype=np.int32)
        columns[name] = counts / columns["length"]
        class_of_byte[is_member & (class_of_byte == 0)] = number

    # The number of the first class that has its first byte, or its last; 0 if none has.
    columns["opens_with"] = class_of_byte[data[starts]]
    columns["ends_with"] = class_of_byte[data[ends - 1]]
    return columns
