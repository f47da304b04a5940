"""Find plugins by name, import only those that are asked for, and name them when they fail."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import EntryPoint, distributions
from typing import TYPE_CHECKING, Any, Literal

import pluggy
from stevedore.extension import ExtensionManager

from lcc._core.contracts import API_VERSION, PluginInfo
from lcc._core.errors import InputError, LccError, PluginError
from lcc._plugins import hookspecs

if TYPE_CHECKING:
    from lcc._core.contracts import PluginSettings
    from lcc._plugins.settings import Settings

Kind = Literal["reader", "provider", "stash", "reporter"]

GROUPS: dict[Kind, str] = {
    "reader": "lcc.readers",
    "provider": "lcc.providers",
    "stash": "lcc.stashes",
    "reporter": "lcc.reporters",
}
_MAIN_HOOK: dict[Kind, str] = {
    "reader": "lcc_read_document",
    "provider": "lcc_rank_blocks",
    "stash": "lcc_open_stash",
    "reporter": "lcc_render_report",
}


_REMEDY = "Check the name, or install its distribution beside lcc"
_REMEDIES = dict.fromkeys(("jev", "laya"), "Install lcc-providers-jev, the bundle's extra 'jev'")


def distribution_of(entry: EntryPoint) -> str:
    return f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.value


class Plugin:
    """A loaded plugin. Each has a manager of its own, so none can wrap another's hooks."""

    def __init__(self, kind: Kind, entry: EntryPoint, implementation: object) -> None:
        self.kind, self.name, self.entry = kind, entry.name, entry
        self._manager = pluggy.PluginManager("lcc")
        self._manager.add_hookspecs(hookspecs)
        with self.blamed():
            self._manager.register(implementation, entry.name)
            self._manager.check_pending()
        for hook in ("lcc_describe_plugin", _MAIN_HOOK[kind]):
            if not getattr(self._manager.hook, hook).get_hookimpls():
                raise self.fault(f"does not implement {hook}")
        info = self.call("lcc_describe_plugin")
        if not isinstance(info, PluginInfo):
            raise self.fault("returned no PluginInfo from lcc_describe_plugin")
        if info.api != API_VERSION:
            raise self.fault(f"is for plugin API {info.api}, and this lcc has API {API_VERSION}")
        self.info = info
        self.settings: PluginSettings = info.settings

    def fault(self, what: str) -> PluginError:
        return PluginError(f"the {self.kind} '{self.name}' ({distribution_of(self.entry)}) {what}")

    @contextmanager
    def blamed(self, *expected: type[Exception]) -> Iterator[None]:
        """Name this plugin for whatever it raises, apart from lcc's errors and `expected`."""
        try:
            yield
        except (Exception, SystemExit) as error:
            if isinstance(error, (LccError, *expected)):
                raise
            raise self.fault(f"failed: {type(error).__name__}: {error}") from error

    def call(self, hook: str, /, *expected: type[Exception], **arguments: object) -> Any:
        with self.blamed(*expected):
            return getattr(self._manager.hook, hook)(**arguments)


class _Importer(ExtensionManager[object]):
    """Loads one given entry point, which bypasses stevedore's disk cache: that can be stale."""

    def __init__(self, entry: EntryPoint) -> None:
        self._entry = entry
        self.failure: BaseException | None = None
        try:
            super().__init__(entry.group, on_load_failure_callback=self._note_failure)
        except (AssertionError, SystemExit) as error:  # stevedore lets these two through
            self.failure = error

    def list_entry_points(self) -> list[EntryPoint]:
        return [self._entry]

    def _note_failure(self, _manager: object, _entry: object, error: BaseException) -> None:
        self.failure = error


def _find_entries() -> tuple[list[EntryPoint], list[str]]:
    """lcc's entry points by name, and the distributions whose own could not be read.

    `entry_points()` would fail for all of them if any other package's file is broken.
    """
    entries: dict[tuple[str, str, str], EntryPoint] = {}
    unreadable = []
    for distribution in distributions():
        try:
            if "[lcc." in (distribution.read_text("entry_points.txt") or ""):
                for entry in distribution.entry_points:
                    # A distribution that is on the path twice has its plugins once.
                    entries.setdefault((entry.name, entry.group, entry.value), entry)
        except (TypeError, ValueError, OSError):
            unreadable.append(str(distribution.name))
    return [entries[key] for key in sorted(entries)], unreadable


class Plugins:
    """The installed plugins."""

    def __init__(self, settings: Settings, setting_faults: list[str] | None = None) -> None:
        self._settings, self._setting_faults = settings, setting_faults
        self._entries, self.unreadable = _find_entries()
        self._loaded: dict[tuple[Kind, str], Plugin | PluginError] = {}

    def entries(self, kind: Kind) -> list[EntryPoint]:
        return [entry for entry in self._entries if entry.group == GROUPS[kind]]

    def names(self, kind: Kind) -> list[str]:
        return list(dict.fromkeys(entry.name for entry in self.entries(kind)))

    def load(self, kind: Kind, name: str) -> Plugin:
        if (kind, name) not in self._loaded:
            try:
                self._loaded[kind, name] = self._import(kind, self._only_entry(kind, name))
            except PluginError as error:
                self._loaded[kind, name] = error
        loaded = self._loaded[kind, name]
        if isinstance(loaded, PluginError):
            raise loaded
        return loaded

    def _only_entry(self, kind: Kind, name: str) -> EntryPoint:
        found = [entry for entry in self.entries(kind) if entry.name.lower() == name.lower()]
        if not found:
            raise InputError(
                f"no {kind} named '{name}' is installed (there are: "
                f"{', '.join(self.names(kind)) or 'none'}). {_REMEDIES.get(name, _REMEDY)}"
            )
        if len(found) > 1:
            owners = " and ".join(map(distribution_of, found))
            raise PluginError(f"{owners} each have a {kind} named '{name}'. Uninstall one")
        return found[0]

    def _configured(self, plugin: Plugin) -> Plugin:
        try:
            plugin.settings = self._settings.of_plugin(plugin.name, plugin.info.settings)
        except InputError as error:
            if self._setting_faults is None:
                raise
            self._setting_faults.append(str(error))
        return plugin

    def _import(self, kind: Kind, entry: EntryPoint) -> Plugin:
        done: list[_Importer] = []
        # A daemon thread is the portable way to give up on an import that hangs.
        worker = threading.Thread(target=lambda: done.append(_Importer(entry)), daemon=True)
        worker.start()
        worker.join(self._settings.plugin_timeout)
        if done and not done[0].failure:
            return self._configured(Plugin(kind, entry, done[0].extensions[0].plugin))
        if done:
            cause = f"{type(done[0].failure).__name__}: {done[0].failure}"
        else:
            cause = f"its import took over {self._settings.plugin_timeout:g} s (plugin_timeout)"
        raise PluginError(
            f"the {kind} '{entry.name}' ({distribution_of(entry)}) failed to load: {cause}"
        )
