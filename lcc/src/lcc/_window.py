"""`lcc.Window`, the public face of the window's policy."""

from __future__ import annotations

import base64
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, Unpack

from lcc._api import log_notices
from lcc._core.errors import InputError, LccError, RecallError
from lcc._core.source import Session, Source
from lcc._core.stubs import ID_DIGITS, list_ids
from lcc._pass.arrays import as_json
from lcc._pass.window import Keeper
from lcc._plugins.host import Host
from lcc._plugins.providers import check_choice
from lcc._plugins.validation import validate
from lcc._stash import tools
from lcc._stash.carry_over import open_store
from lcc._stash.ids import is_meant_as_id, mistyped_from, parse_id
from lcc._stash.references import ids_in_source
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
        self._store = open_store(host)
        self._keeper = Keeper(self._store, tokens, validate("session", session or "", str))
        self.session: str = self._keeper.session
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
        _check_list("fit", messages)
        try:
            return self._keeper.fit(messages, *_checked(used, cache_warm))
        finally:
            log_notices(self._store.host.take_notices())

    def fit_quickly(
        self, messages: Sequence[Any], *, used: int | None = None, cache_warm: bool = True
    ) -> list[Any] | None:
        """The same as `fit`, unless that might make a pass or use the disk.

        Then it does nothing and returns `None`, and async code can call `fit` in a thread.
        """
        _check_list("fit_quickly", messages)
        return self._keeper.fit_quickly(messages, *_checked(used, cache_warm))

    def resume(self, messages: Sequence[Any]) -> list[Any]:
        """Return a whole history as its earlier passes left it, and make no new pass.

        `fit` does this by itself. Call it to answer a tool's call before the first `fit`.
        """
        _check_list("resume", messages)
        try:
            return self._keeper.resume(messages)
        finally:
            log_notices(self._store.host.take_notices())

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
                given = _parsed(arguments)
                self._refuse_id_of_another(given.get("id", given.get("path")))
                reply = tools.call_recall(self._store, given, self._scopes)
            else:
                reply = tools.call_search(self._store, _parsed(arguments), self._scopes)
        except LccError as error:
            # The text may repeat a lone surrogate of the model's, which an SDK cannot send.
            return f"Error: {error}".encode(errors="backslashreplace").decode()
        finally:
            log_notices(self._store.host.take_notices())
        return _as_content(reply, self._dialect)

    def _scopes(self) -> list[Scope]:
        """The scope, whose index grows with the conversation. It is never written to a file."""
        messages = self._keeper.resumed or self._keeper.sent
        if not messages:
            return [self._scope]
        source = Source(data=as_json(messages))
        return [replace(self._scope, source=source, ids=self._keeper.thinking)]

    def _refuse_id_of_another(self, name: object) -> None:
        """Raise unless this conversation names or holds the blob. Others share its stash."""
        if not (isinstance(name, str) and is_meant_as_id(name)):
            return
        blob_id = parse_id(name)[:ID_DIGITS]
        (scope,) = self._scopes()
        named = ids_in_source(scope.source, strict=False) if scope.source else set()
        if blob_id in named:
            return
        from lcc._stash.search.find import updated_index

        index, gaps = updated_index(self._store, scope)
        if blob_id in index or blob_id in gaps.missing:
            return
        near = [each for each in mistyped_from(blob_id) if each in named or each in index]
        advice = f"Did you mean {list_ids(near)}?" if near else "Copy an id from a stub, or search."
        raise RecallError(f"{blob_id} is not an id of this conversation. {advice}")


def _check_list(method: str, messages: object) -> None:
    if not isinstance(messages, list | tuple):
        raise InputError(f"{method} takes a list of messages, and not a {type(messages).__name__}")


def _checked(used: int | None, cache_warm: bool) -> tuple[int | None, bool]:
    if used is not None:
        used = validate("used", used, int)
        if used < 0:
            raise InputError(f"used is {used}; it cannot be negative")
    return used, validate("cache_warm", cache_warm, bool)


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
