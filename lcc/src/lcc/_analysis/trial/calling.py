"""Hold an exchange with a model's API, with the retries that both makers document."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import httpx

from lcc._analysis.trial.arms import Refused
from lcc._analysis.trial.conversation import Masker
from lcc._core.errors import LccError
from lcc._core.exchanges import Ending, Exchange, ExchangeResult
from lcc._core.retries import seconds_before_retry
from lcc._core.text import one_line

if TYPE_CHECKING:
    from lcc._analysis.trial.apis import Response
    from lcc._analysis.trial.endpoint import Endpoint
    from lcc._core.connection import Connection

_RETRIES = 4
_LONGEST_WAIT_SECONDS = 120
_TIMEOUT_SECONDS = 600
_LOCAL_TIMEOUT_SECONDS = 3600
"""A model on a CPU can take long over a full context."""
_MESSAGE_CHARACTERS = 300

_TOO_LONG = re.compile(r"(?i)(?:prompt|input) is too long|context[ _](?:length|size|window|limit)")
_OUT_OF_CREDIT = re.compile(r"insufficient_quota|spend_limit")
"""These come as a 429 too, and no wait ends them."""
_CAUSES = {
    402: "the account cannot be billed",
    403: "access was refused",
    404: "there is no such model or path; check --model, --url and --api",
    408: "the request timed out",
    429: "a rate or spending limit was hit",
    529: "the API is overloaded",
}


class _TooLong(Exception):
    pass


class _Temporary(LccError):
    """The same request may succeed after a wait."""

    def __init__(self, cause: str, headers: Mapping[str, str] = {}) -> None:
        super().__init__(cause)
        self.headers = headers


class Caller:
    def __init__(
        self, endpoint: Endpoint, connection: Connection, tell: Callable[[str], None]
    ) -> None:
        """`tell` shows the user why there is a wait."""
        self._endpoint = endpoint
        self._api = endpoint.api
        self._connection = connection
        self._tell = tell
        self._takes_old_limit = False

    def ask(self, exchange: Exchange) -> ExchangeResult:
        """Send the prompt, and answer the model's calls until it replies or the exchange ends."""
        body = self._api.request(exchange)
        result = ExchangeResult()
        while True:
            try:
                response = self._send_with_retries(body)
            except _TooLong:
                return result._replace(text="", ending=Ending.TOO_LONG)
            result = ExchangeResult(
                text=response.text,
                ending=Ending.CUT_OFF if response.is_cut_off else Ending.DONE,
                responses=result.responses + 1,
                input_tokens=result.input_tokens + response.input_tokens,
                cached_tokens=result.cached_tokens + response.cached_tokens,
                output_tokens=result.output_tokens + response.output_tokens,
            )
            answered = []
            for call in response.calls:
                text = exchange.answer_call(call.name, call.arguments)
                if text is not None:
                    answered.append((call, text))
            if response.is_cut_off or not answered or len(answered) < len(response.calls):
                return result
            body["messages"] += [response.message, *self._api.results(answered)]

    def _send_with_retries(self, body: dict[str, Any]) -> Response:
        attempt = 0
        while True:
            try:
                return self._send(body)
            except _Temporary as failure:
                wait = seconds_before_retry(attempt, failure.headers)
                if wait > _LONGEST_WAIT_SECONDS:
                    raise LccError(f"{failure}; it asks for a wait of {wait:,.0f} s") from None
                if attempt == _RETRIES:
                    raise LccError(f"{failure}, {_RETRIES + 1} times in a row") from None
                self._tell(f"Trying again in {wait:.1f} s: {failure}.")
            time.sleep(wait)
            attempt += 1

    def _send(self, body: dict[str, Any]) -> Response:
        if self._takes_old_limit and "max_completion_tokens" in body:
            body["max_tokens"] = body.pop("max_completion_tokens")
        reply = self._post(body)
        if reply.is_success:
            try:
                return self._api.response(reply.json())
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                raise LccError(
                    f"the reply is not one of the API '{self._api.name}'; check --url and --api"
                    f"{self._quote(reply)}"
                ) from None
        # OpenAI's newer models refuse the old name, and some compatible servers the new one.
        is_about_limit = reply.status_code in (400, 422) and "max_completion_tokens" in reply.text
        if is_about_limit and "max_completion_tokens" in body and not _TOO_LONG.search(reply.text):
            self._takes_old_limit = True
            return self._send(body)
        raise self._failure_for(reply)

    def _post(self, body: dict[str, Any]) -> httpx.Response:
        endpoint = self._endpoint
        headers = self._api.headers(endpoint.key, endpoint.key_variable) | {"User-Agent": "lcc"}
        timeout = _LOCAL_TIMEOUT_SECONDS if endpoint.is_local else _TIMEOUT_SECONDS
        try:
            return self._connection.post(self._api.path, body, headers=headers, timeout=timeout)
        except httpx.TimeoutException:
            raise _Temporary(f"{self._connection.origin} did not answer in time") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = f"cannot reach {self._connection.origin} ({type(error).__name__})"
            raise _Temporary(cause) from None

    def _failure_for(self, reply: httpx.Response) -> Exception:
        status = reply.status_code
        if status == 413 or (status in (400, 422, 500) and _TOO_LONG.search(reply.text)):
            return _TooLong()
        cause = f"{self._cause_of(status)} ({status}){self._quote(reply)}"
        advice = reply.headers.get("x-should-retry")
        is_temporary = status in (408, 409, 429) or status >= 500
        if advice in ("true", "false"):
            is_temporary = advice == "true"
        if is_temporary and not _OUT_OF_CREDIT.search(reply.text):
            return _Temporary(cause, reply.headers)
        return Refused(cause) if status in (400, 422) else LccError(cause)

    def _cause_of(self, status: int) -> str:
        variable = self._endpoint.key_variable
        if status == 401 and variable:
            return f"the key in {variable} was refused"
        if status == 401:
            return "the server wants a key, and none is meant for it; name one with --key-env"
        if 300 <= status < 400:
            return "the server redirects, which is not followed; check --url"
        usual = "the server failed" if status >= 500 else "the request was rejected"
        return _CAUSES.get(status, usual)

    def _quote(self, reply: httpx.Response) -> str:
        """Return the server's own words after a colon, if it has any. They may repeat the key."""
        try:
            error = reply.json()
            error = error.get("error", error)
            message = error if isinstance(error, str) else error["message"]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return ""
        masked = Masker(self._endpoint.key).text(str(message))
        return f': "{one_line(masked, _MESSAGE_CHARACTERS)}"'
