"""Ask `POST /v1/systemone`, with the official client's retries, under one deadline.

No message here quotes a reply or an exception's text: either may repeat the request or the key.
"""

from __future__ import annotations

import time
from collections.abc import Mapping

import httpx

from lcc.plugin import Connection, seconds_before_retry

_RETRIES = 2
_TIMEOUT_SECONDS = 10.0

_CAUSES = {
    402: "the account has no credits (402)",
    403: "access was refused (403)",
    408: "the request timed out (408)",
    429: "the rate limit was hit (429)",
}


class Failure(Exception):
    """A request got no answers. The message gives the cause, for the report."""


class BatchFailure(Failure):
    """The fault may lie with this batch, so the others are still worth sending."""


class BatchTooLarge(BatchFailure):
    """The batch is over the service's token limit."""


class ServiceFailure(Failure):
    """No other batch would fare better."""


class _TemporaryFailure(ServiceFailure):
    """The same request may succeed after a wait."""

    def __init__(self, cause: str, headers: Mapping[str, str] = {}) -> None:
        super().__init__(cause)
        self.headers = headers
        """Those of the response, which may say how long to wait."""


class Client:
    def __init__(self, connection: Connection, key: str, key_variable: str, seconds: float) -> None:
        """`seconds` is for all requests together. `key_variable` is named if the key is refused."""
        self._connection = connection
        self._key_variable = key_variable
        self._deadline = time.monotonic() + seconds
        self._headers = {"Accept": "application/json", "User-Agent": "lcc"}
        if key:
            self._headers["Authorization"] = f"Bearer {key}"

    @property
    def seconds_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0)

    def ask(self, body: object) -> Mapping[str, object]:
        """Return the `answers` of the reply, unchecked, or raise the last `Failure`."""
        last_failure = ServiceFailure("the deadline passed before it timed out or answered")
        for attempt in range(_RETRIES + 1):
            timeout = min(self.seconds_left, _TIMEOUT_SECONDS)
            if timeout == 0:
                break
            try:
                return self._ask_once(body, timeout)
            except _TemporaryFailure as failure:
                last_failure = failure
                wait = seconds_before_retry(attempt, failure.headers)
            if attempt == _RETRIES or wait >= self.seconds_left:
                break
            time.sleep(wait)
        raise last_failure

    def _ask_once(self, body: object, timeout: float) -> Mapping[str, object]:
        try:
            response = self._connection.post(
                "/v1/systemone", body, headers=self._headers, timeout=timeout
            )
        except httpx.TimeoutException:
            raise _TemporaryFailure("the request timed out") from None
        except httpx.HTTPError as error:
            cause = f"cannot reach {self._connection.origin} ({type(error).__name__})"
            raise _TemporaryFailure(cause) from None
        if not response.is_success:
            raise self._failure_for(response)
        return _answers_in(response)

    def _failure_for(self, response: httpx.Response) -> Failure:
        """Return the failure that an unsuccessful response stands for."""
        status = response.status_code
        if status == 413 or (status == 400 and b"max_tokens_exceeded" in response.content):
            # A larger batch is halved and sent again, so only a batch of one reports this.
            return BatchTooLarge("one excerpt alone is over the token limit (max_tokens_exceeded)")
        if status == 403 and response.content.lstrip().startswith(b"<"):
            return BatchFailure(
                "a firewall rejected the request's content (an HTML 403); the key is not at fault"
            )
        if 300 <= status < 400:
            return ServiceFailure(f"the server redirects ({status}), which is not followed")
        if status == 401:
            return ServiceFailure(f"the API key was refused (401); check {self._key_variable}")
        if status >= 500:
            cause = f"the server failed ({status})"
            return _TemporaryFailure(cause, response.headers)

        cause = _CAUSES.get(status, f"the request was rejected ({status})")
        if status in (408, 429):
            return _TemporaryFailure(cause, response.headers)
        if status in (400, 422):
            return BatchFailure(cause)
        return ServiceFailure(cause)


def _answers_in(response: httpx.Response) -> Mapping[str, object]:
    try:
        answers = response.json()["answers"]
    except (ValueError, KeyError, TypeError, RecursionError):
        answers = None
    if not isinstance(answers, dict):
        raise BatchFailure("the reply was not JSON with answers")
    return answers
