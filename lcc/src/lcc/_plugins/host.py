"""What one run of lcc works with. It is built once and passed along."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from lcc._plugins.settings import Settings, load_settings

if TYPE_CHECKING:
    from lcc._plugins.loading import Plugins
    from lcc._stash.store import Store


class Host:
    def __init__(
        self,
        settings: Settings,
        named: Iterable[str] = (),
        *,
        dry_run: bool = False,
        setting_faults: list[str] | None = None,
    ) -> None:
        self.settings = settings
        self.named = frozenset(name.strip().lower() for name in named)
        """The providers that the user named for this run, which is consent to them."""
        self.dry_run = dry_run
        """Nothing is stored and nothing is sent."""
        self.setting_faults = setting_faults
        """If it is a list, a bad setting is noted here and ignored, and is no error."""
        self.notices: list[str] = []
        """What the user should hear of besides the result, such as a damaged ledger."""

    @classmethod
    def from_flags(cls, *, dry_run: bool = False, forgiving: bool = False, **flags: Any) -> Host:
        """`flags` must come from the user, never from a model: naming a provider is consent.

        The way back to what was stashed is `forgiving`: a typo in the settings does not block it.
        """
        faults: list[str] | None = [] if forgiving else None
        settings = load_settings(flags, faults)
        named = settings.provider if flags.get("provider") else "auto"
        return cls(settings, [named], dry_run=dry_run, setting_faults=faults)

    def take_notices(self) -> tuple[str, ...]:
        """The notices so far, for whoever shows them. Those about settings hold, and so repeat."""
        faults = [f"{fault}; using the default" for fault in self.setting_faults or ()]
        notices = tuple(dict.fromkeys(faults + self.notices))
        self.notices.clear()
        return notices

    @cached_property
    def plugins(self) -> Plugins:
        from lcc._plugins.loading import Plugins

        return Plugins(self.settings, self.setting_faults)

    @cached_property
    def store(self) -> Store:
        from lcc._stash.store import Store

        store = Store(self)
        if not self.dry_run:
            store.leave_the_cache()
        return store
