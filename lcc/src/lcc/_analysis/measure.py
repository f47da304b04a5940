"""Rehearse a pass with every local provider, on one session or many."""

from __future__ import annotations

import re
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from typing import TYPE_CHECKING

from lcc._analysis.input_map import input_map, tally
from lcc._analysis.inputs import file_as_session, sessions_at
from lcc._analysis.parallel import Tracker, map_files, untracked
from lcc._core.errors import InputError, LccError, PluginError
from lcc._core.files import files_under
from lcc._core.model import Copy
from lcc._core.reports.measurement import SCHEMA, Measurement, ModeResult
from lcc._core.source import Session, Source
from lcc._core.tokens.counter import TokenCounter
from lcc._pass.plan import make_plan
from lcc._pass.preview import preview
from lcc._pass.protect import prepare
from lcc._plugins.clients import list_sessions, open_named, open_session
from lcc._plugins.providers import local_providers
from lcc._plugins.readers import Mode, UnknownFormatError, read

if TYPE_CHECKING:
    from lcc._core.reports.passes import PassReport
    from lcc._plugins.host import Host

_HISTOGRAM_BINS = 20
_LOG_SUFFIXES = (".jsonl", ".json")


@dataclass
class _Measured:
    state: str = "measured"
    passes: dict[str, tuple[PassReport, float] | None] = field(default_factory=dict)
    """By mode, the report and the seconds; `None` where the provider failed."""
    usage: Counter[str] = field(default_factory=Counter)


def _measure(
    host: Host,
    source: Source,
    with_map: bool,
    goal: str,
    mode: Mode | None = None,
    *,
    sealed: bool = False,
) -> _Measured:
    counter = TokenCounter(required=host.settings.require_exact_tokens)
    reading = read(host, source, mode)
    # Earlier stubs stay unresolved: the stash may be remote, and a measurement sends nothing.
    context = prepare(reading.transcript, host.settings, goal=goal, sealed=sealed)
    result = _Measured(usage=tally(reading.history(), host.settings) if with_map else Counter())
    for provider in local_providers(host):
        if context.kind not in provider.info.suits:
            continue
        for variant in provider.info.modes or ("",):
            name, started = f"{provider.name}:{variant}".rstrip(":"), time.perf_counter()
            chosen = host.with_options({"provider": provider.name})
            try:
                plan = make_plan(chosen, reading, context, variant)
                report = replace(preview(plan, Copy(), counter).report, decisions=())
            except LccError:
                result.passes[name] = None  # its message may quote the session
            else:
                result.passes[name] = (report, time.perf_counter() - started)
    return result


def _measure_in_folder(with_map: bool, host: Host, session: Session) -> _Measured:
    try:
        return _measure(host, open_session(host, session), with_map, "", "tool-calls")
    except UnknownFormatError:
        return _Measured("skipped")
    except LccError:
        return _Measured("broken")


def _mode_result(name: str, measured: list[_Measured]) -> ModeResult:
    tried = [each.passes[name] for each in measured if name in each.passes]
    reports = [done[0] for done in tried if done]
    reductions = [report.reduction for report in reports] or [0.0]
    twentieths = quantiles(reductions * (1 + (len(reductions) == 1)), n=20, method="inclusive")
    paybacks = [r.payback_requests for r in reports if r.payback_requests is not None]
    bins = Counter(min(max(int(r.reduction * _HISTOGRAM_BINS), 0), 19) for r in reports)
    return ModeResult(
        mode=name,
        sessions=len(reports),
        failures=len(tried) - len(reports),
        tokens_before=sum(report.tokens_before for report in reports),
        tokens_after=sum(report.tokens_after for report in reports),
        reduction_q1=round(twentieths[4], 4),
        reduction_median=round(twentieths[9], 4),
        reduction_q3=round(twentieths[14], 4),
        reduction_p90=round(twentieths[17], 4),
        share_worth_it=round(sum(report.worth_it for report in reports) / (len(reports) or 1), 4),
        messages_kept=sum(report.messages_kept for report in reports),
        messages_lost=sum(report.messages - report.messages_kept for report in reports),
        payback_requests_median=round(median(paybacks)) if paybacks else None,
        milliseconds=round(1000 * sum(done[1] for done in tried if done)),
        histogram=tuple(bins[n] for n in range(_HISTOGRAM_BINS)),
    )


def _pool(host: Host, results: list[_Measured], with_map: bool) -> Measurement:
    states = Counter(result.state for result in results)
    measured = [result for result in results if any(result.passes.values())]
    firsts = [next(done[0] for done in each.passes.values() if done) for each in measured]
    if not firsts:
        raise InputError(
            f"measured nothing: {states['skipped']} files are not sessions, {states['broken']} are "
            f"broken, and for {states['measured']} no local provider worked (see `lcc plugins`)"
        )
    names = dict.fromkeys(name for each in measured for name in each.passes)
    usage = sum((each.usage for each in measured), Counter[str]())
    return Measurement(
        schema=SCHEMA,
        sessions=len(firsts),
        formats=dict(Counter(report.format for report in firsts)),
        files_skipped=states["skipped"],
        files_broken=len(results) - len(firsts) - states["skipped"],
        messages=sum(report.messages for report in firsts),
        tool_calls=sum(report.tool_calls for report in firsts),
        tokens_before=sum(report.tokens_before for report in firsts),
        token_count_method=firsts[0].token_count_method,
        sessions_with_history_left_out=sum(bool(report.records_left_out) for report in firsts),
        records_left_out=sum(report.records_left_out for report in firsts),
        target=firsts[0].target,
        min_reduction=host.settings.min_reduction,
        modes=tuple(_mode_result(name, measured) for name in names),
        input_map=input_map(usage) if with_map else None,
    )


def _without_names(message: str, path: Path | None) -> str:
    """Even a failed measurement may be pasted in public."""
    if " is a fork " in message or "its fork" in message:
        return "the input is a fork, and the rollout of its parent is missing or unusable"
    if path and path.name:
        message = re.sub(rf"(?<!\S){re.escape(str(path))}(?![^\s:])", "the input", message)
    return "a file that the input depends on is broken" if ".jsonl" in message else message


def measure_path(
    host: Host,
    given: Path | Source | None,
    *,
    with_map: bool = False,
    goal: str = "",
    tracker: Tracker = untracked,
) -> Measurement:
    """One input, a folder, or with neither, all of the user's sessions."""
    path = given if isinstance(given, Path) else None
    try:
        if given and not (path and path.is_dir()):
            source = given if isinstance(given, Source) else open_named(host, given)
            return _pool(host, [_measure(host, source, with_map, goal)], with_map)
        if host.settings.require_exact_tokens:
            TokenCounter(required=True)
        work = partial(_measure_in_folder, with_map)
        return _pool(host, list(map_files(host, work, sessions_at(host, path), tracker)), with_map)
    except (InputError, PluginError) as error:
        raise type(error)(_without_names(str(error), path)) from None


def _measure_sealed(with_map: bool, host: Host, session: Session) -> _Measured:
    """Only the user's own sessions may name other files, as a fork names its parent."""
    try:
        source = replace(open_session(host, session), sealed=not session.client)
        return _measure(host, source, with_map, "", "tool-calls", sealed=True)
    except LccError:
        return _Measured("skipped")


def measure_for_a_model(host: Host, path: Path | None, *, with_map: bool) -> Measurement:
    """Measure sessions for a model, which learns nothing about any other file."""
    own = {}
    for session in list_sessions(host):
        own[str(session.path.resolve()) if session.path else session.reference] = session
    sessions = [own[reference] for reference in sorted(own)]
    if path:
        sessions = []
        for file in files_under(path) if path.is_dir() or path.is_file() else []:
            if str(file.resolve()) in own:
                sessions.append(own[str(file.resolve())])
            elif file.suffix in _LOG_SUFFIXES:
                sessions.append(file_as_session(file))
    results = map_files(host, partial(_measure_sealed, with_map), sessions, untracked)
    measured = [result for result in results if result.state == "measured"]
    if not measured:
        raise InputError("found no session that lcc can read there")
    return _pool(host, measured, with_map)
