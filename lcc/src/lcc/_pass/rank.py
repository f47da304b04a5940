"""Choose the provider, run it under the user's consent, and hold it to its contract."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from lcc._core.errors import InputError, LccError, PluginError
from lcc._core.proposals import Proposal, Ranking, Request
from lcc._core.text import count_lines
from lcc._plugins.consent import AUTO_REMOTE_PROVIDER, authorize, connects

if TYPE_CHECKING:
    from lcc._core.connection import Connection
    from lcc._core.contracts import PluginSettings
    from lcc._core.model import Block
    from lcc._pass.protect import Context
    from lcc._plugins.host import Host
    from lcc._plugins.loading import Plugin
    from lcc._plugins.settings import Settings

_ALIASES = {"specialist-v3": "specialist"}
_AUTO = {"transcript": ("specialist", "rules"), "text": ("mechanical",)}


@dataclass(frozen=True)
class Ranked:
    provider: Plugin
    settings: PluginSettings
    proposals: list[Proposal]
    notices: tuple[str, ...] = ()
    degraded: str = ""
    connection: Connection | None = None
    spare_last: bool = False


def input_kind(context: Context) -> str:
    return "text" if context.transcript.is_plain_text else "transcript"


def load_provider(host: Host, name: str) -> Plugin:
    return host.plugins.load("provider", _ALIASES.get(name, name))


def rank(host: Host, context: Context, settings: Settings, mode: str = "") -> Ranked:
    """With the provider that `settings` asks for, which may differ from the host's own."""
    name = _implied(host, context, settings) if settings.provider == "auto" else settings.provider
    if not name:
        return rank_locally(host, context)
    mode = mode or (settings.rules_mode if name == "rules" else "")
    ranked = _ask(host, context, load_provider(host, name), mode)
    return _complete_locally(host, context, ranked) if ranked.degraded else ranked


def _implied(host: Host, context: Context, settings: Settings) -> str:
    """What `auto` stands for, where other settings decide it."""
    if input_kind(context) == "transcript" and settings.rules_mode:
        return "rules"
    if (
        settings.auto_remote
        and not settings.network_disabled
        and AUTO_REMOTE_PROVIDER in host.plugins.names("provider")
        and not load_provider(host, AUTO_REMOTE_PROVIDER).info.unavailable
    ):
        return AUTO_REMOTE_PROVIDER
    return "specialist" if input_kind(context) == "transcript" and settings.specialist_model else ""


def rank_locally(host: Host, context: Context) -> Ranked:
    installed = host.plugins.names("provider")
    *preferred, last = _AUTO[input_kind(context)]
    notices: tuple[str, ...] = ()
    for name in (name for name in preferred if name in installed):
        try:
            return _ask(host, context, load_provider(host, name))
        except LccError as error:
            if last not in installed:
                raise
            notices += (f"used {last}, because {error}",)
    ranked = _ask(host, context, load_provider(host, last))
    return replace(ranked, notices=notices + ranked.notices)


def _complete_locally(host: Host, context: Context, ranked: Ranked) -> Ranked:
    """Rank what the provider could not, and interleave the two orders by relative place."""
    judged: dict[int, set[int]] = {}
    for proposal in ranked.proposals:
        first, last = proposal.lines or (1, count_lines(context.candidates[proposal.block].text))
        judged.setdefault(proposal.block, set()).update(range(first, last + 1))
    try:
        local = rank_locally(host, context)
    except InputError as error:
        raise PluginError(f"{ranked.degraded}, and nothing local can stand in: {error}") from error
    rest = [
        p
        for p in local.proposals
        if p.block not in judged or (p.lines and p.lines[0] not in judged[p.block])
    ]
    placed = [
        ((place + 0.5) / len(order), proposal)
        for order in (ranked.proposals, rest)
        for place, proposal in enumerate(order)
    ]
    merged = [proposal for _, proposal in sorted(placed, key=lambda pair: pair[0])]
    degraded = f"{ranked.degraded}; {local.provider.name} ranked the rest"
    return replace(ranked, proposals=merged, degraded=degraded)


def _usable_settings(provider: Plugin, mode: str = "") -> PluginSettings:
    info = provider.info
    if info.unavailable:
        raise InputError(f"the provider '{provider.name}' cannot run: {info.unavailable}")
    settings = {**provider.settings, "mode": mode} if mode else provider.settings
    if info.modes and settings.get("mode") not in info.modes:
        raise InputError(f"the mode of '{provider.name}' is one of: {', '.join(info.modes)}")
    return settings


def check_choice(host: Host) -> None:
    """Fail now on settings with which every pass would fail."""
    settings = host.settings
    name = "rules" if settings.provider == "auto" and settings.rules_mode else settings.provider
    if name != "auto":
        provider = load_provider(host, name)
        authorize(provider.name, provider.info, settings, named=provider.name.lower() in host.named)
        _usable_settings(provider)
    if (model := settings.specialist_model) and not os.path.isfile(os.path.expanduser(model)):
        raise InputError(f"specialist_model names {model}, which is not a file")


def _ask(host: Host, context: Context, provider: Plugin, mode: str = "") -> Ranked:
    name, info = provider.name, provider.info
    named = name.lower() in host.named
    connection = authorize(name, info, host.settings, named=named, dry_run=host.dry_run)
    settings = _usable_settings(provider, mode)
    if input_kind(context) not in info.suits:
        kind = "plain text" if input_kind(context) == "text" else "transcript"
        raise InputError(f"the input was read as a {kind}, which '{name}' does not rank; use auto")
    candidates = tuple(context.candidates.values())
    request = Request(
        context.transcript,
        candidates,
        context.goal,
        settings,
        connection,
        context.max_tokens,
        context.sealed,
    )
    try:
        ranking = provider.call("lcc_rank_blocks", request=request) or Ranking(())
        if not isinstance(ranking, Ranking):
            raise provider.fault("returned no Ranking")
        with provider.blamed():
            proposals = _checked(provider, context, ranking)
    except LccError:
        if not (connection and connection.withheld):
            raise
        ranking, proposals = Ranking(()), []
    finally:
        if connection:
            connection.close()
    degraded = "a dry run sends nothing" if connection and connection.withheld else ranking.degraded
    notices = (f"'{name}' is deprecated: {info.deprecated}",) * bool(info.deprecated)
    notices += tuple(ranking.notices)
    return Ranked(provider, settings, proposals, notices, degraded, connection, ranking.spare_last)


def _cuttable_lines(block: Block) -> int:
    """Inputs and images only go whole."""
    if block.kind == "input" or block.image:
        return 0
    return count_lines(block.text)


def _checked(provider: Plugin, context: Context, ranking: Ranking) -> list[Proposal]:
    proposals = [Proposal(*proposal) for proposal in ranking.proposals]
    line_counts: dict[int, int] = {}
    for number, reason, lines in proposals:
        if number in context.protections:
            why = context.protections[number]
            raise provider.fault(f"proposed block {number}, which is protected: {why}")
        block: Block | None = context.candidates.get(number)
        if block is None:
            raise provider.fault(f"proposed block {number!r}, which does not exist")
        if not isinstance(reason, str) or not reason:
            raise provider.fault(f"gave no reason for block {number}")
        if lines:
            if number not in line_counts:
                line_counts[number] = _cuttable_lines(block)
            first, last = lines
            if not (type(first) is type(last) is int and 1 <= first <= last <= line_counts[number]):
                raise provider.fault(f"proposed lines {lines}, which block {number} cannot give")
    return proposals


def local_providers(host: Host) -> list[Plugin]:
    """Every installed provider that loads, can run, and opens no connection."""
    loaded = []
    for name in host.plugins.names("provider"):
        with suppress(LccError):
            loaded.append(host.plugins.load("provider", name))
    return [plugin for plugin in loaded if not (connects(plugin.info) or plugin.info.unavailable)]
