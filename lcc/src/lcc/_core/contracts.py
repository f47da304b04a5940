"""What the host and a plugin of any kind agree on, and the stash protocol."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple, Protocol

API_VERSION = 1

Verdict = Literal["rule", "ranking", "judgement"]
PluginSettings = Mapping[str, str | int | float | bool]


class PluginInfo(NamedTuple):
    """What a plugin says about itself, before the host lets it do anything."""

    api: int
    """The plugin API version that it was written for. Write the number, not `API_VERSION`."""
    summary: str
    remote: bool = False
    """Whether it sends anything off the machine."""
    endpoint: str = ""
    """The only URL that a provider connects to. Off loopback, it makes the provider remote."""
    unavailable: str = ""
    """Why it cannot run now (a missing key, say), with the remedy."""
    deprecated: str = ""
    settings: PluginSettings = MappingProxyType({})
    """Its own settings, with their defaults. The user's values get the same types."""
    verdict: Verdict = "ranking"
    suits: tuple[Literal["transcript", "text"], ...] = ("transcript", "text")
    modes: tuple[str, ...] = ()
    """The values of its `mode` setting, each of which `measure-session` tries."""
    priority: int = 0
    """Among the providers in the entry point group `lcc.auto`, `auto` tries the highest first."""
    aliases: tuple[str, ...] = ()
    """Other names by which the user may ask for it. Each begins with its own name."""
    title: str = ""
    """For a client, its name in a sentence, as its makers spell it."""
    appends_lines: bool = False
    """For a reader, whether it can read a file's first line together with any of its last lines.

    Search then reads only the end of a session that has grown.
    """
    folds: bool = False
    """For a provider, whether it ranks what can fold. For any other, the host does that."""
    between_runs: bool = False
    """For a reader, whether its client lets lcc compact a session only while it is closed."""


class StashEntry(NamedTuple):
    digest: str
    size: int
    stored_at: float
    """When it was last put, in seconds since the epoch."""


class Stash(Protocol):
    """Bytes by their SHA-256. The host checks the hash of whatever comes back.

    Opening a stash and reading from it create nothing.
    """

    @property
    def location(self) -> str:
        """What opens this stash again, from any working folder."""

    @property
    def shared(self) -> bool:
        """Whether people or machines that this ledger does not know may use it."""

    def put(self, blobs: Mapping[str, bytes]) -> None:
        """Store the blobs durably, replacing any damaged copy and renewing `stored_at`."""

    def get(self, digests: Collection[str]) -> Mapping[str, bytes]:
        """The blobs that it has. Missing ones are left out."""

    def match(self, prefixes: Collection[str]) -> Iterable[str]:
        """Every digest that starts with one of the prefixes, which have 12 to 64 digits."""

    def entries(self) -> Iterable[StashEntry]:
        """Every blob, in any order."""

    def delete(self, digests: Collection[str]) -> None:
        """Remove the blobs. A missing one is no error."""
