"""Which providers there are, which of them `auto` tries, and whether one may run."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING, Literal, NamedTuple

from lcc._core.errors import InputError, LccError, PluginError
from lcc._plugins.consent import connects, is_remote

if TYPE_CHECKING:
    from lcc._core.contracts import PluginSettings
    from lcc._plugins.host import Host
    from lcc._plugins.loading import Plugin

InputKind = Literal["transcript", "text"]


class AutoChoice(NamedTuple):
    providers: list[Plugin]
    """In the order in which to try them."""
    failures: list[PluginError]
    """Of those that could not be loaded."""


def check_consent(host: Host, provider: Plugin) -> None:
    in_auto = is_remote(provider.info) and provider.name in host.plugins.auto_names()
    host.consent.check_provider(provider.name, provider.info, in_auto=in_auto)


def usable_settings(host: Host, provider: Plugin, mode: str = "") -> PluginSettings:
    """A provider's settings, in `mode` if one is given. It raises if the provider cannot run."""
    info = provider.info
    if info.unavailable:
        raise InputError(f"the provider '{provider.name}' cannot run: {info.unavailable}")
    settings = host.settings_of(provider)
    if mode:
        settings = {**settings, "mode": mode}
    if info.modes and settings.get("mode") not in info.modes:
        raise InputError(f"the mode of '{provider.name}' is one of: {', '.join(info.modes)}")
    return settings


def is_tuned(host: Host, provider: Plugin) -> bool:
    """Whether the user gave one of this provider's options, and so expects it to be used."""
    return any(option.provider == provider.name for option in host.settings.provider_options())


def _auto_may_pick(host: Host, provider: Plugin, *, local_only: bool) -> bool:
    if provider.info.unavailable:
        return False
    if not connects(provider.info):
        return True
    if local_only or host.consent.network_disabled:
        return False
    return host.consent.standing or not is_remote(provider.info)


def choose_automatically(host: Host, kind: InputKind, *, local_only: bool = False) -> AutoChoice:
    """The providers that `auto` tries for this kind of input, by what they declare."""
    options = host.settings.provider_options() if kind == "transcript" else []
    for option in options:
        provider = host.plugins.load("provider", option.provider)
        if option.key == "mode" and not local_only:
            return AutoChoice([provider], [])
    choice = AutoChoice([], [])
    for name in host.plugins.auto_names():
        try:
            provider = host.plugins.load("provider", name)
        except PluginError as error:
            choice.failures.append(error)
            continue
        if kind in provider.info.suits and _auto_may_pick(host, provider, local_only=local_only):
            choice.providers.append(provider)

    def precedence(provider: Plugin) -> tuple[bool, bool, int]:
        # Consent to a remote provider, and an option for a local one, each say what the user wants.
        return is_remote(provider.info), is_tuned(host, provider), provider.info.priority

    choice.providers.sort(key=precedence, reverse=True)
    return choice


def check_choice(host: Host) -> None:
    """Fail now on settings with which every pass would fail."""
    options = host.settings.provider_options()
    names = [host.settings.provider]
    if names == ["auto"]:
        names = [option.provider for option in options]
    for name in names:
        provider = host.plugins.load("provider", name)
        check_consent(host, provider)
        usable_settings(host, provider)
    for option in options:
        if option.is_path and not os.path.isfile(os.path.expanduser(option.value)):
            setting = f"{option.provider}_{option.key}"
            raise InputError(f"{setting} names {option.value}, which is not a file")


def local_providers(host: Host) -> list[Plugin]:
    """Every installed provider that loads, can run, and opens no connection."""
    providers = []
    for name in host.plugins.names("provider"):
        with suppress(LccError):
            provider = host.plugins.load("provider", name)
            if not (connects(provider.info) or provider.info.unavailable):
                providers.append(provider)
    return providers


def provider_to_train(host: Host) -> Plugin:
    """The provider that the user named, or else the first of `auto` that has a model."""
    named = host.consent.named - {"auto"}
    if named:
        return host.plugins.load("provider", min(named))
    for provider in choose_automatically(host, "transcript", local_only=True).providers:
        if provider.implements("lcc_train_model"):
            return provider
    raise InputError("no installed provider has a model to train")
