"""The address of a model's API, and the key that is meant for it."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from lcc._core.connection import is_loopback
from lcc._core.errors import InputError

if TYPE_CHECKING:
    from lcc._analysis.trial.apis import Api

_DEFAULT_PORTS = {"https": 443, "http": 80}


@dataclass(frozen=True)
class Endpoint:
    api: Api
    url: str
    """What stands before the API's own path."""
    key: str = field(repr=False)
    key_variable: str
    """Where the key is from. Empty if none is sent."""

    @property
    def is_local(self) -> bool:
        return is_loopback(self.url)


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _origin(url: str) -> tuple[str, str | None, int | None]:
    try:
        parts = urlsplit(url)
        return parts.scheme, parts.hostname, parts.port or _DEFAULT_PORTS.get(parts.scheme)
    except ValueError as error:
        raise InputError(f"the API's address is not a URL: {error}") from error


def find_endpoint(api: Api, url: str, key_variable: str) -> Endpoint:
    """Return the endpoint for the user's options, either of which may be empty.

    The usual key goes only where the API's own SDK would send it, unless the user names it.
    """
    usual_url = _variable(api.url_variable) or api.default_url
    url = url or usual_url
    is_usual = _origin(url) == _origin(usual_url)
    parts = urlsplit(url)
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError("give the API's address with no password or query; for a key, --key-env")

    if key_variable and not _variable(key_variable):
        # The name is not repeated, since a user may have given the key itself.
        raise InputError("--key-env takes the name of a variable that is set, and this one is not")
    if is_usual and not key_variable:
        key_variable = next(filter(_variable, api.key_variables), "")
        if not key_variable and _origin(url) == _origin(api.default_url):
            raise InputError(f"{parts.hostname} needs a key; set {api.key_variables[0]}")
    key = _variable(key_variable) if key_variable else ""
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise InputError(f"{key_variable} holds characters that no key has")
    base = parts._replace(path=api.base_of(parts.path.rstrip("/")))
    return Endpoint(api, base.geturl(), key, key_variable)
