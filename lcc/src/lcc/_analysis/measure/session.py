"""Measure one session: its replay, and a pass in each mode."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from lcc._analysis.input_map import Tally, tally
from lcc._analysis.inputs import InputState
from lcc._analysis.measure.modes import TimedPass, default_provider, measure_modes
from lcc._analysis.verdict.compare import SessionComparison, compare_session
from lcc._analysis.verdict.recording import (
    RequestKey,
    billed_requests,
    record,
    without_pictures,
    without_requests,
)
from lcc._core.errors import LccError
from lcc._core.source import Source
from lcc._core.tokens.counter import TokenCounter
from lcc._pass.figures import count_calls
from lcc._pass.protect import prepare
from lcc._pass.sizes import countable
from lcc._plugins.providers import local_providers
from lcc._plugins.readers import Mode, Reading, read

if TYPE_CHECKING:
    from lcc._plugins.host import Host
    from lcc._plugins.loading import Plugin


class Wanted(NamedTuple):
    """What is asked of a measurement, beside the settings."""

    with_map: bool = False
    goal: str = ""
    window: int = 0
    """The size at which the client compacts, in place of what each log shows."""
    counted: frozenset[RequestKey] = frozenset()
    """The requests that the verdict has from another log already."""
    is_alone: bool = False
    """No other session is measured meanwhile, so this one may use all cores."""


@dataclass
class Measured:
    """What was found for one input."""

    state: InputState = InputState.DONE
    format: str = ""
    tool_calls: int = 0
    records_left_out: int = 0
    is_approximate: bool = False
    passes: dict[str, TimedPass | None] = field(default_factory=dict)
    """By the name of a provider and its mode. It is `None` where the provider failed."""
    billed: Tally = field(default_factory=Tally)
    requests: frozenset[RequestKey] = frozenset()
    """Those that its log has usage for."""
    lacks_usage: bool = False
    comparison: SessionComparison | None = None
    replay_failed: bool = False
    is_compacted_by_hand: bool = False

    def any_pass(self) -> TimedPass | None:
        """Return the first pass that worked. All of them say the same about the input."""
        return next(filter(None, self.passes.values()), None)


def _measure_history(
    host: Host, reading: Reading, default: Plugin | None, wanted: Wanted, *, sealed: bool
) -> Measured:
    """Return the replay of a whole session with the default provider, and its billed input."""
    result = Measured()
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
            result.comparison = compare_session(
                host.with_options({"provider": default.name}),
                recording,
                wanted.window,
                sealed=sealed,
                has_all_cores=wanted.is_alone,
            )
            has_pass = result.comparison.own.passes > 0
            result.is_compacted_by_hand = has_pass and reading.reader.info.between_runs
        else:
            result.replay_failed = True
    except LccError:
        result.replay_failed = True  # its message may quote the session
    return result


def measure_session(
    host: Host,
    source: Source,
    wanted: Wanted,
    counter: TokenCounter | None = None,
    mode: Mode | None = None,
    *,
    sealed: bool = False,
) -> Measured:
    """Replay a session, and make a pass with each local provider in each mode. Commit nothing."""
    counter = counter or TokenCounter(required=host.settings.require_exact_tokens)
    reading = read(host, source, mode)
    counter.count_ahead([countable(block) for block in reading.transcript.blocks])
    # Earlier stubs stay unresolved: the stash may be remote, and a measurement sends nothing.
    prepared = prepare(reading.transcript, host.settings, goal=wanted.goal, sealed=sealed)
    providers = [each for each in local_providers(host) if prepared.kind in each.info.suits]
    default = default_provider(host, providers, prepared.kind)
    result = _measure_history(host, reading, default, wanted, sealed=sealed)
    result.passes = measure_modes(reading, prepared, providers, default, counter)
    result.format = reading.reader.name
    result.tool_calls = count_calls(reading.transcript.blocks)
    result.records_left_out = reading.transcript.left_out
    result.is_approximate = bool(counter.why_approximate)
    return result
