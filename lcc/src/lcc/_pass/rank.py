"""Have a provider rank the candidates, under the user's consent, and hold it to its contract."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from lcc._core.errors import InputError, LccError, PluginError
from lcc._core.proposals import Proposal, Ranking, Request
from lcc._core.text import count_lines
from lcc._plugins.consent import connects
from lcc._plugins.providers import check_consent, choose_automatically, is_tuned, usable_settings

if TYPE_CHECKING:
    from lcc._core.connection import Connection
    from lcc._core.model import Block
    from lcc._pass.protect import Prepared
    from lcc._plugins.host import Host
    from lcc._plugins.loading import Plugin


@dataclass(frozen=True)
class Ranked:
    """A provider's answer, checked."""

    provider: Plugin
    mode: str
    proposals: list[Proposal]
    notices: tuple[str, ...] = ()
    degraded: str = ""
    connection: Connection | None = None
    spare_last: bool = False
    losses: Sequence[float] = ()
    """One for each proposal, or none."""


def rank(host: Host, prepared: Prepared, mode: str = "") -> Ranked:
    """Rank with the provider of the host's settings, in `mode` if one is given."""
    if host.settings.provider == "auto":
        ranked = _rank_automatically(host, prepared, local_only=False)
    else:
        ranked = _ask(host, prepared, host.plugins.load("provider", host.settings.provider), mode)
    if ranked.degraded:
        return _complete_locally(host, prepared, ranked)
    return _with_folding(prepared, ranked)


def rank_locally(host: Host, prepared: Prepared) -> Ranked:
    return _with_folding(prepared, _rank_automatically(host, prepared, local_only=True))


def _with_folding(prepared: Prepared, ranked: Ranked) -> Ranked:
    """Rank what can fold, if the provider has not.

    Fixed rules promise that nothing else leaves, so only a deep pass folds beside them.
    """
    info = ranked.provider.info
    if not prepared.layout or info.folds or (info.verdict == "rule" and not prepared.depth):
        return ranked
    from lcc._pass.foldable.view import fold_after_outputs

    with_calls, by_age = fold_after_outputs(ranked.proposals, prepared.candidates, prepared.layout)
    if prepared.depth:
        return replace(ranked, proposals=_interleave(with_calls, by_age), losses=())
    # The provider has counted on the inputs to stay, so they go only if its proposals fall short.
    proposed = set(ranked.proposals)
    calls = [proposal for proposal in with_calls if proposal not in proposed]
    return replace(ranked, proposals=ranked.proposals + _interleave(calls, by_age), losses=())


def _rank_automatically(host: Host, prepared: Prepared, *, local_only: bool) -> Ranked:
    """Try the providers of `auto` in turn. One that the user has asked for has no stand-in."""
    choice = choose_automatically(host, prepared.kind, local_only=local_only)
    failures: list[LccError] = [*choice.failures]
    for provider in choice.providers:
        try:
            ranked = _ask(host, prepared, provider)
        except LccError as error:
            if connects(provider.info) or is_tuned(host, provider):
                raise
            failures.append(error)
            continue
        notices = [f"used {provider.name}, because {failure}" for failure in failures]
        return replace(ranked, notices=(*notices, *ranked.notices))
    if failures:
        raise failures[0]
    installed = ", ".join(host.plugins.names("provider")) or "none"
    raise InputError(
        f"no provider that `auto` may pick for a {prepared.kind} is installed (there are: "
        f"{installed}). Name one with --provider, or install one beside lcc"
    )


def _complete_locally(host: Host, prepared: Prepared, ranked: Ranked) -> Ranked:
    """Rank what the provider could not, and interleave the two orders by relative place."""
    try:
        local = rank_locally(host, prepared)
    except InputError as error:
        raise PluginError(f"{ranked.degraded}, and nothing local can stand in: {error}") from error
    judged_lines: dict[int, set[int]] = {}
    for proposal in ranked.proposals:
        first, last = proposal.lines or (1, _line_count(prepared.candidate(proposal.block)))
        judged_lines.setdefault(proposal.block, set()).update(range(first, last + 1))
    unjudged = []
    for proposal in local.proposals:
        judged = judged_lines.get(proposal.block)
        if judged is None or (proposal.lines and proposal.lines[0] not in judged):
            unjudged.append(proposal)
    degraded = f"{ranked.degraded}; {local.provider.name} ranked the rest"
    proposals = _interleave(ranked.proposals, unjudged)
    return replace(ranked, proposals=proposals, degraded=degraded, losses=())


def _interleave(*orders: list[Proposal]) -> list[Proposal]:
    placed = []
    for order in orders:
        for index, proposal in enumerate(order):
            placed.append(((index + 0.5) / len(order), proposal))
    placed.sort(key=lambda pair: pair[0])
    return [proposal for _, proposal in placed]


def _connect(host: Host, provider: Plugin) -> Connection | None:
    """Check consent, and then give the provider its way to the endpoint that it declared."""
    check_consent(host, provider)
    if not provider.info.endpoint:
        return None
    from lcc._core.connection import Connection

    return Connection(provider.name, provider.info.endpoint, dry_run=host.dry_run)


def request_of(prepared: Prepared, *, folds: bool) -> Request:
    """Return what a provider is asked, apart from its settings. `folds` is what it declares."""
    candidates = tuple(prepared.candidates.values())
    request = Request(prepared.transcript, candidates, prepared.goal, sealed=prepared.sealed)
    if not (folds and prepared.layout):
        return request
    from lcc._pass.foldable.view import with_layout

    return with_layout(request, prepared.layout)


def _ask(host: Host, prepared: Prepared, provider: Plugin, mode: str = "") -> Ranked:
    connection = _connect(host, provider)
    settings = usable_settings(host, provider, mode)
    if prepared.kind not in provider.info.suits:
        kind = "plain text" if prepared.kind == "text" else "transcript"
        raise InputError(
            f"the input was read as a {kind}, which '{provider.name}' does not rank; use auto"
        )
    request = replace(
        request_of(prepared, folds=provider.info.folds),
        settings=settings,
        connection=connection,
        max_tokens=host.settings.max_tokens,
    )
    try:
        ranking = _call(provider, request, prepared)
    except LccError:
        if not (connection and connection.withheld):
            raise
        ranking = Ranking([])
    finally:
        if connection:
            connection.close()
    notices = tuple(ranking.notices)
    if provider.info.deprecated:
        notices = (f"'{provider.name}' is deprecated: {provider.info.deprecated}", *notices)
    degraded = ranking.degraded
    if connection and connection.withheld:
        degraded = "a dry run sends nothing"
    mode = str(settings.get("mode", ""))
    proposals = list(ranking.proposals)
    return Ranked(
        provider, mode, proposals, notices, degraded, connection, ranking.spare_last, ranking.losses
    )


def _call(provider: Plugin, request: Request, prepared: Prepared) -> Ranking:
    ranking = provider.call("lcc_rank_blocks", request=request) or Ranking([])
    if not isinstance(ranking, Ranking):
        raise provider.fault("returned no Ranking")
    with provider.blamed():  # its proposals may be made as they are read
        proposals = [Proposal(*proposal) for proposal in ranking.proposals]
        _check_proposals(provider, request, prepared, proposals)
        losses = list(map(float, ranking.losses))
    if losses and len(losses) != len(proposals):
        raise provider.fault(f"gave {len(losses)} losses for {len(proposals)} proposals")
    if provider.info.folds and prepared.layout:
        order = prepared.layout.order
        proposals = [Proposal(order[place], reason, lines) for place, reason, lines in proposals]
    return replace(ranking, proposals=proposals, losses=losses)


def _check_proposals(
    provider: Plugin, request: Request, prepared: Prepared, proposals: list[Proposal]
) -> None:
    candidates = {block.id: block for block in request.candidates}
    quotable: set[int] = set()
    for unit in request.units:
        quotable.update(unit.inputs)
    line_counts: dict[int, int] = {}
    for block_id, reason, lines in proposals:
        if block_id not in candidates:
            why = _why_no_candidate(block_id, request, prepared)
            raise provider.fault(f"proposed block {block_id!r}, which {why}")
        if not isinstance(reason, str) or not reason:
            raise provider.fault(f"gave no reason for block {block_id}")
        if not lines:
            continue
        if block_id not in line_counts:
            line_counts[block_id] = _lines_to_cut(candidates[block_id], block_id in quotable)
        first, last = lines
        are_numbers = type(first) is int and type(last) is int
        if not (are_numbers and 1 <= first <= last <= line_counts[block_id]):
            raise provider.fault(f"proposed lines {lines}, which block {block_id} cannot give")


def _why_no_candidate(block_id: int, request: Request, prepared: Prepared) -> str:
    blocks = request.transcript.blocks
    if block_id not in range(len(blocks)):
        return "does not exist"
    if blocks is not prepared.transcript.blocks:
        return "is protected"
    return f"is protected: {prepared.protections[block_id]}"


def _lines_to_cut(block: Block, is_in_a_unit: bool) -> int:
    """How many lines of a block may leave on their own."""
    if block.image or (block.kind == "input" and not is_in_a_unit):
        return 0
    return _line_count(block)


def _line_count(block: Block) -> int:
    if block.line_starts:
        return len(block.line_starts) - 1
    return count_lines(block.text)
