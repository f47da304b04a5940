"""The conversations that one agent serves, told apart by their messages alone.

A request goes on with a conversation only if it holds every message that this one has seen. So no
window holds anything that its request does not, whatever ids the caller gives or omits.
"""

from __future__ import annotations

import asyncio
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any, Generic, NamedTuple, Unpack

import lcc
from lcc_loops._conversation import Conversation
from lcc_loops._wire import Format, Message, Wire

_MOST_CONVERSATIONS = 64
"""One that is dropped from memory is taken up again from its messages, like one of another run."""


class Options(lcc.Options, total=False):
    stash: str | os.PathLike[str]
    tool_prefix: str
    """Put before the names `recall` and `search`."""


class Tool(NamedTuple):
    name: str
    description: str
    schema: dict[str, Any]


class Request(NamedTuple, Generic[Message]):
    history: list[Message]
    """The framework's record of the conversation."""
    messages: list[Message]
    """What it would send. They differ where another hook has changed them for this request."""
    model: str
    preamble: Callable[[], str]
    """Gives the system prompt and the tools' definitions."""


class Conversations(Generic[Message]):
    """Any thread may use it. `fit` and `call` may take long, or wait for another thread."""

    def __init__(self, form: Format[Message], tokens: int, **options: Unpack[Options]) -> None:
        self._format = form
        self._tokens = tokens
        self._options: dict[str, Any] = dict(options)
        self._prefix = self._options.pop("tool_prefix", "")
        if "session" in self._options:
            raise lcc.InputError("an agent serves many conversations, so it takes no session")
        if not isinstance(self._prefix, str):
            raise lcc.InputError("tool_prefix must be a text")
        self._lock = threading.Lock()
        self._newest_last: dict[Conversation[Message], None] = {}
        self.tools = []
        # A first window also refuses a bad option now, and not at the first request.
        for tool in self._new_window("").tools("anthropic"):
            name = self._prefix + tool["name"]
            self.tools.append(Tool(name, tool["description"], tool["input_schema"]))

    def fit(self, request: Request[Message]) -> list[Message]:
        """Return the messages to send. Each that did not change is the caller's object."""
        with self._holding(request.history, request.model) as found:
            if found and (_extend_turn(found, request) or found.replace(request.messages)):
                return self._note_request(found, request, found.fit())
            if found:
                self._forget(found)
        conversation = self._new_conversation(request.model, request.preamble())
        conversation.extend(request.messages)
        return self._note_request(conversation, request, conversation.fit())

    async def afit(self, request: Request[Message]) -> list[Message]:
        """The same as `fit`, in a thread unless it is sure to be quick."""
        with self._holding(request.history, request.model, wait=False) as found:
            sent = found.fit_quickly() if found and _extend_turn(found, request) else None
            if found and sent is not None:
                return self._note_request(found, request, sent)
        return await asyncio.to_thread(self.fit, request)

    def _forget(self, conversation: Conversation[Message]) -> None:
        with self._lock:
            self._newest_last.pop(conversation, None)

    def _note_request(
        self, conversation: Conversation[Message], request: Request[Message], sent: list[Message]
    ) -> list[Message]:
        """Keep the conversation for its next request, and return `sent`."""
        if request.history is request.messages:
            conversation.history = conversation.messages
        else:
            conversation.history = list(request.history)
        with self._lock:
            self._newest_last.pop(conversation, None)
            self._newest_last[conversation] = None
            if len(self._newest_last) > _MOST_CONVERSATIONS:
                del self._newest_last[next(iter(self._newest_last))]
        return sent

    def note_usage(self, history: list[Message], input_tokens: int) -> None:
        """Keep the size of the request that had this history, where no message records it."""
        with self._holding(history, wait=False) as conversation:
            if conversation and len(conversation.history) == len(history):
                conversation.reported = input_tokens

    def call(
        self, history: list[Message], tool: str, arguments: Mapping[str, Any] | str
    ) -> str | list[Wire]:
        """Answer a call of one of `tools` with a text, or with the block of a picture."""
        with self._holding(history) as conversation:
            if not (conversation and self._is_surely_that_of_its_history(conversation)):
                conversation = self._new_conversation("", "")
                conversation.resume(history)
            return conversation.call(tool.removeprefix(self._prefix), arguments)

    def _is_surely_that_of_its_history(self, conversation: Conversation[Message]) -> bool:
        """Until the model responds, a hook may have added other messages to the same opening."""
        if any(map(self._format.is_response, conversation.history)):
            return True
        return _starts_with(conversation.history, conversation.messages)

    def refuse_clash(self, other_tools: Sequence[str]) -> None:
        for tool in self.tools:
            if tool.name in other_tools:
                raise lcc.InputError(
                    f"the agent has a tool named {tool.name} already; "
                    'give lcc\'s tools other names with tool_prefix="lcc__"'
                )

    def _new_window(self, model: str) -> lcc.Window:
        options: dict[str, Any] = {"model": model} if model else {}
        return lcc.Window(self._tokens, **options | self._options)

    def _new_conversation(self, model: str, preamble: str) -> Conversation[Message]:
        return Conversation(self._new_window(model), self._format, model, preamble)

    @contextmanager
    def _holding(
        self, history: list[Message], model: str | None = None, *, wait: bool = True
    ) -> Iterator[Conversation[Message] | None]:
        """Lock and give the conversation that this history goes on with, if there is one."""
        conversation = self._lock_one(history, model, wait)
        if not conversation:
            yield None
            return
        try:
            yield conversation
        except BaseException:
            self._forget(conversation)  # its state is not to be trusted
            raise
        finally:
            conversation.lock.release()

    def _lock_one(
        self, history: list[Message], model: str | None, wait: bool
    ) -> Conversation[Message] | None:
        with self._lock:
            longest_first = sorted(self._newest_last, key=lambda each: -len(each.history))
        for conversation in longest_first:
            seen = conversation.history
            if model not in (None, conversation.model) or not self._goes_on(history, seen):
                continue
            if not conversation.lock.acquire(blocking=wait):
                return None
            # Another with the same messages so far may have taken it meanwhile.
            if conversation.history is seen and conversation in self._newest_last:
                return conversation
            conversation.lock.release()
        return None

    def _goes_on(self, history: list[Message], seen: list[Message]) -> bool:
        if not _starts_with(history, seen):
            return False
        # After a second response, another process has served it, and may have made a pass.
        runs = groupby(history[len(seen) :], self._format.is_response)
        return sum(is_response for is_response, _ in runs) <= 1


def _extend_turn(conversation: Conversation[Message], request: Request[Message]) -> bool:
    """Add a request's new messages. Returns `False` if those before them may have changed."""
    known = conversation.messages
    is_compared = request.messages is request.history and known is conversation.history
    if not (is_compared or _starts_with(request.messages, known)):
        return False
    conversation.extend(request.messages)
    # Between two turns, callers and frameworks may change old messages in place.
    return not conversation.is_at_a_prompt()


def _starts_with(messages: list[Any], opening: list[Any]) -> bool:
    """Whether `messages` open with exactly these. It is quick where the objects are the same."""
    count = len(opening)
    try:
        # Nearly every other conversation is told apart by the last message.
        return messages[count - 1 : count] == opening[-1:] and messages[:count] == opening
    except (ValueError, TypeError, RuntimeError):  # a message may carry an array, with its own ==
        return False
