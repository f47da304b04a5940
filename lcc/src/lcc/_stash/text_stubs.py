"""Write the stubs of a plain text, and expand them, also after it was edited, cut up or joined."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from lcc._core.spans import Span
from lcc._core.stubs import (
    ID_DIGITS,
    STUB_START,
    Stub,
    claims_less_than_a_stub,
    locate_stubs,
    stub_for_lines,
)
from lcc._core.text import count_lines
from lcc._core.text_map import TextMap

_LINE_END = re.compile(r"\r\n|\n|\r")
_BEFORE_A_LINE = "\r\n\ufeff"
_CHARACTERS_COMPARED = 12
_SURROUNDINGS = 80
"""So many characters on either side of a stub show to which text it belongs."""
_SHORTEST_TELLING_LINE = 20
"""Texts that have nothing to do with each other share shorter lines, such as a code fence."""


class Cut(NamedTuple):
    """Where a stub stands in a shortened text, and where that which left stood in the original."""

    stub: Span
    """With its line end, if that stands for the one of the removed lines."""
    removed: Span


class Expansion(NamedTuple):
    text: str
    cuts: tuple[Cut, ...]


class _Gap(NamedTuple):
    """A stub that says the truth about a text, with that text."""

    cut: Cut
    original: str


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


def standing_stubs(text: str, joined: Collection[str] = ()) -> Iterator[tuple[int, int, Stub]]:
    """The start and end of each stub that stands where a pass puts one, and not within prose.

    `joined` are the originals of the files that the text may be made of.
    """
    last_end = 0
    for start, end, stub in locate_stubs(text):
        opens_a_line = start == last_end or text[start - 1] in _BEFORE_A_LINE
        # `cat` joins a file that has no final line feed to the stub that opens the next one.
        opens_a_file = not stub.lines or stub.lines[0] == 1
        ends_a_line = text[end : end + 1] in ("", "\r", "\n")
        if stub.media_type or claims_less_than_a_stub(text[start:end]):
            continue
        stands = opens_a_line or (opens_a_file and (ends_a_line or stub.columns[1]))
        if not (stands or stub.lines):
            stands = _is_at_a_join(text, (start, end), joined)
        if stands or stub.columns[0]:
            last_end = end
            yield start, end, stub


def _is_at_a_join(text: str, stub: Span, originals: Collection[str]) -> bool:
    """Whether one of these texts ends right before a stub, or another file starts after it."""
    if originals and text.startswith(STUB_START, stub[1]):
        return True
    for original in originals:
        if text.endswith(original[-_CHARACTERS_COMPARED:], 0, stub[0]):
            return True
        if text.startswith(original[:_CHARACTERS_COMPARED], stub[1]):
            return True
    return False


def _gaps(text: str, originals: Mapping[str, TextMap]) -> Iterator[_Gap]:
    """Yield each stub that says the truth about one of these texts, which are by digest."""
    by_id = {digest[:ID_DIGITS]: original for digest, original in originals.items()}
    last_end = 0
    for start, end, stub in standing_stubs(text, [each.text for each in originals.values()]):
        before = text[max(start - _CHARACTERS_COMPARED, last_end) : start]
        last_end = end
        original = by_id.get(stub.id[:ID_DIGITS])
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
        stub_end = _past_line_end(text, end, _line_end_at(original.text, span))
        yield _Gap(Cut((start, stub_end), span), original.text)


def _past_line_end(text: str, offset: int, written: str) -> int:
    """The offset after the line end that was `written` there, which an editor may have changed."""
    if text.startswith(written, offset):
        return offset + len(written)
    changed = _LINE_END.match(text, offset)
    return changed.end() if changed else offset


def _continues_its_line(before: str, original: str, offset: int) -> bool:
    """Whether a stub for the rest of a line follows what it did, and so is not merely quoted."""
    return before.endswith(("\r", "\n")) or original.endswith(before[-offset:], 0, offset)


def _is_continued(after: str, original: str, span: Span) -> bool:
    """Whether a stub for the start of a line is followed by the rest, and so is not quoted."""
    rest = after.partition("[")[0][: len(original) - span[1]]
    return after[:1] in "\r\n" or original.startswith(rest, span[1])


def cuts_if_unchanged(text: str, digest: str, original: TextMap) -> tuple[Cut, ...]:
    """Return the cuts that make `text` of this original, or none if it differs in more."""
    cuts = []
    position = 0
    position_in_original = 0
    for cut, _ in _gaps(text, {digest: original}):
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


def is_part_of(text: str, digest: str, original: TextMap) -> bool:
    """Whether a text shows signs of being this one cut down, and not of merely quoting a stub."""
    gaps = list(_gaps(text, {digest: original}))
    expansion = _fill(text, gaps)
    for gap, filled in zip(gaps, expansion.cuts, strict=True):
        if _stands_as_in(expansion.text, filled.removed, original.text, gap.cut.removed):
            return True
    present = set()
    for line in map(str.strip, text.splitlines()):
        if len(line) >= _SHORTEST_TELLING_LINE:
            present.add(line)
    return not present.isdisjoint(map(str.strip, original.text.splitlines()))


def _stands_as_in(text: str, span: Span, model: str, span_in_model: Span) -> bool:
    """Whether what comes before or after a part of a text is as in the model, whitespace aside.

    It is also so if the model has nothing around that part.
    """
    before, after = _surroundings(text, span, 2 * _SURROUNDINGS)
    wanted_before, wanted_after = _surroundings(model, span_in_model, _SURROUNDINGS)
    if wanted_before and before.endswith(wanted_before):
        return True
    if wanted_after and after.startswith(wanted_after):
        return True
    return not (wanted_before or wanted_after)


def _surroundings(text: str, span: Span, length: int) -> tuple[str, str]:
    """So many characters before and after a part of a text, without their whitespace."""
    before = text[max(span[0] - length, 0) : span[0]]
    after = text[span[1] : span[1] + length]
    return "".join(before.lstrip("\ufeff").split()), "".join(after.split())


def expand(text: str, originals: Mapping[str, TextMap]) -> Expansion:
    """Put back each stub on its own. `originals` are by digest; other stubs stay as they are.

    So does a stub that one of the originals already quoted when it was compacted.
    """
    quotations: dict[str, list[tuple[str, Span]]] = {}
    for original in originals.values():
        for start, end, _ in locate_stubs(original.text):
            quoted = original.text[start:end]
            quotations.setdefault(quoted, []).append((original.text, (start, end)))
    gaps = list(_gaps(text, originals))
    stubs = [text[slice(*gap.cut.stub)].rstrip() for gap in gaps]
    certain = [gap for gap, stub in zip(gaps, stubs, strict=True) if stub not in quotations]
    expansion = _fill(text, certain)
    if len(certain) == len(gaps):
        return expansion
    # With the other gaps filled, a quotation is surrounded by what it was in its own text.
    real = []
    for gap, stub in zip(gaps, stubs, strict=True):
        start = offset_in_original(gap.cut.stub[0], expansion.cuts)
        span = (start, start + len(stub))
        copies = quotations.get(stub, [])
        if not any(_stands_as_in(expansion.text, span, *copy) for copy in copies):
            real.append(gap)
    return _fill(text, real)


def _fill(text: str, gaps: Iterable[_Gap]) -> Expansion:
    pieces = []
    cuts = []
    position = 0
    length = 0
    for cut, original in gaps:
        kept = text[position : cut.stub[0]]
        removed = original[cut.removed[0] : cut.removed[1]]
        pieces += [kept, removed]
        length += len(kept) + len(removed)
        cuts.append(Cut(cut.stub, (length - len(removed), length)))
        position = cut.stub[1]
    pieces.append(text[position:])
    return Expansion("".join(pieces), tuple(cuts))


def offset_in_original(offset: int, cuts: Sequence[Cut]) -> int:
    """An offset of a shortened text in its original. One within a stub is after what left."""
    cuts_before = bisect_left(cuts, offset, key=lambda cut: cut.stub[0])
    if not cuts_before:
        return offset
    cut = cuts[cuts_before - 1]
    return cut.removed[1] + max(offset - cut.stub[1], 0)
