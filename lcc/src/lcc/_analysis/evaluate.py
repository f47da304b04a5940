"""Score a folder of sessions, and pool the scores."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise
from statistics import fmean, median
from typing import TYPE_CHECKING

from lcc._analysis.cases import MIN_PARTS, cases_of
from lcc._analysis.parallel import Tracker, map_files
from lcc._analysis.score import DROPPED, Duel, Score, SessionScores, score_session
from lcc._core.errors import InputError
from lcc._core.proposals import Case
from lcc._core.reports.evaluation import (
    SCHEMA,
    CurvePoint,
    Evaluation,
    Interval,
    ProviderScore,
    SummaryComparison,
)
from lcc._core.source import Session
from lcc._plugins.clients import open_session
from lcc._plugins.providers import check_consent, local_providers, provider_to_train
from lcc._plugins.readers import read

if TYPE_CHECKING:
    from lcc._plugins.host import Host

_RESAMPLES = 1000
_TRAINING_CUTS = (0.3, 0.4, 0.5, 0.6, 0.68, 0.76, 0.84, 0.92)

Figure = Callable[[Score], float | None]


def _by_session(sessions: Iterable[list[Score]], figure: Figure) -> list[float]:
    known = ([v for score in scores if (v := figure(score)) is not None] for scores in sessions)
    return [fmean(values) for values in known if values]


def _mean(sessions: Iterable[list[Score]], figure: Figure) -> float | None:
    return round(fmean(means), 4) if (means := _by_session(sessions, figure)) else None


def _interval(sessions: Iterable[list[Score]], figure: Figure) -> Interval | None:
    if not (means := _by_session(sessions, figure)):
        return None
    draw = random.Random(0)  # the same resamples for every provider
    samples = sorted(fmean(draw.choices(means, k=len(means))) for _ in range(_RESAMPLES))
    tail = _RESAMPLES // 40
    return Interval(*(round(v, 4) for v in (fmean(means), samples[tail], samples[-tail - 1])))


def _area(kept: Iterable[float | None]) -> float | None:
    heights = [height for height in kept if height is not None]
    return fmean((a + b) / 2 for a, b in pairwise(heights)) if heights else None


def _curve_point(sessions: list[list[Score]], step: int) -> CurvePoint:
    return CurvePoint(
        DROPPED[step],
        _mean(sessions, lambda score: score.curve[step].saved) or 0.0,
        _mean(sessions, lambda score: score.curve[step].values),
        _mean(sessions, lambda score: score.curve[step].lines),
    )


def _provider_score(name: str, sessions: list[list[Score]]) -> ProviderScore:
    lookups = [lookup for scores in sessions for score in scores for lookup in score.lookups]
    return ProviderScore(
        name,
        _mean(sessions, lambda score: score.at_target.saved) or 0.0,
        _interval(sessions, lambda score: score.at_target.values),
        _interval(sessions, lambda score: score.at_target.lines),
        _interval(sessions, lambda score: _area(point.values for point in score.curve)),
        _interval(sessions, lambda score: _area(point.lines for point in score.curve)),
        tuple(_curve_point(sessions, step) for step in range(len(DROPPED))),
        len(lookups),
        sum(lookup.found for lookup in lookups),
        round(median(lookup.tokens for lookup in lookups)) if lookups else 0,
    )


def _comparison(duels: list[Duel]) -> SummaryComparison | None:
    if not duels:
        return None
    return SummaryComparison(
        len(duels),
        round(fmean(duel.summary_tokens / duel.tokens_before for duel in duels), 4),
        round(fmean(duel.summary_values for duel in duels), 4),
        round(fmean(duel.pass_tokens / duel.tokens_before for duel in duels), 4),
        round(fmean(duel.pass_values for duel in duels), 4),
    )


def pool(results: Sequence[SessionScores]) -> Evaluation:
    states = Counter(result.state for result in results)
    scored = [result.scores for result in results if result.scores]
    if not scored:
        raise InputError(
            f"found no session of {MIN_PARTS} or more texts, calls and results to replay "
            f"({states['short']} too short, {states['broken']} broken, {states['skipped']} others)"
        )
    scores = [_provider_score(name, [each[name] for each in scored]) for name in scored[0]]
    return Evaluation(
        SCHEMA,
        len(scored),
        sum(len(each[scores[0].provider]) for each in scored),
        states["short"],
        states["skipped"],
        states["broken"],
        sum(result.degraded for result in results),
        tuple(
            sorted(scores, key=lambda score: -score.values_area.mean if score.values_area else 0)
        ),
        _comparison([duel for result in results for duel in result.duels]),
    )


def evaluate(
    host: Host, paths: Sequence[Session], names: Sequence[str], tracker: Tracker
) -> Evaluation:
    """Without `names`, every local provider."""
    if "auto" in names:
        raise InputError("auto may stand for a remote provider; name one")
    providers = [host.plugins.load("provider", name) for name in names] or local_providers(host)
    chosen = list(dict.fromkeys(p.name for p in providers if "transcript" in p.info.suits))
    if not chosen:
        raise InputError("there is no provider for transcripts to evaluate")
    return pool(list(map_files(host, partial(score_session, chosen), paths, tracker)))


def training_cases(host: Host, session: Session) -> Iterator[Case]:
    with suppress(InputError):  # other files, and broken ones
        for stretch in read(host, open_session(host, session), "tool-calls").history():
            made = cases_of(stretch.transcript, _TRAINING_CUTS, host.settings)
            yield from (case for _, case in made)


def train(host: Host, paths: Sequence[Session], tracker: Tracker) -> bytes:
    def cases(done: Callable[[], None]) -> Iterator[Case]:
        for path in paths:
            yield from training_cases(host, path)
            done()

    provider = provider_to_train(host)
    check_consent(host, provider)
    with tracker(len(paths)) as done:
        model: bytes | None = provider.call("lcc_train_model", cases=cases(done))
    if model is None:
        raise InputError(f"the provider '{provider.name}' has no model to train")
    return model
