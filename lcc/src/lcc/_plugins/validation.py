"""The one validation of a setting's type, whether a flag, a variable or the file gave it."""

from __future__ import annotations

import os
import sys
from typing import Any

from lcc._core.errors import InputError

STRINGS = tuple[str, ...]
TABLES = dict[str, dict[str, Any]]


def validate(name: str, value: object, kind: Any) -> Any:
    """Return `value` as a `kind`, or raise an `InputError` that names the setting.

    Importing pydantic takes longer than a whole recall, so a value that has its type is passed.
    """
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if kind is float and type(value) is int and abs(value) <= sys.float_info.max:
        return float(value)
    if type(value) is kind:
        return value
    if kind == STRINGS and isinstance(value, list | tuple) and _all_are(str, value):
        return tuple(value)
    if kind == TABLES and isinstance(value, dict) and _all_are(dict, value.values()):
        return value
    if isinstance(value, bool):  # pydantic would take it for 0 or 1
        raise InputError(f"{name}: it does not take {str(value).lower()}")
    return _convert(name, kind, {name: value})


def validate_variable(name: str, kind: Any) -> Any:
    """Return the value of the variable `LCC_NAME` as a `kind`. A list in a variable is JSON."""
    if kind is str:
        return variable(name)
    return _convert(name, kind, {})


def variable(name: str) -> str:
    return os.environ.get(f"LCC_{name.upper()}", "").strip()


def _all_are(kind: type, values: Any) -> bool:
    return all(type(value) is kind for value in values)


def _convert(name: str, kind: Any, given: dict[str, Any]) -> Any:
    """Have pydantic-settings convert the `given` value, or without one, that of the variable."""
    from pydantic import ValidationError, create_model
    from pydantic_settings import BaseSettings, SettingsError

    # No dotenv file is named: a cloned repository must not be able to set anything.
    class OneSetting(BaseSettings, env_prefix="LCC_", protected_namespaces=()):
        pass

    definition: dict[str, Any] = {name: (kind, ...)}
    model = create_model("Setting", __base__=OneSetting, **definition)
    try:
        return getattr(model(**given), name)
    except SettingsError as error:
        raise InputError(f'{name}: a list in a variable is JSON, such as ["Read"]') from error
    except ValidationError as error:
        cause = error.errors()[0]
        if cause["type"] == "tuple_type":
            raise InputError(f'{name}: it takes a list, such as ["a", "b"]') from error
        raise InputError(f"{name}: {cause['msg']}") from error
