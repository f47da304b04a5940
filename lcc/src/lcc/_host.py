"""What one run of lcc works with. It is built once and passed along."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from lcc._settings import Settings, load_settings

if TYPE_CHECKING:
    from lcc._plugins import Plugins
    from lcc._storage.store import Store


class Host:
    def __init__(self, settings: Settings, named: Iterable[str] = (), *, dry_run: bool = False):
        self.settings = settings
        self.named = frozenset(named)
        """The providers that the user named for this run, which is consent to them."""
        self.dry_run = dry_run
        """Nothing is stored and nothing is sent."""

    @classmethod
    def from_flags(cls, *, dry_run: bool = False, **flags: Any) -> Host:
        """`flags` must come from the user, never from a model: naming a provider is consent."""
        return cls(load_settings(**flags), [flags.get("provider") or "auto"], dry_run=dry_run)

    @cached_property
    def plugins(self) -> Plugins:
        from lcc._plugins import Plugins

        return Plugins(self.settings)

    @cached_property
    def store(self) -> Store:
        from lcc._storage.store import Store

        return Store(self)
