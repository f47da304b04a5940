"""Ask `POST /v1/systemone`, with the official client's retries, under one deadline.

No message here quotes a reply or an exception's text: either may repeat the request or the key.
"""

from __future__ import annotations

import math
import random
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from lcc.plugin import Connection

_RETRIES, _FIRST_WAIT, _LONGEST_WAIT, _OPERATION_SECONDS = 2, 0.5, 5.0, 10.0
_CAUSES = {
    401: "the API key was refused (401); check {key_variable}",
    402: "the account has no credits (402)",
    403: "access was refused (403)",
    408: "the request timed out (408)",
    429: "the rate limit was hit (429)",
}
_FIREWALL = "a firewall rejected the request's content (an HTML 403); the key is not at fault"


class Failure(Exception):
    def __init__(self, cause: str, *, final: bool = False) -> None:
        super().__init__(cause)
        self.final = final
        """No other batch would fare better."""


class TooLarge(Failure):
    pass


def _hinted_wait(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if 0 <= (seconds := float(headers[name]) / per_second) < math.inf:
                return seconds
    with suppress(KeyError, ValueError):
        if (
            seconds := parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
        ) >= 0:
            return seconds
    return None


class Client:
    def __init__(self, connection: Connection, key: str, key_variable: str, seconds: float) -> None:
        self._connection, self._key_variable = connection, key_variable
        self._headers = {"Accept": "application/json", "User-Agent": "lcc"}
        self._headers |= {"Authorization": f"Bearer {key}"} if key else {}
        self._deadline = time.monotonic() + seconds

    @property
    def seconds_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0)

    def _refusal(self, response: httpx.Response) -> Failure:
        status = response.status_code
        if status == 413 or (status == 400 and b"max_tokens_exceeded" in response.content):
            return TooLarge("one excerpt alone is over the token limit (max_tokens_exceeded)")
        if status == 403 and response.content.lstrip().startswith(b"<"):
            return Failure(_FIREWALL)
        if 300 <= status < 400:
            return Failure(f"the server redirects ({status}), which is not followed", final=True)
        other = "the server failed" if status >= 500 else "the request was rejected"
        cause = _CAUSES.get(status, f"{other} ({status})").format(key_variable=self._key_variable)
        return Failure(cause, final=status not in (400, 422))

    def ask(self, body: object) -> dict[str, Any]:
        """The `answers` of the reply, unchecked."""
        failure = Failure("the deadline passed before it timed out or answered", final=True)
        for attempt in range(_RETRIES + 1):
            if not (timeout := min(self.seconds_left, _OPERATION_SECONDS)):
                break
            hint = None
            try:
                response = self._connection.post(
                    "/v1/systemone", body, headers=self._headers, timeout=timeout
                )
            except httpx.TimeoutException:
                failure = Failure("the request timed out", final=True)
            except httpx.HTTPError as error:
                cause = f"cannot reach {self._connection.origin} ({type(error).__name__})"
                failure = Failure(cause, final=True)
            else:
                if response.is_success:
                    return _answers(response)
                failure, hint = self._refusal(response), _hinted_wait(response.headers)
                if response.status_code not in (408, 429) and response.status_code < 500:
                    break
            backoff = min(_FIRST_WAIT * 2**attempt, _LONGEST_WAIT) * random.uniform(0.75, 1)
            wait = backoff if hint is None else hint
            if attempt == _RETRIES or wait >= self.seconds_left:
                break
            time.sleep(wait)
        raise failure


def _answers(response: httpx.Response) -> dict[str, Any]:
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        if isinstance(answers := response.json()["answers"], dict):
            return answers
    raise Failure("the reply was not JSON with answers")
