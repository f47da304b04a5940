"""lcc's window and tools for the OpenAI Agents SDK.

It uses the agent's hooks. The SDK's input filter belongs to a run and not to an agent, and is told
neither which run it serves nor what the last request used.
"""

from __future__ import annotations

import asyncio
import json
import logging
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar, Unpack
from weakref import WeakKeyDictionary

from agents import (
    Agent,
    AgentBase,
    AgentHooks,
    FunctionTool,
    ModelResponse,
    RunContextWrapper,
    ToolOutputImage,
    get_current_span,
)
from agents.models import get_default_model
from agents.tool_context import ToolContext

from lcc_loops._conversations import Conversations, Options, Request
from lcc_loops._wire import HOSTED_CALL_TYPES, Edit, Format, Wire

__all__ = ["add_window"]

AnyAgent = TypeVar("AnyAgent", bound=Agent[Any])


def add_window(agent: AnyAgent, tokens: int, **options: Unpack[Options]) -> AnyAgent:
    """Keep each of an agent's requests within `tokens`, and give it `recall` and `search`.

    The options are those of `lcc.Window`, and `tool_prefix`. It changes the agent, and returns it.
    Its own hooks go on working, and the run's items and its session stay whole.
    """
    _AgentWindow(tokens, **options).attach_to(agent)
    return agent


class _ResponsesFormat(Format[Any]):
    """The SDK's items are those of the Responses API, which a window reads as they are."""

    dialect = "responses"

    def to_wire(self, message: Any) -> list[Wire]:
        if message.get("type") == "reasoning" and _holds_claudes_thinking(message):
            return [message | {"format": "anthropic"}]
        return [message]

    def edited(self, message: Any, edits: list[Edit]) -> Any:
        return edits[0].after

    def from_wire(self, wire: Wire) -> Any:
        return wire

    def is_response(self, message: Any) -> bool:
        kind = message.get("type") or ""
        return message.get("role") == "assistant" or kind == "reasoning" or kind.endswith("_call")


def _holds_claudes_thinking(item: Wire) -> bool:
    """Whether it is the item in which the SDK keeps Claude's thinking, as through LiteLLM."""
    provider_data = item.get("provider_data") or {}
    return "claude" in str(provider_data.get("model")).lower()


@dataclass
class _Turn:
    """A run's last request, and what the model answered."""

    history: list[Any]
    sent: list[Any]
    output: list[Any] = field(default_factory=list)


class _AgentWindow:
    """What `add_window` gives an agent, and which its clones share."""

    def __init__(self, tokens: int, **options: Unpack[Options]) -> None:
        self._tokens = tokens
        self._conversations = Conversations(_ResponsesFormat(), tokens, **options)
        self._turns: WeakKeyDictionary[object, _Turn] = WeakKeyDictionary()
        """By `_key_of_turn`. An entry goes when the SDK has done with its turn."""
        self._has_warned = False
        self._tools = [self._tool(*tool) for tool in self._conversations.tools]

    def _tool(self, name: str, description: str, schema: dict[str, Any]) -> FunctionTool:
        # The SDK asks this before each request, so it is a chance to notice replaced hooks.
        def is_enabled(context: RunContextWrapper[Any], agent: AgentBase[Any]) -> bool:
            if isinstance(agent, Agent) and not isinstance(agent.hooks, _WindowHooks):
                self.attach_to(agent)
            return True

        answer = partial(self._answer, name)
        return FunctionTool(
            name, description, schema, answer, strict_json_schema=False, is_enabled=is_enabled
        )

    def attach_to(self, agent: Agent[Any]) -> None:
        self.add_missing_tools(agent)
        agent.hooks = _WindowHooks(self, agent.hooks or AgentHooks())

    def add_missing_tools(self, agent: Agent[Any]) -> None:
        checks = [tool.is_enabled for tool in self._tools]  # a copy of a tool has the same one
        others = [tool for tool in agent.tools if getattr(tool, "is_enabled", None) not in checks]
        self._conversations.refuse_clash([tool.name for tool in others])
        if len(agent.tools) - len(others) < len(self._tools):
            agent.tools = [*others, *self._tools]

    async def fit(
        self, context: RunContextWrapper[Any], agent: Agent[Any], prompt: str, items: list[Any]
    ) -> None:
        """Edit the items of a request in place. The runner sends this list after the hooks."""
        key = _key_of_turn(context)
        if key in self._turns and self._turns[key].sent is items:
            return  # the user's hooks pass the call on to ours, which they have replaced
        history = list(items)
        self._turns[key] = _Turn(history, items)
        request = Request(history, history, _model_of(agent), partial(_preamble, agent, prompt))
        items[:] = await self._conversations.afit(request)

    def note_response(self, context: RunContextWrapper[Any], response: ModelResponse) -> None:
        turn = self._turns.get(_key_of_turn(context))
        if not turn:
            return
        turn.output = response.output
        if any(item.type in HOSTED_CALL_TYPES for item in response.output):
            return
        used = response.usage.input_tokens
        self._conversations.note_usage(turn.history, used)
        if used > self._tokens and not self._has_warned:
            self._has_warned = True
            logging.getLogger("lcc").warning(
                "lcc: a request had %s tokens, more than the window. If the next ones do too, the "
                "API holds the history, or this version of the SDK ignores lcc's edits",
                f"{used:,}",
            )

    async def _answer(self, name: str, context: ToolContext[Any], arguments: str) -> Any:
        history = self._history_before(context)
        content = await asyncio.to_thread(self._conversations.call, history, name, arguments)
        if isinstance(content, str):
            return content
        return ToolOutputImage(image_url=content[0]["image_url"])

    def _history_before(self, context: ToolContext[Any]) -> list[Any]:
        """Return the items of the request that led to a call. Its id may be another run's too."""
        for reference in self._turns.keyrefs():
            key = reference()
            turn = self._turns.get(key) if key else None
            if turn and any(item is context.tool_call for item in turn.output):
                return turn.history
        return context.turn_input


def _key_of_turn(context: RunContextWrapper[Any]) -> object:
    """Runs may share a context, but each has spans of its own, even with tracing switched off."""
    return get_current_span() or context


class _WindowHooks(AgentHooks[Any]):
    """Calls the window, and then the user's own hooks, whose attributes it also shows."""

    def __init__(self, window: _AgentWindow, others: AgentHooks[Any]) -> None:
        self._window = window
        self._others = others

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_others"), name)  # a copy is asked before it has `_others`

    async def on_llm_start(
        self,
        context: RunContextWrapper[Any],
        agent: Agent[Any],
        system_prompt: str | None,
        input_items: list[Any],
    ) -> None:
        await self._window.fit(context, agent, system_prompt or "", input_items)
        await self._others.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse
    ) -> None:
        self._window.note_response(context, response)
        await self._others.on_llm_end(context, agent, response)

    async def on_start(self, context: Any, agent: Any) -> None:
        await self._others.on_start(context, agent)
        self._window.add_missing_tools(agent)

    async def on_end(self, context: Any, agent: Any, output: Any) -> None:
        await self._others.on_end(context, agent, output)

    async def on_handoff(self, context: Any, agent: Any, source: Any) -> None:
        await self._others.on_handoff(context, agent, source)

    async def on_tool_start(self, context: Any, agent: Any, tool: Any) -> None:
        await self._others.on_tool_start(context, agent, tool)

    async def on_tool_end(self, context: Any, agent: Any, tool: Any, result: object) -> None:
        await self._others.on_tool_end(context, agent, tool, result)


def _model_of(agent: Agent[Any]) -> str:
    model = agent.model or get_default_model()
    name = model if isinstance(model, str) else getattr(model, "model", "")
    return name if isinstance(name, str) else ""


def _preamble(agent: Agent[Any], system_prompt: str) -> str:
    texts = [system_prompt]
    for tool in agent.tools:
        if isinstance(tool, FunctionTool):
            texts.append(json.dumps([tool.name, tool.description, tool.params_json_schema]))
    return "\n".join(texts)
