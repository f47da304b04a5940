"""Write the stubs of a plain text, and expand them, also after it was edited, cut up or joined."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from lcc._core.stubs import ID_DIGITS, Stub, claims_less_than_a_stub, locate_stubs, stub_for_lines
from lcc._core.text import count_lines
from lcc._core.text_map import Span, TextMap

_LINE_END = re.compile(r"\r\n|\n|\r")
_BEFORE_A_LINE = "\r\n\ufeff"
_CHARACTERS_COMPARED = 12


class Cut(NamedTuple):
    """Where a stub stands in a shortened text, and where that which left stood in the original."""

    stub: Span
    """With its line end, if that stands for the one of the removed lines."""
    removed: Span


class Expansion(NamedTuple):
    text: str
    cuts: tuple[Cut, ...]


def _stub_for(original: TextMap, digest: str, span: Span) -> str:
    size = original.size_of(span)
    if span == (0, len(original.text)):
        return stub_for_lines(count_lines(original.text), size, digest)
    lines, columns = original.place_of(span)
    return stub_for_lines(lines[1] - lines[0] + 1, size, digest, lines, columns)


def _line_end_at(text: str, span: Span) -> str:
    """The line end with which a part of a text closes, if any."""
    for line_end in ("\r\n", "\n", "\r"):
        if text.endswith(line_end, *span):
            return line_end
    return ""


def shorten(original: TextMap, digest: str, spans: Iterable[Span]) -> str:
    """Return a text with a stub in place of each span. The spans must be sorted and apart."""
    text = original.text
    pieces = []
    position = 0
    for span in spans:
        pieces += [text[position : span[0]], _stub_for(original, digest, span)]
        pieces.append(_line_end_at(text, span))
        position = span[1]
    pieces.append(text[position:])
    return "".join(pieces)


def standing_stubs(text: str) -> Iterator[tuple[int, int, Stub]]:
    """The start and end of each stub that stands where a pass puts one, and not within prose."""
    last_end = 0
    for start, end, stub in locate_stubs(text):
        opens_a_line = start == last_end or text[start - 1] in _BEFORE_A_LINE
        # `cat` joins a file that has no final line feed to the stub that opens the next one.
        opens_a_file = not stub.lines or stub.lines[0] == 1
        ends_a_line = text[end : end + 1] in ("", "\r", "\n")
        if stub.media_type or claims_less_than_a_stub(text[start:end]):
            continue
        if opens_a_line or (opens_a_file and (ends_a_line or stub.columns[1])) or stub.columns[0]:
            last_end = end
            yield start, end, stub


def _cuts(text: str, originals: Mapping[str, TextMap]) -> Iterator[tuple[Cut, str]]:
    """Yield each stub that says the truth about one of these texts, by id, with that text."""
    last_end = 0
    for start, end, stub in standing_stubs(text):
        before = text[max(start - _CHARACTERS_COMPARED, last_end) : start]
        last_end = end
        original = originals.get(stub.id[:ID_DIGITS])
        if original is None:
            continue
        span: Span | None = (0, len(original.text))
        if stub.lines:
            span = original.span_of(stub.lines, stub.columns)
        if span is None:
            continue
        if not stub.foreign and text[start:end] != _stub_for(original, stub.id, span):
            continue
        if stub.columns[0] and not _continues_its_line(before, original.text, span[0]):
            continue
        is_joined = not stub.columns[0] and before[-1:] not in _BEFORE_A_LINE
        after = text[end : end + _CHARACTERS_COMPARED]
        if is_joined and stub.columns[1] and not _is_continued(after, original.text, span):
            continue
        line_end = _LINE_END.match(text, end) if _line_end_at(original.text, span) else None
        yield Cut((start, line_end.end() if line_end else end), span), original.text


def _continues_its_line(before: str, original: str, offset: int) -> bool:
    """Whether a stub for the rest of a line follows what it did, and so is not merely quoted."""
    return before.endswith(("\r", "\n")) or original.endswith(before, 0, offset)


def _is_continued(after: str, original: str, span: Span) -> bool:
    """Whether a stub for the start of a line is followed by the rest, and so is not quoted."""
    return after[:1] in "\r\n" or original.startswith(after.partition("[")[0], span[1])


def cuts_if_unchanged(text: str, digest: str, original: TextMap) -> tuple[Cut, ...]:
    """Return the cuts that make `text` of this original, or none if it differs in more."""
    cuts = []
    position = 0
    position_in_original = 0
    for cut, _ in _cuts(text, {digest[:ID_DIGITS]: original}):
        kept = text[position : cut.stub[0]]
        if len(kept) != cut.removed[0] - position_in_original:
            return ()
        if not original.text.startswith(kept, position_in_original):
            return ()
        cuts.append(cut)
        position = cut.stub[1]
        position_in_original = cut.removed[1]
    if len(text) - position != len(original.text) - position_in_original:
        return ()
    return tuple(cuts) if original.text.endswith(text[position:]) else ()


def is_part_of(text: str, blob: str, stubs: list[Stub]) -> bool:
    """Whether a text shows signs of being the blob cut down, and not of merely quoting a stub."""
    if any(not stub.lines or any(stub.columns) for stub in stubs):
        return True
    present = {line.strip() for line in text.splitlines()} - {""}
    return any(line.strip() in present for line in blob.splitlines())


def expand(text: str, originals: Mapping[str, TextMap]) -> Expansion:
    """Put back each stub on its own. `originals` are by digest; other stubs stay as they are."""
    by_id = {digest[:ID_DIGITS]: original for digest, original in originals.items()}
    pieces = []
    cuts = []
    position = 0
    length = 0
    for cut, original in _cuts(text, by_id):
        kept = text[position : cut.stub[0]]
        removed = original[cut.removed[0] : cut.removed[1]]
        pieces += [kept, removed]
        length += len(kept) + len(removed)
        cuts.append(Cut(cut.stub, (length - len(removed), length)))
        position = cut.stub[1]
    pieces.append(text[position:])
    return Expansion("".join(pieces), tuple(cuts))
