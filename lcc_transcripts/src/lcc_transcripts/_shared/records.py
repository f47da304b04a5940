"""Read and write JSON within the stated limits.

No shape can be assumed of a log, so each `as_` function gives an empty value for a wrong type.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, BinaryIO, NamedTuple

import msgspec

from lcc import InputError
from lcc.plugin import Source, dump_json

Record = dict[str, Any]

MAX_BYTES = 128 * 1024**2
"""Of one line of a session, one message array or one plain text."""
MAX_DEPTH = 200
HEAD_BYTES = 4096
"""How much of an input a reader needs to see to pass over another reader's format."""
UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
BOM = b"\xef\xbb\xbf"
_OPENING_LINES = 30
_CONTAINERS = (dict, list)


class Line(NamedTuple):
    """One record of a JSON Lines file, and where it lies."""

    number: int
    """Counted from 1."""
    offset: int
    size: int
    record: Record


def as_dict(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_str(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_count(value: object) -> int:
    """The value if it is a positive integer of a plausible size, and otherwise 0."""
    if type(value) is int and 0 < value < 2**53:
        return value
    if type(value) is float and value.is_integer():  # some tools write 3 again as 3.0
        return as_count(int(value))
    return 0


def first_str(record: Record, *keys: str) -> str:
    """The first value under these keys that is a string and not empty, or an empty string."""
    for key in keys:
        value = record.get(key)
        if value and isinstance(value, str):
            return value
    return ""


def strings_in(value: object, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], str]]:
    """Yield the path and the text of each string in a JSON value, at any depth."""
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from strings_in(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from strings_in(item, (*path, index))


def name_of(source: Source) -> str:
    """What to call a source in a message."""
    return str(source.path or "the input")


def _too_large(where: str) -> InputError:
    return InputError(f"{where} is over the limit of {MAX_BYTES // 1024**2} MiB")


def read_whole(source: Source) -> bytes:
    """All the bytes of a source. Raises `InputError` if they are over the limit."""
    data = source.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise _too_large(name_of(source))
    return data


def _parse_float(literal: str) -> float | msgspec.Raw:
    """Parse a number. One that would be written back otherwise, such as `1e400`, stays as text."""
    value = float(literal)
    if repr(value) == literal and "e" not in literal:
        return value
    return msgspec.Raw(literal.encode())


_DECODER = msgspec.json.Decoder(float_hook=_parse_float)


def parse(data: bytes) -> Any:
    """Parse JSON so that `dump_json` gives the same values back. It checks no limit."""
    try:
        return _DECODER.decode(data)
    except ValueError:
        # Clients write lone surrogates, which only the slower standard parser keeps.
        return json.loads(data, parse_float=_parse_float, parse_constant=_parse_float)


def loads(data: bytes, where: str) -> Any:
    """Parse JSON. Raises `ValueError` if it is none, and `InputError` if it is nested too deep."""
    with suppress(RecursionError):
        value = parse(data)
        if _has_few_brackets(data) or not _is_too_deep(value):
            return value
    raise InputError(f"{where} is nested deeper than the limit of {MAX_DEPTH} levels")


def _has_few_brackets(data: bytes) -> bool:
    """Whether it plainly cannot be too deep. For a short text, this is quicker than a walk."""
    return len(data) < 20_000 and data.count(b"{") + data.count(b"[") <= MAX_DEPTH


def _is_too_deep(value: object) -> bool:
    level = [value] if isinstance(value, _CONTAINERS) else []
    for _ in range(MAX_DEPTH):
        if not level:
            return False
        next_level = []
        for container in level:
            children = container.values() if isinstance(container, dict) else container
            for child in children:
                if isinstance(child, _CONTAINERS):
                    next_level.append(child)
        level = next_level
    return bool(level)


def dump_line(record: Record) -> bytes:
    """A record as one line of JSON, with its line feed."""
    return dump_json(record) + b"\n"


def _raw_lines(source: Source) -> Iterator[tuple[int, int, bytes]]:
    """Yield the number, the offset and the bytes of each line that is not blank."""
    number = 0
    offset = 0
    with source.open() as stream:
        while True:
            raw = stream.readline(MAX_BYTES + 1)
            if not raw:
                return
            number += 1
            if len(raw) > MAX_BYTES:
                raise _too_large(f"line {number} of {name_of(source)}")
            is_blank = raw.isspace() or (len(raw) <= 8 and not raw.removeprefix(BOM).strip())
            if not is_blank:
                yield number, offset, raw
            offset += len(raw)


def _record_in(raw: bytes, where: str) -> Record | None:
    """The JSON object on a line, or `None` if it holds anything else."""
    try:
        value = loads(raw, where)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def read_lines(source: Source, notices: list[str] | None = None) -> Iterator[Line]:
    """Yield the records of a JSON Lines file, one at a time.

    Clients skip a line that a crash tore or filled with NULs, so this does too. At the end of the
    file, it says so in `notices`.
    """
    name = name_of(source)
    skipped: list[int] = []
    for number, offset, raw in _raw_lines(source):
        record = _record_in(raw, f"line {number} of {name}")
        if record is None:
            _refuse_if_only_miscoded(raw, f"line {number} of {name}")
            skipped.append(number)
        else:
            yield Line(number, offset, len(raw), record)
    if skipped and notices is not None:
        notices.append(_notice_of_skipped(skipped))


def _refuse_if_only_miscoded(raw: bytes, where: str) -> None:
    """Raise for a whole record with bytes that are not UTF-8. Skipping it would lose it."""
    if _record_in(raw.decode(errors="replace").encode(), where):
        raise InputError(f"{where} is not UTF-8; save the file as UTF-8")


def _notice_of_skipped(numbers: list[int]) -> str:
    if len(numbers) == 1:
        return f"line {numbers[0]} is cut short or no JSON object, and was skipped"
    return (
        f"{len(numbers):,} lines, from line {numbers[0]} on, are cut short or no JSON objects, "
        "and were skipped"
    )


def read_again(stream: BinaryIO, offset: int, size: int) -> Record:
    """Read a record that was read before and not kept. Clients only append, so it is there."""
    stream.seek(offset)
    raw = stream.read(size)
    try:
        record = parse(raw)
    except ValueError:
        record = None
    if len(raw) != size or not isinstance(record, dict):
        raise InputError("the session file was rewritten while lcc read it; try again")
    return record


def opens_with(source: Source, is_ours: Callable[[Record], bool]) -> bool:
    """Whether the file is JSON Lines, broken or not, with one of our records near the top."""
    head = source.read(HEAD_BYTES)
    if b"{" not in head and not head.startswith(b"\0"):
        return False
    other_lines = 0
    for number, _, raw in islice(_raw_lines(source), _OPENING_LINES):
        opening = raw[:100].removeprefix(BOM).lstrip(b" \t")
        record = None
        if opening.startswith(b"{"):
            record = _record_in(raw, f"line {number} of {name_of(source)}")
        if record is None:
            other_lines += 1
        elif record and is_ours(record):
            return True
        # One other line on top is damage. More is prose that quotes a record.
        opens_an_array = opening.startswith(b"[") and not raw.rstrip().endswith(b"]")
        if other_lines > 1 or opens_an_array or opening.startswith(b"```"):
            return False
    return False
