"""The settings, consent and plugins of one run of lcc. It is built once and passed along."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from lcc._core.errors import InputError
from lcc._plugins.configuration import load_settings, settings_of_plugin, with_options
from lcc._plugins.consent import Consent, has_standing_consent
from lcc._plugins.settings import Settings

if TYPE_CHECKING:
    from lcc._core.contracts import PluginSettings
    from lcc._plugins.loading import Plugin, Plugins


@dataclass
class _Shared:
    """What a host has in common with those that are derived from it."""

    plugins: Plugins | None = None
    setting_faults: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Host:
    settings: Settings = field(default_factory=Settings)
    consent: Consent = field(default_factory=Consent)
    dry_run: bool = False
    """Nothing is stored and nothing is sent."""
    forgiving: bool = False
    """A bad standing setting is noted and has its default. The way back to a blob works so."""
    _shared: _Shared = field(default_factory=_Shared)

    @classmethod
    def for_user(
        cls, options: Mapping[str, object], *, dry_run: bool = False, forgiving: bool = False
    ) -> Host:
        """Build the host from the user's options, never a model's: naming a provider is consent."""
        settings, faults = load_settings(options)
        named = frozenset([settings.provider] if options.get("provider") else [])
        standing = has_standing_consent()
        consent = Consent(settings.disable_network, named, standing, settings.provider)
        host = cls(settings, consent, dry_run, forgiving)
        for fault in faults:
            host.forgive(InputError(fault))
        return host

    def for_same_user(self, options: Mapping[str, object]) -> Host:
        """Build the host again from other options of the user's. Loaded plugins are shared."""
        host = Host.for_user(options, dry_run=self.dry_run, forgiving=self.forgiving)
        host._shared.plugins = self._shared.plugins
        return host

    def with_options(self, options: Mapping[str, object]) -> Host:
        """The same host under other settings. Consent stays, so they may come from a model."""
        return replace(self, settings=with_options(self.settings, options))

    def with_named(self, providers: Iterable[str]) -> Host:
        """The same host, with consent to these providers, which the user has named."""
        named = frozenset(name.strip().lower() for name in providers)
        return replace(self, consent=self.consent._replace(named=named))

    @property
    def plugins(self) -> Plugins:
        if self._shared.plugins is None:
            from lcc._plugins.loading import Plugins

            self._shared.plugins = Plugins(self.settings.plugin_timeout)
        return self._shared.plugins

    def settings_of(self, plugin: Plugin) -> PluginSettings:
        """A plugin's own settings, with the user's values in place of its defaults."""
        try:
            self._check_keys(plugin)
            return settings_of_plugin(self.settings, plugin.name, plugin.info.settings)
        except InputError as error:
            self.forgive(error)
            return plugin.info.settings

    def _check_keys(self, plugin: Plugin) -> None:
        """Plugins of one name share a table, so a key is only wrong if none of them has it."""
        from lcc._plugins.loading import GROUPS

        unknown = set(self.settings.plugins.get(plugin.name, ())) - set(plugin.info.settings)
        for kind in GROUPS:
            if unknown and plugin.name in self.plugins.names(kind):
                unknown -= set(self.plugins.load(kind, plugin.name).info.settings)
        if unknown:
            raise InputError(
                f"bad setting for the plugin '{plugin.name}': {min(unknown)}: "
                "there is no such setting"
            )

    def forgive(self, fault: InputError) -> None:
        """Note a bad setting if this host is forgiving, and otherwise raise it."""
        if not self.forgiving:
            raise fault
        if str(fault) not in self._shared.setting_faults:
            self._shared.setting_faults.append(str(fault))

    @property
    def setting_faults(self) -> list[str]:
        return self._shared.setting_faults

    def notify(self, notice: str) -> None:
        """Keep something that the user should hear of besides the result."""
        self._shared.notices.append(notice)

    def take_notices(self) -> tuple[str, ...]:
        """The notices so far, for whoever shows them. Those about settings hold, and so repeat."""
        notices = [f"{fault}; using the default" for fault in self.setting_faults]
        notices += self._shared.notices
        self._shared.notices.clear()
        return tuple(dict.fromkeys(notices))
