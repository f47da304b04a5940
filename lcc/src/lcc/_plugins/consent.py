"""The one place that decides whether a plugin, or lcc itself, may use the network."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, NamedTuple

from lcc._core.errors import ConsentError

if TYPE_CHECKING:
    from lcc._core.contracts import PluginInfo

_PLAIN_YES = ("1", "true", "yes", "on")


def connects(info: PluginInfo) -> bool:
    """Whether a plugin opens any connection, even on loopback."""
    return info.remote or bool(info.endpoint)


def is_remote(info: PluginInfo) -> bool:
    """Whether a plugin sends anything off this machine."""
    if info.remote:
        return True
    if not info.endpoint:
        return False
    from lcc._core.connection import is_loopback

    return not is_loopback(info.endpoint)


def has_standing_consent() -> bool:
    """Whether `LCC_AUTO_REMOTE` is on. It comes from the environment alone, never from a file."""
    return os.environ.get("LCC_AUTO_REMOTE", "").strip().lower() in _PLAIN_YES


class Consent(NamedTuple):
    """What the user has allowed. It is fixed before a model's arguments are looked at."""

    network_disabled: bool = False
    named: frozenset[str] = frozenset()
    """The providers that the user named for this run, in lower case."""
    standing: bool = False
    configured: str = ""
    """The provider in the user's settings, which `standing` consent covers."""

    def check_network(self, name: str) -> None:
        """Refuse something that connects, if the network is disabled."""
        if self.network_disabled:
            raise ConsentError(
                f"'{name}' needs a connection, and LCC_DISABLE_NETWORK (or disable_network in "
                "config.toml) forbids all of them. Unset it, or do without the network"
            )

    def check_chosen(self, name: str, info: PluginInfo) -> None:
        """Refuse a plugin that only the user can have chosen, if the network is disabled."""
        if connects(info):
            self.check_network(name)

    def check_unchosen(self, name: str, info: PluginInfo) -> None:
        """Refuse a remote plugin that lcc tries by itself, as it tries readers and clients."""
        self.check_chosen(name, info)
        if is_remote(info):
            raise ConsentError(f"'{name}' is remote, and you have not chosen it")

    def check_provider(self, name: str, info: PluginInfo, *, in_auto: bool) -> None:
        """Refuse a remote provider, unless the user named it or has given standing consent."""
        self.check_chosen(name, info)
        if not is_remote(info) or name.lower() in self.named:
            return
        if self.standing and (in_auto or name.lower() == self.configured):
            return
        raise ConsentError(
            f"'{name}' is remote, and you have not agreed to send context off this machine. "
            f"Name it yourself (--provider {name}), or make it your provider and set "
            "LCC_AUTO_REMOTE=1"
        )
