"""Score providers on one session. Only counts leave this module."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from lcc._analysis.call_searches import search_for_calls
from lcc._analysis.cases import cases_of, is_conversation, make_case, text_of
from lcc._analysis.inputs import InputState
from lcc._core.errors import InputError
from lcc._core.proposals import Case
from lcc._core.reports.evaluation import CallSearches
from lcc._core.source import Session
from lcc._core.stubs import ID_DIGITS
from lcc._core.text import find_lines, find_values, split_lines
from lcc._core.tokens.estimate import estimate_tokens
from lcc._pass.apply import make_changes
from lcc._pass.changes import Changes
from lcc._pass.protect import Prepared
from lcc._pass.rank import Ranked, rank, rank_locally
from lcc._pass.select import select, take
from lcc._pass.sizes import estimate_size
from lcc._pass.successor import save_nothing
from lcc._pass.tally import Selection
from lcc._plugins.clients import open_session
from lcc._plugins.readers import UnknownFormatError, read
from lcc._stash.recall import as_text
from lcc._stash.search.entries import Entry, Text
from lcc._stash.search.find import search_indexes
from lcc._stash.search.hits import format_hits
from lcc._stash.search.index import Filters, Index
from lcc._stash.search.ranking import Query

if TYPE_CHECKING:
    from lcc._core.model import Block, Stretch
    from lcc._plugins.host import Host

CUTS = (0.5, 0.75)
"""The shares of a session at which it is cut in two."""

DROPPED = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6)
"""The shares of candidate tokens that are dropped for the points of a curve."""

MIN_NEEDED = 3
RECALL_MARGIN_LINES = 20
_SEARCHES_A_CASE = 10
_LONGEST_QUERY = 200


class Point(NamedTuple):
    """The share of tokens that a selection saves, and the shares of what was needed that it keeps.

    `values` and `lines` are `None` where too few were needed to tell.
    """

    saved: float
    values: float | None
    lines: float | None


class Lookup(NamedTuple):
    """Whether a search and a recall found something that left, and how many tokens they took."""

    found: bool
    tokens: int


class Score(NamedTuple):
    """How one provider did in one case."""

    at_target: Point
    curve: tuple[Point, ...]
    lookups: tuple[Lookup, ...]


class SummaryScore(NamedTuple):
    """How the client's own summary did, and how a pass would have done at the same point."""

    tokens_before: int
    summary_tokens: int
    summary_values: float
    pass_tokens: int
    pass_values: float


@dataclass
class SessionScores:
    state: InputState = InputState.DONE
    scores: dict[str, list[Score]] = field(default_factory=dict)
    """By provider, a score for each case."""
    summaries: list[SummaryScore] = field(default_factory=list)
    degraded: int = 0
    call_searches: CallSearches = field(default_factory=CallSearches)


class _Place(NamedTuple):
    block: int
    line: int
    is_input: bool


def _is_removed(place: _Place, selection: Selection) -> bool:
    if place.block in selection.folded and not place.is_input:
        return True
    removal = selection.removals.get(place.block) or selection.unquoted.get(place.block)
    if removal is None:
        return False
    runs = removal.all_runs if place.is_input else removal.runs
    return removal.whole or any(run.first <= place.line <= run.last for run in runs)


class _Needed:
    """The needed values or lines, and where each stands, so that scoring makes no edits."""

    def __init__(
        self, prepared: Prepared, items: frozenset[str], find: Callable[[str], set[str]]
    ) -> None:
        self._count = len(items)
        self._find = find
        candidates = dict(prepared.candidates)
        if prepared.layout:
            candidates |= prepared.layout.candidates
        protected = []
        for block in prepared.transcript.blocks:
            if block.id not in candidates:
                protected.append(block)
        self._at_risk = items - find(text_of(protected))
        self._places: dict[str, list[_Place]] = {item: [] for item in self._at_risk}
        if self._at_risk:
            for block in candidates.values():
                self._note_places(block)

    def _note_places(self, block: Block) -> None:
        in_block = self._at_risk & self._find(block.text)
        if not in_block:
            return
        for number, line in enumerate(split_lines(block.text), 1):
            # This test is much faster than `find`, and most lines fail it.
            if any(map(line.__contains__, in_block)):
                for item in self._at_risk & self._find(line):
                    self._places[item].append(_Place(block.id, number, block.kind == "input"))

    def lost(self, selection: Selection) -> list[str]:
        """Return the items that stand nowhere once the selection has left."""
        lost = []
        for item, places in self._places.items():
            if all(_is_removed(place, selection) for place in places):
                lost.append(item)
        return sorted(lost)

    def share_kept(self, selection: Selection) -> float | None:
        if self._count < MIN_NEEDED:
            return None
        return 1 - len(self.lost(selection)) / self._count


class _Scorer:
    """Scores selections and rankings in one case."""

    def __init__(self, prepared: Prepared, case: Case) -> None:
        self._prepared = prepared
        values, lines = case.needed()
        self._values = _Needed(prepared, values, find_values)
        self._lines = _Needed(prepared, lines, find_lines)

    def point(self, selection: Selection) -> Point:
        return Point(
            saved=selection.saving / sum(self._prepared.sizes),
            values=self._values.share_kept(selection),
            lines=self._lines.share_kept(selection),
        )

    def score(self, host: Host, ranked: Ranked) -> Score:
        selection = select(self._prepared, ranked, host.settings)
        return Score(self.point(selection), self._curve(ranked), self._lookups(selection))

    def _curve(self, ranked: Ranked) -> tuple[Point, ...]:
        prepared = self._prepared
        removable = sum(prepared.sizes[block_id] for block_id in prepared.candidates)
        points = []
        for share in DROPPED:
            selection = take(prepared, ranked.proposals, removable * share)
            points.append(self.point(selection))
        return tuple(points)

    def _lookups(self, selection: Selection) -> tuple[Lookup, ...]:
        """Look up an even sample of the needed items that left."""
        lost = self._values.lost(selection) + self._lines.lost(selection)
        if not lost:
            return ()
        stashed = _stashed_texts(make_changes(self._prepared, selection, save_nothing))
        index = Index()
        index.add(Entry("", [Text(*pair)]) for pair in reversed(stashed.items()))
        step = len(lost) // _SEARCHES_A_CASE + 1
        return tuple(_look_up(item, stashed, index) for item in lost[::step])


def _stashed_texts(changes: Changes) -> dict[str, str]:
    """Return the texts that a pass would stash, by id and newest first."""
    texts = {}
    for claim in reversed(changes.claims):
        text = as_text(changes.new_blobs.get(claim.digest, b""))
        if text and claim.kind != "fold":
            texts[claim.digest[:ID_DIGITS]] = text
    return texts


def _look_up(item: str, stashed: dict[str, str], index: Index) -> Lookup:
    """Search for an item as an agent would, and recall the lines around the best hit if needed.

    The agent does not know the exact item, so the query is its first half.
    """
    first_half = item[: (len(item) + 1) // 2]
    hits, _, _ = search_indexes(Query(first_half[:_LONGEST_QUERY], Filters()), [index])
    seen = format_hits(hits)
    if hits and item not in seen:
        best = hits[0]
        start = max(best.line - 1 - RECALL_MARGIN_LINES, 0)
        end = best.line + RECALL_MARGIN_LINES
        seen += "".join(split_lines(stashed[best.id])[start:end])
    return Lookup(found=item in seen, tokens=estimate_tokens(seen))


def _score_summary(host: Host, earlier: Stretch, later: Stretch) -> SummaryScore | None:
    """Score the summary between two stretches, unless there is none or too little was needed."""
    summary = later.transcript.blocks[: later.summarised]
    if not summary:
        return None
    after = later.transcript.blocks[later.summarised :]
    prepared, case = make_case(earlier.transcript, after, host.settings)
    values, _ = case.needed()
    if len(values) < MIN_NEEDED:
        return None

    summary_tokens = 0
    for block in filter(is_conversation, summary):
        summary_tokens += estimate_size(block)
    values_in_summary = values & find_values(text_of(summary))
    selection = select(prepared, rank_locally(host, prepared), host.settings)
    point = _Scorer(prepared, case).point(selection)
    tokens_before = sum(prepared.sizes)
    return SummaryScore(
        tokens_before=tokens_before,
        summary_tokens=summary_tokens,
        summary_values=len(values_in_summary) / len(values),
        pass_tokens=round(tokens_before * (1 - point.saved)),
        pass_values=point.values or 0.0,
    )


def score_session(providers: Sequence[str], host: Host, session: Session) -> SessionScores:
    """Score each of the named providers in every case of a session, and score its summaries."""
    try:
        reading = read(host, open_session(host, session), "tool-calls")
    except UnknownFormatError:
        return SessionScores(InputState.SKIPPED)
    except InputError:
        return SessionScores(InputState.BROKEN)

    result = SessionScores()
    previous: Stretch | None = None
    transcripts = []
    for stretch in reading.history():
        summary = _score_summary(host, previous, stretch) if previous else None
        if summary:
            result.summaries.append(summary)
        previous = stretch
        transcripts.append(stretch.transcript)
        for prepared, case in cases_of(stretch.transcript, CUTS, host.settings):
            scorer = _Scorer(prepared, case)
            for name in providers:
                ranked = rank(host.with_options({"provider": name}), prepared)
                if ranked.degraded:
                    result.degraded += 1
                result.scores.setdefault(name, []).append(scorer.score(host, ranked))
    if not result.scores and not result.summaries:
        result.state = InputState.SHORT
    result.call_searches = search_for_calls(transcripts)
    return result
