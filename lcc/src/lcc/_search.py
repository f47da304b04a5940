"""Find lines in what left a session: exact strings first, then by their words."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from heapq import nsmallest
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lcc._errors import InputError
from lcc._recall import as_text
from lcc._storage.backend import batches
from lcc._stubs import ID_DIGITS, find_stubs
from lcc._text import find_words, fold

if TYPE_CHECKING:
    from lcc._host import Host
    from lcc._source import Source
    from lcc._storage.store import Store

MAX_QUERY_CHARACTERS = 2000
_EXCERPT_CHARACTERS = 240
_SESSION_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID")


@dataclass(frozen=True, slots=True)
class Hit:
    id: str
    line: int
    text: str
    """The line, or the part of a long one around the match."""
    exact: bool
    """Whether the line holds the query as it was typed, letter case aside."""


class _Match(NamedTuple):
    id: str
    line: int
    exact: bool
    words: list[str]


def scope_of_session(host: Host, session: str) -> list[str]:
    """The ids that left a session, newest first."""
    if rows := host.store.ledger.of_session(session):
        return list(dict.fromkeys(row.digest for row, _ in rows))
    from lcc._reading import find_sessions, source_at

    # A client's own fork of a compacted session has stubs, and no pass of its own.
    path = next(find_sessions(host, session=session), None) if session else None
    return scope_of_source(host, source_at(path)) if path else []


def scope_of_source(host: Host, source: Source) -> list[str]:
    from lcc._reading import read

    transcript = read(host, source).transcript
    digests = {row.digest: None for row, _ in host.store.ledger.of_session(transcript.session)}
    recorded = {digest[:ID_DIGITS] for digest in digests}
    blocks = (block for block in reversed(transcript.blocks) if block.kind != "message")
    named = (stub.id for block in blocks for stub in find_stubs(block.text))
    return list(digests | dict.fromkeys(i for i in named if i[:ID_DIGITS] not in recorded))


def scope_of_everything(host: Host) -> list[str]:
    recorded = (row.digest for row, _ in host.store.ledger.lookup([""]))
    return list(dict.fromkeys([*recorded, *(e.digest for e in host.store.stash.entries())]))


def calling_session() -> str:
    """The session in whose shell, or as whose server, this runs."""
    return next(filter(None, map(os.environ.get, _SESSION_VARIABLES)), "")


def scope_by_default(host: Host) -> list[str]:
    """That of the calling session, or else of the last one compacted in this folder."""
    if scope := scope_of_session(host, calling_session()):
        return scope
    for entry in host.store.ledger.passes(folder=str(Path.cwd()), limit=100):
        if entry.stash:
            return scope_of_session(host, entry.output_session or entry.session)
    raise InputError("nothing has been compacted in this folder; pass --session FILE or --all")


def _excerpt(line: str, needles: Sequence[str]) -> str:
    line = line.strip()
    if len(line) <= _EXCERPT_CHARACTERS:
        return line
    places = (line.lower().find(needle) for needle in needles)
    start = max(next((at for at in places if at >= 0), 0) - _EXCERPT_CHARACTERS // 3, 0)
    end = start + _EXCERPT_CHARACTERS
    return "…" * bool(start) + line[start:end] + "…" * (end < len(line))


def search_texts(query: str, texts: Iterator[tuple[str, str]], limit: int) -> list[Hit]:
    """`texts` are (id, text), the newest first."""
    phrase = fold(query.strip())
    if not 0 < len(phrase) <= MAX_QUERY_CHARACTERS:
        raise InputError(f"give a query of 1 to {MAX_QUERY_CHARACTERS:,} characters")
    words = list(dict.fromkeys(find_words(query)))
    found: dict[str, _Match] = {}
    searched = 1
    for blob_id, text in texts:
        folded = fold(text)
        searched += text.count("\n") + 1
        present = [word for word in words if word in folded]
        if not present and phrase not in folded:
            continue
        start = folded.find(phrase) if "\n" in phrase else -1
        spanning = folded.count("\n", 0, start) + 1 if start >= 0 else 0
        pairs = zip(text.split("\n"), folded.split("\n"), strict=True)
        for number, (line, folded_line) in enumerate(pairs, 1):
            exact = phrase in folded_line or number == spanning
            if line in found or not (exact or any(map(folded_line.__contains__, present))):
                continue
            terms = set(find_words(line))
            if (matched := [word for word in present if word in terms]) or exact:
                found[line] = _Match(blob_id, number, exact, matched)
    holders = Counter(word for match in found.values() for word in match.words)
    rarity = {word: math.log(1 + searched / count) for word, count in holders.items()}

    def badness(line: str) -> tuple[bool, bool, float]:
        weight = sum(rarity[word] for word in found[line].words)
        return query.strip() not in line, not found[line].exact, -round(weight, 6)

    best = [(line, found[line]) for line in nsmallest(limit, found, key=badness)]
    if best and best[0][1].exact:  # beside an exact match, a line with some words is noise
        best = [(line, m) for line, m in best if m.exact or len(m.words) == len(words)]
    needles = [phrase, *sorted(rarity, key=rarity.__getitem__, reverse=True)]
    return [Hit(m.id, m.line, _excerpt(line, needles), m.exact) for line, m in best]


def search(store: Store, query: str, scope: Collection[str], limit: int) -> list[Hit]:
    def texts() -> Iterator[tuple[str, str]]:
        for batch in batches(scope):
            blobs = {digest[:ID_DIGITS]: data for digest, data in store.fetch(batch).items()}
            for blob_id in (prefix[:ID_DIGITS] for prefix in batch):
                if text := as_text(blobs.get(blob_id, b"")):
                    yield blob_id, text

    return search_texts(query, texts(), limit)


def caveat(hits: Sequence[Hit]) -> str:
    inexact = hits and not hits[0].exact
    return "No exact match. These lines only share words with the query.\n" if inexact else ""


def format_hits(hits: Sequence[Hit]) -> str:
    return "".join(f"{hit.id}:{hit.line}: {hit.text}\n" for hit in hits)
