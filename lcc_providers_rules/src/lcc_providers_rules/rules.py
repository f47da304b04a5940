"""The `rules` provider, in its three modes."""

from __future__ import annotations

from lcc.plugin import PluginInfo, Ranking, Request, hookimpl
from lcc_providers_rules._reads import superseded_reads, unchanged_reads
from lcc_providers_rules._repeats import duplicate_outputs
from lcc_providers_rules._staleness import stalest_first


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(
        api=1,
        summary="Duplicates, superseded reads, then the stalest outputs",
        settings={"mode": "stashed"},
        verdict="rule",
        suits=("transcript",),
        modes=("lossless", "recoverable", "stashed"),
        priority=10,
        folds=True,
    )


@hookimpl
def lcc_rank_blocks(request: Request) -> Ranking:
    """Propose duplicates, and then whatever else the mode allows."""
    mode = request.settings.get("mode", "stashed")
    proposals = duplicate_outputs(request)

    if mode == "recoverable":
        if request.sealed:
            # Whether a read leaves would tell the model if it had guessed a file's lines.
            notice = "no file is read for a model's input, so only repeats leave"
            return Ranking(proposals, notices=(notice,))
        proposals.extend(unchanged_reads(request))
        return Ranking(proposals)

    if mode == "stashed":
        proposals.extend(superseded_reads(request))
        already_proposed = {proposal.block for proposal in proposals}
        proposals.extend(stalest_first(request, already_proposed))
        return Ranking(proposals, spare_last=True)

    return Ranking(proposals)
