"""`lcc.Window`, the public face of the window's policy."""

from __future__ import annotations

import base64
import json
import logging
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, Unpack

from lcc._core.errors import InputError, LccError
from lcc._core.source import Session, Source
from lcc._pass.arrays import as_json
from lcc._pass.window import Keeper
from lcc._plugins.host import Host
from lcc._plugins.providers import check_choice
from lcc._plugins.validation import validate
from lcc._stash import tools
from lcc._stash.carry_over import open_store
from lcc._stash.scope import Scope

if TYPE_CHECKING:
    from lcc._api import Options, StrPath
    from lcc._core.clients import ToolDefinition, ToolReply
    from lcc._core.reports.passes import PassReport

Dialect = Literal["anthropic", "openai", "responses"]

_SMALLEST_WINDOW = 1000
_TARGETS = ("reduce", "max_tokens", "min_reduction", "deep")


class Window:
    """Keeps one conversation within `tokens`, the most that a request may hold.

    `session` names the conversation in the ledger. `keep_share` trades the bill against what stays.
    """

    def __init__(
        self,
        tokens: int,
        *,
        stash: StrPath | None = None,
        session: str = "",
        **options: Unpack[Options],
    ) -> None:
        tokens = validate("tokens", tokens, int)
        if tokens < _SMALLEST_WINDOW:
            raise InputError(f"tokens is {tokens}; a window needs {_SMALLEST_WINDOW:,} or more")
        for name in options.keys() & _TARGETS:
            raise InputError(f"a window sets its own target, so give keep_share and not {name}")
        host = Host.for_user({"stash": stash or None, **options})
        check_choice(host)
        self.session: str = validate("session", session or "", str) or str(uuid.uuid4())
        self._store = open_store(host)
        self._keeper = Keeper(self._store, tokens, self.session)
        self._dialect: Dialect = "anthropic"
        self._scope = Scope("this conversation", session=Session("window", self.session))

    @property
    def report(self) -> PassReport | None:
        """The report of the last pass, if there has been one."""
        return self._keeper.report

    def fit(
        self, messages: Sequence[Any], *, used: int | None = None, cache_warm: bool = True
    ) -> list[Any]:
        """Return the messages to send. Call it before each request.

        `used` is all the input tokens of the last request, cached ones too, as the API reported
        them. Pass `cache_warm=False` once the prompt cache has expired, since a pass is then free.
        """
        if not isinstance(messages, list | tuple):
            raise InputError(f"fit takes a list of messages, and not a {type(messages).__name__}")
        if used is not None:
            used = validate("used", used, int)
            if used < 0:
                raise InputError(f"used is {used}; it cannot be negative")
        try:
            return self._keeper.fit(messages, used, validate("cache_warm", cache_warm, bool))
        finally:
            self._log_notices()

    def tools(self, dialect: Dialect) -> list[dict[str, Any]]:
        """Return the definitions of `recall` and `search`, for a request's `tools`."""
        if dialect not in ("anthropic", "openai", "responses"):
            raise InputError(f"the dialect is {dialect!r}; give anthropic, openai or responses")
        self._dialect = dialect
        return [_define(tool.definition, dialect) for tool in (tools.RECALL, tools.SEARCH)]

    def call(self, name: str, arguments: Mapping[str, Any] | str) -> str | list[dict[str, Any]]:
        """Answer the model's call of `recall` or `search`. `arguments` may be JSON text.

        The answer is a text, or for a picture, content in the dialect of `tools`. A mistake of the
        model's is answered with a text that says what is wrong.
        """
        if name not in (tools.RECALL.name, tools.SEARCH.name):
            raise InputError(f"a window answers recall and search, and not {name}")
        try:
            if name == tools.RECALL.name:
                reply = tools.call_recall(self._store, _parsed(arguments), self._scopes)
            else:
                reply = tools.call_search(self._store, _parsed(arguments), self._scopes)
        except LccError as error:
            # The text may repeat a lone surrogate of the model's, which an SDK cannot send.
            return f"Error: {error}".encode(errors="backslashreplace").decode()
        finally:
            self._log_notices()
        return _as_content(reply, self._dialect)

    def _scopes(self) -> list[Scope]:
        """The scope, whose index grows with the conversation. It is never written to a file."""
        if not self._keeper.sent:
            return [self._scope]
        return [replace(self._scope, source=Source(data=as_json(self._keeper.sent)))]

    def _log_notices(self) -> None:
        for notice in self._store.host.take_notices():
            logging.getLogger("lcc").warning("lcc: %s", notice)


def _define(tool: ToolDefinition, dialect: Dialect) -> dict[str, Any]:
    schema = json.loads(json.dumps(tool.schema))  # a copy, which the caller may change
    named = {"name": tool.name, "description": tool.description}
    if dialect == "anthropic":
        return named | {"input_schema": schema}
    if dialect == "openai":
        return {"type": "function", "function": named | {"parameters": schema}}
    return {"type": "function", **named, "parameters": schema, "strict": False}


def _parsed(arguments: Mapping[str, Any] | str) -> Mapping[str, Any]:
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except (ValueError, RecursionError) as error:
            raise InputError(f"the arguments are not JSON: {error}") from error
    if not isinstance(arguments, Mapping):
        raise InputError("the arguments must be an object")
    return arguments


def _as_content(reply: ToolReply, dialect: Dialect) -> str | list[dict[str, Any]]:
    if not reply.image:
        return "\n".join(reply.texts)
    media_type, data = reply.image
    if dialect == "anthropic":
        source = {"type": "base64", "media_type": media_type, "data": data}
        return [{"type": "image", "source": source}]
    if dialect == "responses":
        return [{"type": "input_image", "image_url": f"data:{media_type};base64,{data}"}]
    size = len(base64.b64decode(data))
    return f"This is a picture ({media_type}, {size:,} bytes). Chat's tools can only return text."
