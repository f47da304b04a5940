"""Measure one session or many: the verdict, and what every local provider would save."""

from __future__ import annotations

import math
import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from typing import TYPE_CHECKING, NamedTuple

from lcc._analysis.input_map import Tally, input_map, tally
from lcc._analysis.inputs import InputState, file_as_session, sessions_at
from lcc._analysis.parallel import Tracker, map_files, untracked
from lcc._analysis.verdict.compare import SessionComparison, compare_session, pool_comparisons
from lcc._analysis.verdict.recording import (
    RequestKey,
    billed_requests,
    record,
    without_pictures,
    without_requests,
)
from lcc._core.errors import InputError, LccError, PluginError
from lcc._core.files import files_under
from lcc._core.model import Copy
from lcc._core.reports.measurement import SCHEMA, Measurement, ModeResult
from lcc._core.source import Session, Source
from lcc._core.tokens.counter import TokenCounter
from lcc._pass.plan import Plan, make_plan
from lcc._pass.preview import preview
from lcc._pass.protect import prepare
from lcc._pass.rank import rank
from lcc._pass.select import take
from lcc._pass.sizes import countable
from lcc._plugins.clients import list_sessions, open_named, open_session
from lcc._plugins.providers import InputKind, choose_automatically, local_providers
from lcc._plugins.readers import Mode, Reading, UnknownFormatError, read

if TYPE_CHECKING:
    from lcc._core.reports.passes import PassReport
    from lcc._plugins.host import Host
    from lcc._plugins.loading import Plugin

_HISTOGRAM_BINS = 20
_LOG_SUFFIXES = (".jsonl", ".json")


class Wanted(NamedTuple):
    """What is asked of a measurement, beside the settings."""

    with_map: bool = False
    goal: str = ""
    window: int = 0
    """The size at which the client compacts, in place of what each log shows."""
    counted: frozenset[RequestKey] = frozenset()
    """The requests that the verdict has from another log already."""


class _TimedPass(NamedTuple):
    report: PassReport
    seconds: float
    most: float
    is_default: bool


@dataclass
class _Measured:
    """What was found for one input."""

    state: InputState = InputState.DONE
    passes: dict[str, _TimedPass | None] = field(default_factory=dict)
    """By the name of a provider and its mode. It is `None` where the provider failed."""
    billed: Tally = field(default_factory=Tally)
    requests: frozenset[RequestKey] = frozenset()
    """Those that its log has usage for."""
    lacks_usage: bool = False
    comparison: SessionComparison | None = None
    replay_failed: bool = False
    is_compacted_by_hand: bool = False

    def any_report(self) -> PassReport | None:
        """Return the first report. All of them say the same about the input."""
        for timed in self.passes.values():
            if timed:
                return timed.report
        return None


def _default_provider(host: Host, providers: list[Plugin], kind: InputKind) -> Plugin | None:
    """Return the local provider that a pass would use, or that would stand in for a remote one."""
    by_name = {provider.name: provider for provider in providers}
    if host.settings.provider != "auto":
        with suppress(LccError):
            chosen = host.plugins.load("provider", host.settings.provider)
            if chosen.name in by_name:
                return chosen
    for provider in choose_automatically(host, kind).providers:
        if provider.name in by_name:
            return provider
    return None


def _most_saved(plan: Plan, report: PassReport) -> float:
    """Return about the share that a pass would save if it took every proposal."""
    prepared = plan.prepared
    more = take(prepared, plan.ranked.proposals, math.inf).saving - plan.selection.saving
    return min(report.reduction + max(more, 0) / max(sum(prepared.sizes), 1), 1)


def _measure_history(
    host: Host, reading: Reading, default: Plugin | None, wanted: Wanted, *, sealed: bool
) -> _Measured:
    """Return the replay of a whole session with the default provider, and its billed input."""
    result = _Measured()
    try:
        stretches = [without_pictures(stretch) for stretch in reading.history()]
        if wanted.with_map:
            result.billed = tally(stretches, host.settings)
        result.requests = billed_requests(stretches)
        stretches = [without_requests(stretch, wanted.counted) for stretch in stretches]
        recording = record(stretches, host.settings)
        if not recording.steps:
            result.lacks_usage = not (reading.transcript.is_plain_text or wanted.counted)
        elif default:
            ranker = partial(rank, host.with_options({"provider": default.name}))
            result.comparison = compare_session(
                host, recording, ranker, wanted.window, sealed=sealed
            )
            has_pass = result.comparison.own.passes > 0
            result.is_compacted_by_hand = has_pass and reading.reader.info.between_runs
        else:
            result.replay_failed = True
    except LccError:
        result.replay_failed = True  # its message may quote the session
    return result


def _measure(
    host: Host,
    source: Source,
    wanted: Wanted,
    counter: TokenCounter | None = None,
    mode: Mode | None = None,
    *,
    sealed: bool = False,
) -> _Measured:
    """Replay a session, and make a pass with each local provider in each mode. Commit nothing."""
    counter = counter or TokenCounter(required=host.settings.require_exact_tokens)
    reading = read(host, source, mode)
    counter.count_ahead([countable(block) for block in reading.transcript.blocks])
    # Earlier stubs stay unresolved: the stash may be remote, and a measurement sends nothing.
    prepared = prepare(reading.transcript, host.settings, goal=wanted.goal, sealed=sealed)
    providers = [each for each in local_providers(host) if prepared.kind in each.info.suits]
    default = _default_provider(host, providers, prepared.kind)
    result = _measure_history(host, reading, default, wanted, sealed=sealed)
    for provider in providers:
        with_provider = host.with_options({"provider": provider.name})
        for provider_mode in provider.info.modes or ("",):
            name = f"{provider.name}:{provider_mode}" if provider_mode else provider.name
            started = time.perf_counter()
            try:
                plan = make_plan(with_provider, reading, prepared, provider_mode)
                report = preview(plan, Copy(), counter).report
            except LccError:
                result.passes[name] = None  # its message may quote the session
                continue
            seconds = time.perf_counter() - started
            is_usual_mode = provider_mode in ("", host.settings_of(provider).get("mode"))
            result.passes[name] = _TimedPass(
                replace(report, decisions=()),
                seconds,
                _most_saved(plan, report),
                is_default=provider is default and is_usual_mode,
            )
    return result


def _measure_in_folder(wanted: Wanted, host: Host, session: Session) -> _Measured:
    """Measure one of many files, where a bad one is counted and is no error."""
    try:
        return _measure(host, open_session(host, session), wanted, mode="tool-calls")
    except UnknownFormatError:
        return _Measured(InputState.SKIPPED)
    except LccError:
        return _Measured(InputState.BROKEN)


def _measure_each(
    host: Host,
    work: Callable[[Wanted, Host, Session], _Measured],
    wanted: Wanted,
    sessions: Sequence[Session],
    tracker: Tracker,
) -> list[_Measured]:
    """Measure many sessions, so that the verdict counts each request once.

    A fork or a copy repeats another log's usage, which shows only once both have been read. The
    shorter one is then measured again, without those requests.
    """
    results = list(map_files(host, partial(work, wanted), sessions, tracker))
    counted: set[RequestKey] = set()
    for place in sorted(range(len(results)), key=lambda place: -len(results[place].requests)):
        result = results[place]
        shared = result.requests & counted
        counted |= result.requests
        if shared:
            results[place] = work(wanted._replace(counted=shared), host, sessions[place])
    return results


def _percentiles(reductions: list[float]) -> dict[int, float]:
    """Return every fifth percentile, from the 5th to the 95th."""
    if len(reductions) < 2:  # `quantiles` needs two
        reductions = (reductions or [0.0]) * 2
    twentieths = quantiles(reductions, n=20, method="inclusive")
    return {5 * number: round(value, 4) for number, value in enumerate(twentieths, 1)}


def _histogram(reductions: list[float]) -> tuple[int, ...]:
    counts = [0] * _HISTOGRAM_BINS
    for reduction in reductions:
        index = int(max(reduction, 0) * _HISTOGRAM_BINS)
        counts[min(index, _HISTOGRAM_BINS - 1)] += 1
    return tuple(counts)


def _mode_result(name: str, passes: list[_TimedPass | None]) -> ModeResult:
    """Pool the passes that one provider made in one mode."""
    reports = []
    reductions = []
    paybacks = []
    most = []
    seconds = 0.0
    is_default = False
    for timed in filter(None, passes):
        most.append(timed.most)
        is_default = is_default or timed.is_default
        reports.append(timed.report)
        reductions.append(timed.report.reduction)
        if timed.report.payback_requests is not None:
            paybacks.append(timed.report.payback_requests)
        seconds += timed.seconds
    percentiles = _percentiles(reductions)
    worth_it = sum(report.worth_it for report in reports)
    return ModeResult(
        mode=name,
        sessions=len(reports),
        failures=len(passes) - len(reports),
        tokens_before=sum(report.tokens_before for report in reports),
        tokens_after=sum(report.tokens_after for report in reports),
        reduction_q1=percentiles[25],
        reduction_median=percentiles[50],
        reduction_q3=percentiles[75],
        reduction_p90=percentiles[90],
        share_worth_it=round(worth_it / len(reports), 4) if reports else 0.0,
        messages_kept=sum(report.messages_kept for report in reports),
        messages_lost=sum(report.messages - report.messages_kept for report in reports),
        payback_requests_median=round(median(paybacks)) if paybacks else None,
        milliseconds=round(1000 * seconds),
        histogram=_histogram(reductions),
        is_default=is_default,
        most_median=round(median(most), 4) if most else None,
    )


def _pool(host: Host, results: list[_Measured], with_map: bool) -> Measurement:
    """Pool the inputs on which at least one provider worked."""
    states = Counter(result.state for result in results)
    reports = []
    passes_by_mode: dict[str, list[_TimedPass | None]] = {}
    billed = Tally()
    comparisons = []
    for result in results:
        report = result.any_report()
        if report is None:
            continue
        reports.append(report)
        billed.add(result.billed)
        if result.comparison:
            comparisons.append(result.comparison)
        for name, timed in result.passes.items():
            passes_by_mode.setdefault(name, []).append(timed)
    if not reports:
        raise InputError(
            f"measured nothing: {states[InputState.SKIPPED]} files are not sessions, "
            f"{states[InputState.BROKEN]} are broken, and for {states[InputState.DONE]} "
            "no local provider worked (see `lcc plugins`)"
        )

    modes = [_mode_result(name, passes) for name, passes in passes_by_mode.items()]
    records_left_out = [report.records_left_out for report in reports if report.records_left_out]
    return Measurement(
        schema=SCHEMA,
        sessions=len(reports),
        formats=dict(Counter(report.format for report in reports)),
        files_skipped=states[InputState.SKIPPED],
        files_broken=len(results) - len(reports) - states[InputState.SKIPPED],
        messages=sum(report.messages for report in reports),
        tool_calls=sum(report.tool_calls for report in reports),
        tokens_before=sum(report.tokens_before for report in reports),
        token_count_method=reports[0].token_count_method,
        sessions_with_history_left_out=len(records_left_out),
        records_left_out=sum(records_left_out),
        target=reports[0].target,
        min_reduction=host.settings.min_reduction,
        modes=tuple(modes),
        input_map=input_map(billed) if with_map else None,
        verdict=pool_comparisons(comparisons) if comparisons else None,
        sessions_without_usage=sum(result.lacks_usage for result in results),
        sessions_compacted_by_hand=sum(result.is_compacted_by_hand for result in results),
        replays_failed=sum(result.replay_failed for result in results),
    )


def _without_names(error: LccError, path: Path | None) -> str:
    """Return an error's message without paths and ids, since it may be pasted in public."""
    message = error.without_names or str(error)
    if path and path.name:
        message = re.sub(rf"(?<!\S){re.escape(str(path))}(?![^\s:])", "the input", message)
    if ".jsonl" in message:
        return "a file that the input depends on is broken"
    return message


def measure_path(
    host: Host, given: Path | Source | None, wanted: Wanted, tracker: Tracker = untracked
) -> Measurement:
    """Measure one input, a folder, or with neither, all of the user's sessions."""
    path = given if isinstance(given, Path) else None
    try:
        if given and not (path and path.is_dir()):
            source = given if isinstance(given, Source) else open_named(host, given)
            with TokenCounter(required=host.settings.require_exact_tokens, beside=True) as counter:
                return _pool(host, [_measure(host, source, wanted, counter)], wanted.with_map)
        if host.settings.require_exact_tokens:
            TokenCounter(required=True)  # fail here, or every file would count as broken
        wanted = wanted._replace(goal="")
        results = _measure_each(host, _measure_in_folder, wanted, sessions_at(host, path), tracker)
        return _pool(host, results, wanted.with_map)
    except (InputError, PluginError) as error:
        raise type(error)(_without_names(error, path)) from None


def _measure_sealed(wanted: Wanted, host: Host, session: Session) -> _Measured:
    """Measure a file that a model named, and count any failure as a skipped file.

    Only the user's own sessions may name other files, as a fork names its parent.
    """
    try:
        source = replace(open_session(host, session), sealed=not session.client)
        return _measure(host, source, wanted, mode="tool-calls", sealed=True)
    except LccError:
        return _Measured(InputState.SKIPPED)


def _sessions_for_a_model(host: Host, path: Path | None) -> list[Session]:
    """Return the user's own sessions, or the files under `path` that may be sessions."""
    own = {}
    for session in list_sessions(host):
        key = str(session.path.resolve()) if session.path else session.reference
        own[key] = session
    if path is None:
        return [own[key] for key in sorted(own)]
    if not (path.is_dir() or path.is_file()):
        return []
    sessions = []
    for file in files_under(path):
        key = str(file.resolve())
        if key in own:
            sessions.append(own[key])
        elif file.suffix in _LOG_SUFFIXES:
            sessions.append(file_as_session(file))
    return sessions


def measure_for_a_model(host: Host, path: Path | None, *, with_map: bool) -> Measurement:
    """Measure sessions for a model, which learns nothing about any other file."""
    sessions = _sessions_for_a_model(host, path)
    results = _measure_each(host, _measure_sealed, Wanted(with_map), sessions, untracked)
    measured = [result for result in results if result.state is InputState.DONE]
    if not measured:
        raise InputError("found no session that lcc can read there")
    return _pool(host, measured, with_map)
