"""A provider's way to the one endpoint that it declared. It counts what goes out."""

from __future__ import annotations

import json
import threading
from collections.abc import Mapping
from ipaddress import ip_address
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from lcc._core.errors import ConsentError, LccError

if TYPE_CHECKING:
    import httpx


def is_loopback(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _new_client(endpoint: str) -> httpx.Client:
    import ssl

    import httpx

    verify: ssl.SSLContext | bool = True
    if urlsplit(endpoint).scheme == "http":
        # It trusts no certificate. Loading the usual ones takes longer than a small pass.
        verify = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # A proxy from the environment would take loopback traffic off the machine.
    return httpx.Client(verify=verify, trust_env=not is_loopback(endpoint))


class NotSent(LccError):
    """In a dry run, `Connection.post` records the body and raises this."""


class Connection:
    """Safe to use from several threads. A provider that uses it depends on httpx."""

    def __init__(self, name: str, endpoint: str, *, dry_run: bool = False) -> None:
        try:
            parts = urlsplit(endpoint)
            port = f":{parts.port}" if parts.port else ""
        except ValueError as error:
            raise ConsentError(f"the address of '{name}' is not a URL: {error}") from error
        secure = parts.scheme == "https" or (parts.scheme == "http" and is_loopback(endpoint))
        if not (secure and parts.hostname):
            raise ConsentError(f"the address of '{name}' must be https://, except on loopback")
        self.origin = f"{parts.scheme}://{parts.hostname}{port}"
        self.requests = 0
        self.bytes_sent = 0
        self.withheld: list[str] = []
        self._endpoint = endpoint.rstrip("/")
        self._dry_run = dry_run
        self._client: httpx.Client | None = None
        self._lock = threading.Lock()

    def post(
        self, path: str, body: object, *, headers: Mapping[str, str] = {}, timeout: float = 10
    ) -> httpx.Response:
        """POST `body` as JSON to `path` under the endpoint. Redirects are not followed."""
        # APIs refuse lone surrogates, even escaped.
        content = json.dumps(body, ensure_ascii=False).encode(errors="replace")
        with self._lock:
            if self._dry_run:
                self.withheld.append(content.decode())
                raise NotSent("a dry run sends nothing")
            if self._client is None:
                self._client = _new_client(self._endpoint)
            self.requests += 1
            self.bytes_sent += len(content)
        return self._client.post(
            f"{self._endpoint}/{path.lstrip('/')}",
            content=content,
            headers={"Content-Type": "application/json", **headers},
            timeout=timeout,
        )

    def close(self) -> None:
        if self._client:
            self._client.close()
