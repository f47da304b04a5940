"""Have a provider rank the candidates, under the user's consent, and hold it to its contract."""

from __future__ import annotations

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


def rank(host: Host, prepared: Prepared, mode: str = "") -> Ranked:
    """Rank with the provider of the host's settings, in `mode` if one is given."""
    if host.settings.provider == "auto":
        ranked = _rank_automatically(host, prepared, local_only=False)
    else:
        ranked = _ask(host, prepared, host.plugins.load("provider", host.settings.provider), mode)
    if ranked.degraded:
        return _complete_locally(host, prepared, ranked)
    return ranked


def rank_locally(host: Host, prepared: Prepared) -> Ranked:
    return _rank_automatically(host, prepared, local_only=True)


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
        first, last = proposal.lines or (1, count_lines(prepared.candidates[proposal.block].text))
        judged_lines.setdefault(proposal.block, set()).update(range(first, last + 1))
    unjudged = []
    for proposal in local.proposals:
        judged = judged_lines.get(proposal.block)
        if judged is None or (proposal.lines and proposal.lines[0] not in judged):
            unjudged.append(proposal)
    degraded = f"{ranked.degraded}; {local.provider.name} ranked the rest"
    return replace(ranked, proposals=_interleave(ranked.proposals, unjudged), degraded=degraded)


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


def _ask(host: Host, prepared: Prepared, provider: Plugin, mode: str = "") -> Ranked:
    connection = _connect(host, provider)
    settings = usable_settings(host, provider, mode)
    if prepared.kind not in provider.info.suits:
        kind = "plain text" if prepared.kind == "text" else "transcript"
        raise InputError(
            f"the input was read as a {kind}, which '{provider.name}' does not rank; use auto"
        )
    request = Request(
        prepared.transcript,
        tuple(prepared.candidates.values()),
        prepared.goal,
        settings,
        connection,
        host.settings.max_tokens,
        prepared.sealed,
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
    return Ranked(provider, mode, proposals, notices, degraded, connection, ranking.spare_last)


def _call(provider: Plugin, request: Request, prepared: Prepared) -> Ranking:
    ranking = provider.call("lcc_rank_blocks", request=request) or Ranking([])
    if not isinstance(ranking, Ranking):
        raise provider.fault("returned no Ranking")
    with provider.blamed():  # its proposals may be made as they are read
        proposals = [Proposal(*proposal) for proposal in ranking.proposals]
        _check_proposals(provider, prepared, proposals)
    return replace(ranking, proposals=proposals)


def _check_proposals(provider: Plugin, prepared: Prepared, proposals: list[Proposal]) -> None:
    line_counts: dict[int, int] = {}
    for block_id, reason, lines in proposals:
        if block_id in prepared.protections:
            why = prepared.protections[block_id]
            raise provider.fault(f"proposed block {block_id}, which is protected: {why}")
        if block_id not in prepared.candidates:
            raise provider.fault(f"proposed block {block_id!r}, which does not exist")
        if not isinstance(reason, str) or not reason:
            raise provider.fault(f"gave no reason for block {block_id}")
        if not lines:
            continue
        if block_id not in line_counts:
            line_counts[block_id] = _lines_to_cut(prepared.candidates[block_id])
        first, last = lines
        are_numbers = type(first) is int and type(last) is int
        if not (are_numbers and 1 <= first <= last <= line_counts[block_id]):
            raise provider.fault(f"proposed lines {lines}, which block {block_id} cannot give")


def _lines_to_cut(block: Block) -> int:
    """How many lines of a block may leave on their own. Inputs and images only go whole."""
    if block.kind == "input" or block.image:
        return 0
    return count_lines(block.text)
