"""Gather the settings: a flag beats an `LCC_*` variable, which beats `config.toml`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import MISSING, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs

from lcc._core.errors import InputError
from lcc._plugins.settings import Settings, check_range
from lcc._plugins.validation import STRINGS, TABLES, validate, validate_variable, variable

if TYPE_CHECKING:
    from lcc._core.contracts import PluginSettings

_FIELDS = {setting.name: setting for setting in fields(Settings)}
_KIND_BY_DEFAULT: dict[type, object] = {tuple: STRINGS, type(None): float, type(MISSING): TABLES}
_SQLITE = "sqlite:///"
_FROM_VARIABLE = object()
_PLAIN_NO = ("", "0", "false", "no", "off")


def config_file() -> Path:
    return Path(platformdirs.user_config_dir("lcc", False), "config.toml")


def _value_of(name: str, given: object) -> Any:
    """Validate one of the host's settings. Every source of settings goes through here."""
    if name not in _FIELDS:
        raise InputError(f"{name}: there is no such setting")
    default = type(_FIELDS[name].default)
    kind = _KIND_BY_DEFAULT.get(default, default)
    if given is _FROM_VARIABLE:
        value = validate_variable(name, kind)
    else:
        value = validate(name, given, kind)
    check_range(name, value)
    if name in ("provider", "fold") or name.endswith("_mode"):
        return value.strip().lower()
    return value


def _check_modes(layer: Mapping[str, Any]) -> None:
    """Refuse one provider's mode beside another provider, since one of them would be ignored."""
    chosen = layer.get("provider", "auto")
    for owner in _providers_with_a_mode(layer):
        if chosen not in ("auto", owner):
            raise InputError(f"a {owner} mode goes with the provider {owner}, and no other")


def _providers_with_a_mode(layer: Mapping[str, Any]) -> list[str]:
    return [name.removesuffix("_mode") for name in layer if name.endswith("_mode") and layer[name]]


def with_options(settings: Settings, options: Mapping[str, object]) -> Settings:
    """Lay a caller's options over the settings. An option of `None` was not given."""
    values = {}
    for name, given in options.items():
        if name not in _FIELDS:
            raise InputError(f"there is no option named {name}")
        if given is not None:
            values[name] = _value_of(name, given)
    _check_modes(values)
    if sum(["reduce" in values, bool(values.get("max_tokens")), bool(values.get("deep"))]) > 1:
        raise InputError("give one target: --reduce, --max-tokens or --deep")
    if "reduce" in values or values.get("max_tokens"):
        values["deep"] = False
    if "reduce" in values or values.get("deep"):
        values["max_tokens"] = 0
    if _providers_with_a_mode(values):
        values.setdefault("provider", "auto")  # a mode given now overrules a standing provider
    return replace(settings, **values)


def _read_config() -> dict[str, Any]:
    path = config_file()
    if not path.exists():
        return {}
    import tomllib

    try:
        config = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is not readable as UTF-8 TOML: {error}") from error
    for name, value in config.items():
        if name in _FIELDS and _FIELDS[name].metadata.get("is_path") and isinstance(value, str):
            config[name] = _relative_to(path.parent, value)
    return config


def _relative_to(folder: Path, location: str) -> str:
    """Anchor a relative path, so that it is the same from any working folder."""
    scheme = _SQLITE if location.startswith(_SQLITE) else ""
    place = location.removeprefix(scheme)
    if not location or "://" in place or place.startswith("~"):
        return location
    return scheme + str(folder / place)


def _may_forbid_the_network() -> bool:
    """Whether a faulty config file might mean to say so. A typo must not open the network."""
    from difflib import get_close_matches

    try:
        data = config_file().read_bytes()
    except FileNotFoundError:
        return False
    except OSError:
        return True
    text = data.replace(b"\0", b"").decode(errors="replace")  # it may be UTF-16
    return bool(get_close_matches("disable_network", re.findall(r"[\w-]+", text.lower())))


def _values_of(given: Mapping[str, object], faults: list[str]) -> dict[str, Any]:
    """The valid ones of these standing settings. What is wrong with the others goes to `faults`."""
    values = {}
    for name, value in given.items():
        try:
            values[name] = _value_of(name, value)
        except InputError as error:
            where = f"LCC_{name.upper()}" if value is _FROM_VARIABLE else config_file()
            faults.append(f"bad setting in {where}: {error}")
    return values


def load_settings(options: Mapping[str, object]) -> tuple[Settings, list[str]]:
    """The settings under a caller's options, and the faults in the variables and the file.

    A setting with a fault counts as not given. A fault in `options` is raised.
    """
    faults = []
    try:
        given = _read_config()
    except InputError as error:
        given = {}
        faults.append(str(error))
    variables = {}
    for name in _FIELDS:
        if variable(name) and name != "disable_network":
            variables[name] = _FROM_VARIABLE
    values = _values_of(given, faults)
    tables = values.get("plugins", {})
    values |= _values_of(variables, faults)
    for plugin, table in tables.items():  # a variable overrules single keys, not whole tables
        values["plugins"][plugin] = table | values["plugins"].get(plugin, {})
    if options.get("provider") is None:  # a provider given now overrules a standing mode
        try:
            _check_modes(values)
        except InputError as error:
            faults.append(str(error))
    if faults and "disable_network" not in values:
        values["disable_network"] = _may_forbid_the_network()
    settings = with_options(Settings(**values), options)
    # Any value but a plain "no" disables it, and a plain "no" does not undo the file's choice.
    if variable("disable_network").lower() not in _PLAIN_NO:
        settings = replace(settings, disable_network=True)
    return settings, faults


def settings_of_plugin(settings: Settings, name: str, defaults: PluginSettings) -> PluginSettings:
    """A plugin's own settings: `[plugins.NAME]`, under `LCC_NAME_KEY`, under a flag."""
    values = dict(defaults)
    table = settings.plugins.get(name, {})
    flags = {}
    for option in settings.provider_options():
        if option.provider == name:
            flags[option.key] = option.value
    for key, default in defaults.items():
        full_name = f"{name}_{key}".replace("-", "_")
        try:
            if key in flags:
                values[key] = validate(full_name, flags[key], type(default))
            elif variable(full_name) and full_name not in _FIELDS:
                values[key] = validate_variable(full_name, type(default))
            elif key in table:
                values[key] = validate(full_name, table[key], type(default))
        except InputError as error:
            cause = str(error).removeprefix(full_name)
            raise InputError(f"bad setting for the plugin '{name}': {key}{cause}") from error
    return values


def setting_variables() -> list[str]:
    return [f"LCC_{name.upper()}" for name in _FIELDS]
