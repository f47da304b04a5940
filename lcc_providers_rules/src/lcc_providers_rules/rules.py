"""The `rules` provider, in its three modes."""

from __future__ import annotations

from lcc.plugin import PluginInfo, Ranking, Request, hookimpl
from lcc_providers_rules._fading import fading_order
from lcc_providers_rules._reads import superseded_reads, unchanged_reads
from lcc_providers_rules._repeats import duplicate_outputs


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(
        api=1,
        summary="Duplicates, superseded reads, then the stalest outputs",
        settings={"mode": "stashed"},
        verdict="rule",
        suits=("transcript",),
        modes=("lossless", "recoverable", "stashed"),
    )


@hookimpl
def lcc_rank_blocks(request: Request) -> Ranking:
    mode = request.settings.get("mode", "stashed")
    proposals = duplicate_outputs(request)
    if mode == "recoverable" and request.sealed:
        # Whether a read leaves would tell the model if it had guessed a file's lines.
        return Ranking(proposals, ("no file is read for a model's input, so only repeats leave",))
    if mode == "recoverable":
        proposals += unchanged_reads(request)
    elif mode == "stashed":
        proposals += superseded_reads(request)
        proposals += fading_order(request, {proposal.block for proposal in proposals})
    return Ranking(proposals, spare_last=mode == "stashed")
