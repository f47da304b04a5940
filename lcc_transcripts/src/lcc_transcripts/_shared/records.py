"""JSON in and out, within the stated limits, for data of which no shape can be assumed."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, BinaryIO, NamedTuple

import msgspec

from lcc import InputError
from lcc.plugin import Source, dump_json

Record = dict[str, Any]

MAX_BYTES = 128 * 1024**2
"""Of one line of a session, one message array or one plain text."""
MAX_DEPTH = 200
UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
BOM = b"\xef\xbb\xbf"
_OPENING_LINES = 30


class Line(NamedTuple):
    number: int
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
    return value if type(value) is int and 0 < value < 2**53 else 0


def first_str(record: Record, *keys: str) -> str:
    return next((record[key] for key in keys if as_str(record.get(key))), "")


def strings_in(value: object, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from strings_in(item, (*path, key))


def name_of(source: Source) -> str:
    return str(source.path or "the input")


def check_size(data: bytes, where: str) -> bytes:
    if len(data) > MAX_BYTES:
        raise InputError(f"{where} is over the limit of {MAX_BYTES // 1024**2} MiB")
    return data


def _is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        if not (nested := [v for v in level if isinstance(v, dict | list)]):
            return False
        level = [item for v in nested for item in (v.values() if isinstance(v, dict) else v)]
    return True


def _number(literal: str) -> float | msgspec.Raw:
    """A number that would be written back in another way, such as `1e400`, stays as its text."""
    value = float(literal)
    if repr(value) == literal and "e" not in literal:
        return value
    return msgspec.Raw(literal.encode())


_DECODER = msgspec.json.Decoder(float_hook=_number)


def parse(data: bytes) -> Any:
    try:
        return _DECODER.decode(data)
    except ValueError:
        # Clients write lone surrogates, which only the slower standard parser keeps.
        return json.loads(data, parse_float=_number, parse_constant=_number)


def loads(data: bytes, where: str) -> Any:
    """Raises `ValueError` if it is not JSON."""
    with suppress(RecursionError):
        value = parse(data)
        few_brackets = len(data) < 20_000 and data.count(b"{") + data.count(b"[") <= MAX_DEPTH
        if few_brackets or not _is_too_deep(value):
            return value
    raise InputError(f"{where} is nested deeper than the limit of {MAX_DEPTH} levels")


def dump_line(record: Record) -> bytes:
    return dump_json(record) + b"\n"


def raw_lines(source: Source) -> Iterator[tuple[int, int, bytes]]:
    """Number, offset and bytes of each line that is not blank."""
    name, offset = name_of(source), 0
    with source.open() as stream:
        for number, raw in enumerate(iter(partial(stream.readline, MAX_BYTES + 1), b""), 1):
            if len(raw) > MAX_BYTES:
                check_size(raw, f"line {number} of {name}")
            if not raw.isspace() and (len(raw) > 8 or raw.removeprefix(BOM).strip()):
                yield number, offset, raw
            offset += len(raw)


def read_lines(source: Source, notices: list[str] | None = None) -> Iterator[Line]:
    """The records of a JSON Lines file, one at a time.

    Clients skip a line that a crash tore or filled with NULs, so this does too, with a notice.
    """
    name = name_of(source)
    skipped: list[int] = []
    for number, offset, raw in raw_lines(source):
        try:
            record = loads(raw, f"line {number} of {name}")
        except ValueError:
            record = None
        if isinstance(record, dict):
            yield Line(number, offset, len(raw), record)
        else:
            skipped.append(number)
    if notices is None:
        return
    if len(skipped) == 1:
        notices.append(f"line {skipped[0]} is cut short or no JSON object, and was skipped")
    elif skipped:
        notices.append(
            f"{len(skipped):,} lines, from line {skipped[0]} on, are cut short or no JSON objects, "
            "and were skipped"
        )


def read_again(stream: BinaryIO, offset: int, size: int) -> Record:
    """A record that was read before and not kept. Clients only append, so it is still there."""
    stream.seek(offset)
    with suppress(ValueError):
        if len(raw := stream.read(size)) == size and isinstance(record := parse(raw), dict):
            return record
    raise InputError("the session file was rewritten while lcc read it; try again")


def opens_with(source: Source, is_ours: Callable[[Record], bool]) -> bool:
    """Whether the file is JSON Lines with one of our records near the top, broken or not."""
    head = source.read(4096)
    if b"{" not in head and not head.startswith(b"\0"):
        return False
    strangers = 0
    for number, _, raw in islice(raw_lines(source), _OPENING_LINES):
        record = None
        opening = raw[:100].removeprefix(BOM).lstrip(b" \t")
        if opening.startswith(b"{"):
            with suppress(ValueError):
                record = loads(raw, f"line {number} of {name_of(source)}")
        if record and is_ours(record):
            return True
        # One line of junk on top is damage. More is prose that quotes a record.
        strangers += record is None
        opens_an_array = opening.startswith(b"[") and not raw.rstrip().endswith(b"]")
        if strangers > 1 or opens_an_array or opening.startswith(b"```"):
            return False
    return False
