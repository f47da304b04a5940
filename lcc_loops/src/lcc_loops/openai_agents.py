"""lcc's window and tools for the OpenAI Agents SDK.

It uses the agent's hooks. The SDK's input filter belongs to a run and not to an agent, and is told
neither which run it serves nor what the last request used.
"""

from __future__ import annotations

import asyncio
import json
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar, Unpack
from weakref import WeakKeyDictionary

from agents import (
    Agent,
    AgentHooks,
    FunctionTool,
    ModelResponse,
    RunContextWrapper,
    ToolOutputImage,
)
from agents.models import get_default_model
from agents.tool_context import ToolContext

from lcc_loops._conversations import Conversations, Options, Request
from lcc_loops._wire import Edit, Format, Wire

__all__ = ["add_window"]

AnyAgent = TypeVar("AnyAgent", bound=Agent[Any])


def add_window(agent: AnyAgent, tokens: int, **options: Unpack[Options]) -> AnyAgent:
    """Keep each of an agent's requests within `tokens`, and give it `recall` and `search`.

    The options are those of `lcc.Window`, and `tool_prefix`. It changes the agent, and returns it.
    Its own hooks go on working, and the run's items and its session stay whole.
    """
    conversations = Conversations(_ResponsesFormat(), tokens, **options)
    conversations.refuse_clash([tool.name for tool in agent.tools])
    hooks = _WindowHooks(conversations, agent.hooks or AgentHooks())
    tools = list(agent.tools)
    for name, description, schema in conversations.tools:
        answer = partial(hooks.answer, name)
        tools.append(FunctionTool(name, description, schema, answer, strict_json_schema=False))
    agent.tools = tools
    agent.hooks = hooks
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
    output: list[Any] = field(default_factory=list)


class _WindowHooks(AgentHooks[Any]):
    def __init__(self, conversations: Conversations[Any], others: AgentHooks[Any]) -> None:
        self._conversations = conversations
        self._others = others
        self._turns: WeakKeyDictionary[RunContextWrapper[Any], _Turn] = WeakKeyDictionary()
        """By run. An entry goes when its run does."""

    async def on_llm_start(
        self,
        context: RunContextWrapper[Any],
        agent: Agent[Any],
        system_prompt: str | None,
        input_items: list[Any],
    ) -> None:
        history = list(input_items)
        self._turns[context] = _Turn(history)
        preamble = partial(_preamble, agent, system_prompt)
        request = Request(history, history, _model_of(agent), preamble)
        # The list was made for this request alone, and the runner sends it after the hooks.
        input_items[:] = await self._conversations.afit(request)
        await self._others.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse
    ) -> None:
        turn = self._turns.get(context)
        if turn:
            turn.output = response.output
            self._conversations.note_usage(turn.history, response.usage.input_tokens)
        await self._others.on_llm_end(context, agent, response)

    async def answer(self, name: str, context: ToolContext[Any], arguments: str) -> Any:
        history = self._history_before(context)
        content = await asyncio.to_thread(self._conversations.call, history, name, arguments)
        if isinstance(content, str):
            return content
        return ToolOutputImage(image_url=content[0]["image_url"])

    def _history_before(self, context: ToolContext[Any]) -> list[Any]:
        """Return the items of the request that led to a call. Its id may be another run's too."""
        for reference in self._turns.keyrefs():
            run = reference()
            turn = self._turns.get(run) if run else None
            if turn and any(item is context.tool_call for item in turn.output):
                return turn.history
        return context.turn_input

    async def on_start(self, context: Any, agent: Any) -> None:
        await self._others.on_start(context, agent)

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


def _preamble(agent: Agent[Any], system_prompt: str | None) -> str:
    texts = [system_prompt or ""]
    for tool in agent.tools:
        if isinstance(tool, FunctionTool):
            texts.append(json.dumps([tool.name, tool.description, tool.params_json_schema]))
    return "\n".join(texts)
