"""Codex CLI rollouts: `$CODEX_HOME/sessions/YYYY/MM/DD/rollout-<time>-<thread id>.jsonl`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from lcc import InputError
from lcc.plugin import PluginInfo, Source, hookimpl
from lcc_transcripts._shared.records import name_of, opens_with
from lcc_transcripts.codex.records import is_header

if TYPE_CHECKING:
    from lcc.plugin import Stretch
    from lcc_transcripts.codex.rollout import Rollout


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="Codex CLI rollouts", appends_lines=True, between_runs=True)


@hookimpl
def lcc_read_document(source: Source) -> Rollout | None:
    if not opens_with(source, is_header):
        return None
    # Arrays and plain text come by here too, and should not pay for these imports.
    from lcc_transcripts.codex.blocks import Context
    from lcc_transcripts.codex.forks import Lineage
    from lcc_transcripts.codex.replay import Replay
    from lcc_transcripts.codex.rollout import Rollout

    lineage = Lineage(source)
    replay = Replay(lineage.header)
    for file, line in lineage.lines():
        replay.add(file, line)
    context = Context(replay)
    if context.is_empty:
        raise InputError(f"{name_of(source)} is a Codex rollout with no messages")
    return Rollout(lineage, replay, context)


@hookimpl
def lcc_read_history(source: Source) -> Iterator[Stretch]:
    from lcc_transcripts.codex.forks import Lineage
    from lcc_transcripts.codex.usage import read_stretches

    return read_stretches(Lineage(source))
