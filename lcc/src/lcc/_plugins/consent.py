"""The one place that decides whether a plugin, or lcc itself, may use the network."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lcc._core.errors import ConsentError

if TYPE_CHECKING:
    from lcc._core.connection import Connection
    from lcc._core.contracts import PluginInfo
    from lcc._plugins.settings import Settings

AUTO_REMOTE_PROVIDER = "jev"


def is_loopback(url: str) -> bool:
    from ipaddress import ip_address
    from urllib.parse import urlsplit

    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def is_remote(info: PluginInfo) -> bool:
    return info.remote or bool(info.endpoint and not is_loopback(info.endpoint))


def connects(info: PluginInfo) -> bool:
    return info.remote or bool(info.endpoint)


def authorize(
    name: str, info: PluginInfo, settings: Settings, *, named: bool, dry_run: bool = False
) -> Connection | None:
    """Refuse, or give the plugin its way to its endpoint. Call it before the plugin runs.

    `named` is true only if the user chose the plugin for this run. A variable, a file and a
    model's tool argument do not name it.
    """
    if not connects(info):
        return None
    if settings.network_disabled:
        raise ConsentError(
            f"'{name}' needs a connection, and LCC_DISABLE_NETWORK (or disable_network in "
            "config.toml) forbids all of them. Unset it, or do without the network"
        )
    standing = settings.auto_remote and name.lower() in (AUTO_REMOTE_PROVIDER, settings.provider)
    if is_remote(info) and not (named or standing):
        raise ConsentError(
            f"'{name}' is remote, and you have not agreed to send context off this machine. "
            f"Name it yourself (--provider {name}), or make it your provider and set "
            "LCC_AUTO_REMOTE=1"
        )
    if not info.endpoint:
        return None
    from lcc._core.connection import Connection

    return Connection(name, info.endpoint, dry_run=dry_run)
