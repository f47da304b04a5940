"""The way to the model: an API, or one of the user's clients. Opening one sends nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from lcc._analysis.trial.apis import APIS
from lcc._analysis.trial.endpoint import find_endpoint
from lcc._core.connection import Connection
from lcc._core.errors import InputError, LccError
from lcc._core.exchanges import Exchange, ExchangeResult
from lcc._plugins.clients import ask, load_client, title_of

if TYPE_CHECKING:
    from lcc._plugins.host import Host

_NAME = "lcc trial"


@dataclass(frozen=True)
class Route:
    name: str
    """The API's or the client's, which is safe to publish."""
    address: str
    description: str
    """Where requests go, for the user who is asked to agree."""
    ask: Callable[[Exchange], ExchangeResult]
    key: str = field(default="", repr=False)


@contextmanager
def to_api(
    host: Host, api: str, url: str, key_variable: str, tell: Callable[[str], None]
) -> Iterator[Route]:
    host.consent.check_network(_NAME)
    if not find_spec("httpx"):
        raise LccError(
            "a trial over an API needs the package httpx; install lcc-host's extra 'trial'"
        )
    from lcc._analysis.trial.calling import Caller

    endpoint = find_endpoint(APIS[api], url, key_variable)
    with closing(Connection(_NAME, endpoint.url)) as connection:
        where = connection.origin
        if endpoint.is_local:
            where += " (on this machine)"
        key = f"the key in {endpoint.key_variable}" if endpoint.key else "no key"
        caller = Caller(endpoint, connection, tell)
        yield Route(api, endpoint.url, f"{where}, with {key}", caller.ask, endpoint.key)


def through_client(host: Host, name: str, folder: Path) -> Route:
    """Return the route through a client, which may keep files in `folder` during the trial."""
    host.consent.check_network(_NAME)
    client = load_client(host, name)
    if not client.implements("lcc_ask_model"):
        raise InputError(f"a trial cannot go through {title_of(client)}; give --api and --url")

    def ask_client(exchange: Exchange) -> ExchangeResult:
        result = ask(host, client, "lcc_ask_model", exchange=exchange, folder=folder)
        if not isinstance(result, ExchangeResult):
            raise client.fault("returned no ExchangeResult from lcc_ask_model")
        return result

    where = f"wherever your {title_of(client)} sends its requests, on its account"
    return Route(client.name, client.name, where, ask_client)
