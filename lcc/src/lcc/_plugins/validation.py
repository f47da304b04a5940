"""Validate `config.toml`, the variables and flags with pydantic-settings."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import fields
from difflib import get_close_matches
from typing import Any, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError, create_model
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsError

from lcc._core.contracts import PluginSettings
from lcc._core.errors import InputError
from lcc._plugins.settings import Settings, config_file

_SQLITE = "sqlite:///"
_PLAINER = {
    "extra_forbidden": "there is no such setting",
    "tuple_type": 'it takes a list, such as ["a", "b"]',
}
_PATH_SETTINGS = ("stash", "stash_dir", "data_dir", "specialist_model")
_NAMES = [setting.name for setting in fields(Settings) if setting.name != "disable_network"]
"""Those that a variable can set. None may switch the file's `disable_network` off."""


class _Layers(BaseSettings, env_prefix="LCC_", env_ignore_empty=True, extra="forbid"):
    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # No dotenv: a cloned repository must not be able to set anything.
        return env_settings, init_settings


def _causes(error: ValidationError) -> str:
    causes = []
    for found in error.errors():
        what = _PLAINER.get(found["type"], found["msg"])
        where = ".".join(map(str, found["loc"]))
        causes.append(f"{where}: {what}" if where else what)
    return "; ".join(causes)


def _read_config() -> dict[str, Any]:
    path = config_file()
    try:
        config = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is not readable as UTF-8 TOML: {error}") from error
    for name in _PATH_SETTINGS:
        value = config.get(name)
        if not (isinstance(value, str) and value):
            continue
        scheme = _SQLITE if value.startswith(_SQLITE) else ""
        place = value.removeprefix(scheme)
        if "://" not in place and not place.startswith("~"):
            config[name] = scheme + str(path.parent / place)  # the same from any working folder
    return config


def _validate(names: Collection[str], config: Mapping[str, Any]) -> dict[str, Any]:
    """The values of these settings, from the variables and else from `config`."""
    types = get_type_hints(Settings)
    definitions: dict[str, Any] = {name: (types[name], None) for name in names}
    model = create_model("Settings", __base__=_Layers, **definitions)
    model.model_config["validate_default"] = False
    model.model_rebuild(force=True)
    try:
        given = model(**config)
    except ValidationError as error:
        where = f"in {config_file()} or an LCC_ variable"
        raise InputError(f"bad setting {where}: {_causes(error)}") from error
    except SettingsError as error:
        raise InputError(f'{error}. A list in a variable is JSON, such as ["Read"]') from error
    return {name: getattr(given, name) for name in given.model_fields_set}


def validate_settings() -> dict[str, Any]:
    """The values that the variables and the config file give, with their types."""
    config = _read_config()
    disabled = config.pop("disable_network", False) is not False
    return _validate(_NAMES, config) | {"disable_network": disabled}


def salvage_settings() -> dict[str, Any]:
    """Those of the same values that are sound, when `validate_settings` has refused them."""
    try:
        config = _read_config()
    except InputError:
        config = {}
    values: dict[str, Any] = {}
    for name in _NAMES:
        with suppress(InputError):
            value = _validate([name], {name: config[name]} if name in config else {})
            Settings(**values | value)
            values |= value
    allowed = config.get("disable_network") is False
    return values | {"disable_network": not allowed and _may_forbid_the_network()}


def _may_forbid_the_network() -> bool:
    """Whether a faulty config file might mean to say so. A typo must not open the network."""
    try:
        text = config_file().read_bytes().replace(b"\0", b"").decode(errors="replace")
    except FileNotFoundError:
        return False
    except OSError:
        return True
    return bool(get_close_matches("disable_network", re.findall(r"[\w-]+", text.lower())))


def convert(name: str, value: object, kind: Any) -> Any:
    """A value that a caller gave in another type than `kind`, such as "false" for `False`."""
    try:
        converted = TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        raise InputError(f"bad value for {name}: {_causes(error)}") from error
    if isinstance(value, bool) and not isinstance(converted, bool):
        raise InputError(f"bad value for {name}: it takes a number, not {value}")
    return converted


def validate_plugin_settings(
    name: str, defaults: PluginSettings, given: Mapping[str, Any]
) -> PluginSettings:
    definitions: dict[str, Any] = {key: (type(value), value) for key, value in defaults.items()}
    model = create_model(name, __config__=ConfigDict(extra="forbid"), **definitions)
    try:
        return dict(model(**given))
    except ValidationError as error:
        raise InputError(f"bad setting for the plugin '{name}': {_causes(error)}") from error
