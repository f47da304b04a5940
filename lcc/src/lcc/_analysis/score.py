"""Score providers on one session. Only counts leave this module."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from lcc._analysis.cases import cases_of, is_conversation, make_case, text_of
from lcc._core.errors import InputError
from lcc._core.proposals import Case
from lcc._core.source import Session
from lcc._core.stubs import ID_DIGITS
from lcc._core.text import find_lines, find_values, split_lines
from lcc._core.tokens.estimate import estimate_tokens
from lcc._pass.changes import Changes, make_changes
from lcc._pass.protect import Prepared
from lcc._pass.rank import Ranked, rank, rank_locally
from lcc._pass.select import Selection, select, take
from lcc._pass.sizes import estimate_size
from lcc._plugins.clients import open_session
from lcc._plugins.readers import UnknownFormatError, read
from lcc._stash.search import format_hits, search_texts

if TYPE_CHECKING:
    from lcc._core.model import Stretch
    from lcc._plugins.host import Host

CUTS = (0.5, 0.75)
DROPPED = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6)
MIN_NEEDED = 3
SEARCH_HITS, RECALL_MARGIN_LINES = 10, 20
_SEARCHES_A_CASE = 10


class Point(NamedTuple):
    """Shares. Kept is `None` where too little was needed to tell."""

    saved: float
    values: float | None
    lines: float | None


class Lookup(NamedTuple):
    found: bool
    tokens: int


class Score(NamedTuple):
    at_target: Point
    curve: tuple[Point, ...]
    lookups: tuple[Lookup, ...]


class Duel(NamedTuple):
    """The client's own summary, and a pass at the same point."""

    tokens_before: int
    summary_tokens: int
    summary_values: float
    pass_tokens: int
    pass_values: float


@dataclass
class SessionScores:
    state: str = "scored"
    scores: dict[str, list[Score]] = field(default_factory=dict)
    duels: list[Duel] = field(default_factory=list)
    degraded: int = 0


class _Whereabouts:
    """Where in a context each needed thing stands, so that a selection is scored without edits."""

    def __init__(self, context: Prepared, case: Case) -> None:
        self._context, self._needed = context, case.needed()
        safe = text_of(b for b in context.transcript.blocks if b.id not in context.candidates)
        self._places: list[dict[str, list[tuple[int, int]]]] = []
        for wanted, find in zip(self._needed, (find_values, find_lines), strict=True):
            at_risk = wanted - find(safe)
            places: dict[str, list[tuple[int, int]]] = {item: [] for item in at_risk}
            for block in context.candidates.values():
                here = at_risk & find(block.text) if at_risk else ()
                for number, line in enumerate(split_lines(block.text) if here else (), 1):
                    if any(map(line.__contains__, here)):
                        for item in at_risk & find(line):
                            places[item].append((block.id, number))
            self._places.append(places)

    def lost(self, selection: Selection) -> list[list[str]]:
        """The needed values, and the needed lines, that no longer stand anywhere."""

        def gone(block: int, line: int) -> bool:
            cut = selection.removals.get(block)
            return bool(cut and (cut.whole or any(g.first <= line <= g.last for g in cut.runs)))

        return [
            sorted(item for item, places in each.items() if all(gone(*at) for at in places))
            for each in self._places
        ]

    def point(self, selection: Selection) -> Point:
        saved = selection.saving / sum(self._context.sizes)
        values, lines = (
            1 - len(lost) / len(items) if len(items) >= MIN_NEEDED else None
            for lost, items in zip(self.lost(selection), self._needed, strict=True)
        )
        return Point(saved, values, lines)


def _look_up(item: str, changes: Changes) -> Lookup:
    """The agent does not know the exact thing, so it searches for the first half of it."""
    texts = {
        stubbed.digest[:ID_DIGITS]: stubbed.original
        for _, stubbed in sorted(changes.stubbed.items(), reverse=True)
        if isinstance(stubbed.original, str)
    }
    hits = search_texts(item[: (len(item) + 1) // 2][:200], iter(texts.items()), SEARCH_HITS)
    seen = format_hits(hits)
    if hits and item not in seen:
        start = max(hits[0].line - 1 - RECALL_MARGIN_LINES, 0)
        seen += "".join(split_lines(texts[hits[0].id])[start : hits[0].line + RECALL_MARGIN_LINES])
    return Lookup(item in seen, estimate_tokens(seen))


def _score(host: Host, context: Prepared, where: _Whereabouts, ranked: Ranked) -> Score:
    selection = select(context, ranked, host.settings)
    lost = [item for items in where.lost(selection) for item in items]
    sample = lost[:: len(lost) // _SEARCHES_A_CASE + 1]
    changes = make_changes(context, selection) if sample else Changes()
    removable = sum(context.sizes[number] for number in context.candidates)
    return Score(
        where.point(selection),
        tuple(where.point(take(context, ranked.proposals, removable * share)) for share in DROPPED),
        tuple(_look_up(item, changes) for item in sample),
    )


def _duels(host: Host, stretches: Sequence[Stretch]) -> Iterator[Duel]:
    for earlier, later in pairwise(stretches):
        if not (carried := later.transcript.blocks[: later.summarised]):
            continue
        after = later.transcript.blocks[later.summarised :]
        context, case = make_case(earlier.transcript, after, host.settings)
        if len(values := case.needed()[0]) < MIN_NEEDED:
            continue
        selection = select(context, rank_locally(host, context), host.settings)
        point = _Whereabouts(context, case).point(selection)
        total = sum(context.sizes)
        yield Duel(
            total,
            sum(estimate_size(block) for block in carried if is_conversation(block)),
            len(values & find_values(text_of(carried))) / len(values),
            round(total * (1 - point.saved)),
            point.values or 0.0,
        )


def score_session(providers: Sequence[str], host: Host, session: Session) -> SessionScores:
    try:
        reading = read(host, open_session(host, session), "tool-calls")
    except InputError as error:
        return SessionScores("skipped" if isinstance(error, UnknownFormatError) else "broken")
    result = SessionScores()
    recent: list[Stretch] = []
    for stretch in reading.history():
        recent = [*recent[-1:], stretch]
        result.duels += _duels(host, recent)
        for context, case in cases_of(stretch.transcript, CUTS, host.settings):
            where = _Whereabouts(context, case)
            for name in providers:
                ranked = rank(host.with_options({"provider": name}), context)
                result.degraded += bool(ranked.degraded)
                score = _score(host, context, where, ranked)
                result.scores.setdefault(name, []).append(score)
    return result if result.scores or result.duels else SessionScores("short")
