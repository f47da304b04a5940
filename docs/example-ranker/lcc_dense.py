"""Removes first what holds the fewest identifiers for its size and age."""

from lcc.plugin import PluginInfo, Proposal, Ranking, Request, find_values, hookimpl, split_runs


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(
        api=1,
        summary="The fewest identifiers first",
        settings={"run_characters": 1200},
        suits=("transcript",),
    )


@hookimpl
def lcc_rank_blocks(request: Request) -> Ranking:
    now = request.transcript.blocks[-1].part
    scored = []
    for block in request.candidates:
        for lines, text in split_runs(block, int(request.settings["run_characters"])):
            count, age = len(find_values(text)), now - block.part
            worth = count / (len(text) + 1) / (age + 20)
            reason = f"only {count} identifiers, {age} parts ago"
            scored.append((worth, Proposal(block.id, reason, lines)))
    scored.sort(key=lambda pair: pair[0])
    return Ranking([proposal for _, proposal in scored])
