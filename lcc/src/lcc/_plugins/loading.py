"""Load plugins by kind and name, hold them to the API, and name them when they fail."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import EntryPoint, PackageNotFoundError, metadata
from inspect import isroutine
from types import ModuleType
from typing import Any, Literal

import pluggy

from lcc._core.contracts import API_VERSION, PluginInfo
from lcc._core.errors import InputError, LccError, PluginError
from lcc._plugins import hookspecs
from lcc._plugins.discovery import ImportFailure, Index, distribution_of, import_plugin

Kind = Literal["client", "reader", "provider", "stash", "reporter"]

GROUPS: dict[Kind, str] = {
    "client": "lcc.clients",
    "reader": "lcc.readers",
    "provider": "lcc.providers",
    "stash": "lcc.stashes",
    "reporter": "lcc.reporters",
}
_AUTO_GROUP = "lcc.auto"
"""Providers that `auto` may pick name themselves here too, so that no other is imported for it."""
_MAIN_HOOK: dict[Kind, str] = {
    "client": "lcc_list_sessions",
    "reader": "lcc_read_document",
    "provider": "lcc_rank_blocks",
    "stash": "lcc_open_stash",
    "reporter": "lcc_render_report",
}


def _specs_of(names: list[str]) -> ModuleType:
    """The specifications of these hooks alone. Reading them all is most of loading a plugin."""
    specs = ModuleType(hookspecs.__name__)
    for name in ("lcc_describe_plugin", *names):
        if name.startswith("lcc_") and hasattr(hookspecs, name):
            setattr(specs, name, getattr(hookspecs, name))
    return specs


class _Manager(pluggy.PluginManager):
    def parse_hookimpl_opts(self, plugin: object, name: str) -> pluggy.HookimplOpts | None:
        """Pass over what is plainly no hook. pluggy is slow to look at each name."""
        if name.startswith("__"):
            return None
        if isinstance(plugin, ModuleType) and not isroutine(vars(plugin).get(name)):
            return None
        return super().parse_hookimpl_opts(plugin, name)


class Plugin:
    """A loaded plugin. Each has a manager of its own, so none can wrap another's hooks."""

    def __init__(self, kind: Kind, entry: EntryPoint, implementation: object) -> None:
        self.kind = kind
        self.name = entry.name
        self._entry = entry
        self._manager = _Manager("lcc")
        with self.blamed():
            self._manager.register(implementation, entry.name)
            self._manager.add_hookspecs(_specs_of(dir(self._manager.hook)))
            self._manager.check_pending()
        for hook in ("lcc_describe_plugin", _MAIN_HOOK[kind]):
            if not self.implements(hook):
                raise self.fault(f"does not implement {hook}")
        info = self.call("lcc_describe_plugin")
        if not isinstance(info, PluginInfo):
            raise self.fault("returned no PluginInfo from lcc_describe_plugin")
        if info.api != API_VERSION:
            raise self.fault(f"is for plugin API {info.api}, and this lcc has API {API_VERSION}")
        self.info = info

    def implements(self, hook: str) -> bool:
        caller = getattr(self._manager.hook, hook, None)
        return caller is not None and bool(caller.get_hookimpls())

    def fault(self, what: str) -> PluginError:
        """Make an error that says what this plugin did wrong."""
        return PluginError(f"the {self.kind} '{self.name}' ({distribution_of(self._entry)}) {what}")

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
        if not self.implements(hook):
            return None
        with self.blamed(*expected):
            return getattr(self._manager.hook, hook)(**arguments)


class Plugins:
    """The installed plugins. Each is loaded once, and one that failed is not tried again."""

    def __init__(self, import_seconds: float) -> None:
        self._import_seconds = import_seconds
        self._index = Index()
        self._loaded: dict[tuple[Kind, str], Plugin | PluginError] = {}

    def entries(self, kind: Kind) -> list[EntryPoint]:
        return sorted(self._index.entry_points(GROUPS[kind]), key=lambda entry: entry.name)

    def names(self, kind: Kind) -> list[str]:
        return sorted({entry.name for entry in self.entries(kind)})

    def auto_names(self) -> list[str]:
        """The providers that offer themselves to `auto`."""
        offered = {entry.name for entry in self._index.entry_points(_AUTO_GROUP)}
        return sorted(offered.intersection(self.names("provider")))

    def load(self, kind: Kind, name: str) -> Plugin:
        """Load a plugin by its name in any letter case, or by an alias."""
        entries = [entry for entry in self.entries(kind) if entry.name.lower() == name.lower()]
        if not entries:
            return self._load_by_alias(kind, name)
        key = (kind, entries[0].name)
        if key not in self._loaded:
            try:
                self._loaded[key] = self._import(kind, entries)
            except PluginError as error:
                self._loaded[key] = error
        loaded = self._loaded[key]
        if isinstance(loaded, PluginError):
            raise loaded
        return loaded

    def _import(self, kind: Kind, entries: list[EntryPoint]) -> Plugin:
        entry = entries[0]
        if len(entries) > 1:
            owners = " and ".join(map(distribution_of, entries))
            raise PluginError(f"{owners} each have a {kind} named '{entry.name}'. Uninstall one")
        try:
            found = import_plugin(self._index, entry.group, entry.name, self._import_seconds)
        except ImportFailure as failure:
            raise PluginError(
                f"the {kind} '{entry.name}' ({distribution_of(entry)}) failed to load: {failure}"
            ) from failure
        return Plugin(kind, entry, found)

    def _load_by_alias(self, kind: Kind, alias: str) -> Plugin:
        """An alias begins with its plugin's name, so that no other plugin is imported to ask."""
        names = self.names(kind)
        for name in names:
            if alias.lower().startswith(name.lower()):
                with suppress(PluginError):
                    plugin = self.load(kind, name)
                    if alias.lower() in plugin.info.aliases:
                        return plugin
        raise InputError(
            f"no {kind} named '{alias}' is installed (there are: {', '.join(names) or 'none'}). "
            f"Check the name, or install {_remedy(alias)}"
        )


def _remedy(name: str) -> str:
    """What to install for a missing plugin. An extra of the bundle may have its name."""
    with suppress(PackageNotFoundError):
        if name in metadata("lcc-bundle").get_all("Provides-Extra", []):
            return f"lcc with its extra '{name}'"
    return "its distribution beside lcc"
