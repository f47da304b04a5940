"""Validate `config.toml` and the variables with pydantic-settings."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, get_type_hints

from pydantic import ConfigDict, ValidationError, create_model
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsError

from lcc._contracts import PluginSettings
from lcc._errors import InputError
from lcc._settings import Settings, config_file

_SQLITE = "sqlite:///"
_PLAINER = {
    "extra_forbidden": "there is no such setting",
    "tuple_type": 'it takes a list, such as ["a", "b"]',
}
_PATH_SETTINGS = ("stash", "stash_dir", "data_dir", "specialist_model")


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
    def cause(found: Mapping[str, Any]) -> str:
        what = _PLAINER.get(found["type"], found["msg"])
        return f"{'.'.join(map(str, found['loc']))}: {what}"

    return "; ".join(map(cause, error.errors()))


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
        scheme = _SQLITE * value.startswith(_SQLITE)
        place = value.removeprefix(scheme)
        if "://" not in place and not place.startswith("~"):
            config[name] = scheme + str(path.parent / place)  # the same from any working folder
    return config


def validate_settings() -> dict[str, Any]:
    """The values that the variables and the config file give, with their types."""
    types = get_type_hints(Settings)
    definitions: dict[str, Any] = {f.name: (types[f.name], None) for f in fields(Settings)}
    del definitions["disable_network"]  # a variable must not switch the file's choice off
    model = create_model("Settings", __base__=_Layers, **definitions)
    model.model_config["validate_default"] = False
    model.model_rebuild(force=True)
    config = _read_config()
    disabled = config.pop("disable_network", False) is not False
    try:
        given = model(**config)
    except ValidationError as error:
        where = f"in {config_file()} or an LCC_ variable"
        raise InputError(f"bad setting {where}: {_causes(error)}") from error
    except SettingsError as error:
        raise InputError(f'{error}. A list in a variable is JSON, such as ["Read"]') from error
    values = {name: getattr(given, name) for name in given.model_fields_set}
    return values | {"disable_network": disabled}


def validate_plugin_settings(
    name: str, defaults: PluginSettings, given: Mapping[str, Any]
) -> PluginSettings:
    definitions: dict[str, Any] = {key: (type(value), value) for key, value in defaults.items()}
    model = create_model(name, __config__=ConfigDict(extra="forbid"), **definitions)
    try:
        return dict(model(**given))
    except ValidationError as error:
        raise InputError(f"bad setting for the plugin '{name}': {_causes(error)}") from error
