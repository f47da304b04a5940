"""The settings and their defaults: flag, then `LCC_*` variable, then `config.toml`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import platformdirs

from lcc._core.errors import InputError

if TYPE_CHECKING:
    from lcc._core.contracts import PluginSettings
    from lcc._core.llms import Prices

T = TypeVar("T")

_OFF = ("", "0", "false", "no", "off")
_FULL_TYPES: dict[type, object] = {tuple: tuple[str, ...], type(None): float}
"""For settings whose default does not show their whole type."""
_ON = ("1", "true", "yes", "on")


def _setting(default: T, help: str) -> T:
    return field(default=default, metadata={"help": help})


@dataclass(frozen=True)
class Settings:
    provider: str = _setting("auto", "Who ranks the blocks. A remote one needs consent too.")
    rules_mode: str = _setting("", "lossless, recoverable or stashed. Makes `auto` use rules.")
    specialist_model: str = _setting("", "A model from `lcc train`, in place of the shipped one.")
    reduce: float = _setting(0.5, "The share of the live context's tokens to remove.")
    max_tokens: int = _setting(0, "The size to get under, in place of `reduce`. 0 is off.")
    min_reduction: float = _setting(0.25, "The share under which a pass is not worth it.")
    preserve_recent: int = _setting(6, "How many of the last texts, calls and results stay.")
    inputs: bool = _setting(False, "Also stash large old tool inputs.")
    keep_regex: tuple[str, ...] = _setting((), "Protect what matches one of these.")
    keep_tool: tuple[str, ...] = _setting((), "Protect the tools that match one of these globs.")
    require_exact_tokens: bool = _setting(False, "Fail with code 3 rather than estimate.")
    stash: str = _setting("", "A folder, `sqlite:///FILE` or `s3://BUCKET/PREFIX`.")
    stash_dir: str = _setting("", "The stash when `stash` is not set. Unset: in the data folder.")
    data_dir: str = _setting("", "Where the stash, ledger, reports and trash are kept.")
    disable_network: bool = _setting(False, "Stop every connection, whatever else is set.")
    model: str = _setting("", "The language model, for inputs that name none that lcc knows.")
    cache_read_price: float | None = _setting(
        None, "A cache read's price, if uncached input costs 1. Unset, it follows the model."
    )
    cache_write_price: float | None = _setting(
        None, "A cache write's price. Unset, it follows the model and the cache's lifetime."
    )
    keep_reports: int = _setting(50, "How many reports of past passes are kept.")
    plugin_timeout: float = _setting(20.0, "Seconds that a plugin's import may take.")
    readers: tuple[str, ...] = _setting(
        ("claude-hook", "claude-code", "codex", "messages"),
        "The readers to try first. The others follow by name, and `text` comes last.",
    )
    plugins: Mapping[str, Mapping[str, Any]] = field(
        default_factory=dict, metadata={"help": "Plugins' own settings, as `[plugins.NAME]`."}
    )

    def __post_init__(self) -> None:
        for name in ("provider", "rules_mode"):
            object.__setattr__(self, name, getattr(self, name).strip().lower())
        for name in ("reduce", "min_reduction"):
            if not 0 <= (share := getattr(self, name)) <= 1:
                raise InputError(f"{name} is {share}; give a share from 0 to 1, such as 0.5")
        for name in ("max_tokens", "preserve_recent", "keep_reports", "cache_write_price"):
            value = getattr(self, name)
            if value is not None and not value >= 0:
                raise InputError(f"{name} is {value}; it cannot be negative")
        for name in ("cache_read_price", "plugin_timeout"):
            value = getattr(self, name)
            if value is not None and not value > 0:
                raise InputError(f"{name} is {value}; it must be above 0")

    @property
    def data_folder(self) -> Path:
        return Path(os.path.expanduser(self.data_dir or platformdirs.user_data_dir("lcc", False)))

    @property
    def network_disabled(self) -> bool:
        """Any value but a plain "no" disables it, and nothing overrides the variable."""
        return self.disable_network or _variable("disable_network").lower() not in _OFF

    @property
    def auto_remote(self) -> bool:
        """Consent comes from the environment alone, never from a file."""
        return _variable("auto_remote").lower() in _ON

    def prices(self, model: str, cache_seconds: int) -> Prices:
        """The prompt cache's prices for a model and lifetime, under those that the user set."""
        from lcc._core.llms import list_prices, model_named

        if not model_named(model).family:
            model = self.model
        prices = list_prices(model, cache_seconds)
        if self.cache_read_price is not None:
            prices = prices._replace(read=self.cache_read_price)
        if self.cache_write_price is not None:
            prices = prices._replace(write=self.cache_write_price)
        return prices

    def of_plugin(self, name: str, defaults: PluginSettings) -> PluginSettings:
        """`[plugins.NAME]`, under `LCC_NAME_KEY`, under a host setting `NAME_KEY`."""
        given = dict(self.plugins.get(name, {}))
        for key in defaults:
            full = f"{name}_{key}".replace("-", "_")
            if value := getattr(self, full, None) or _variable(full):
                given[key] = value
        if all(type(value) is type(defaults.get(key)) for key, value in given.items()):
            return {**defaults, **given}
        from lcc._plugins.validation import validate_plugin_settings

        return validate_plugin_settings(name, defaults, given)


def _variable(name: str) -> str:
    return os.environ.get(f"LCC_{name.upper()}", "").strip()


def config_file() -> Path:
    return Path(platformdirs.user_config_dir("lcc", False), "config.toml")


def checked(name: str, value: Any, kind: Any) -> Any:
    """A caller's value as a `kind`. Importing pydantic takes longer than a whole recall."""
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if type(value) is kind or (kind is float and type(value) is int):
        return value
    is_list = isinstance(value, list | tuple) and all(type(item) is str for item in value)
    if is_list and kind == tuple[str, ...]:
        return tuple(value)
    from lcc._plugins.validation import convert

    return convert(name, value, kind)


def _checked_flags(given: Mapping[str, Any]) -> dict[str, Any]:
    """The flags that were given, with their types. A flag of `None` was not."""
    defaults = {setting.name: setting.default for setting in fields(Settings)}
    flags = {}
    for name, value in given.items():
        if name not in defaults:
            raise InputError(f"there is no option named {name}")
        if value is not None:
            kind = type(defaults[name])
            flags[name] = checked(name, value, _FULL_TYPES.get(kind, kind))
    if "reduce" in flags and flags.setdefault("max_tokens", 0):
        raise InputError("give one target: --reduce or --max-tokens")
    if flags.get("rules_mode"):
        flags.setdefault("provider", "auto")
    return flags


def _standing_values() -> dict[str, Any]:
    """The settings from the variables and the config file."""
    values = {}
    only_strings = True
    for setting in fields(Settings):
        if _variable(setting.name) and setting.name != "disable_network":
            values[setting.name] = _variable(setting.name)
            only_strings = only_strings and type(setting.default) is str
    if only_strings and not config_file().exists():
        return values
    from lcc._plugins.validation import validate_settings

    return validate_settings()


def _check_rules_mode(layer: Mapping[str, Any]) -> None:
    provider = layer.get("provider", "auto").strip().lower()
    if layer.get("rules_mode") and provider not in ("auto", "rules"):
        raise InputError("a rules mode goes with the provider rules, and no other")


def load_settings(given: Mapping[str, Any], faults: list[str] | None = None) -> Settings:
    """Lay the flags over the standing settings. With `faults`, note bad ones there and go on."""
    flags = _checked_flags(given)
    _check_rules_mode(flags)
    try:
        standing = _standing_values()
        if "provider" not in flags:  # a provider given now overrules a standing mode
            _check_rules_mode(standing)
        return Settings(**standing | flags)
    except InputError as error:
        if faults is None:
            raise
        from lcc._plugins.validation import salvage_settings

        settings = Settings(**salvage_settings() | flags)
        faults.append(str(error))
        return settings
