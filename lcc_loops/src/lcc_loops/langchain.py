"""lcc's window and tools for LangChain's agents."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, Unpack

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.tools import ToolRuntime
from langchain_core.messages import AnyMessage
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from lcc_loops._conversations import Conversations, Options, Request
from lcc_loops._langchain_messages import LangChainFormat

__all__ = ["WindowMiddleware"]

_TAKE_PICTURES_FROM_TOOLS = ("anthropic", "bedrock", "google")


class WindowMiddleware(AgentMiddleware[Any, Any, Any]):
    """Keeps each request within `tokens`, and gives the model `recall` and `search`.

    The options are those of `lcc.Window`, and `tool_prefix`. The agent's state stays whole.
    """

    def __init__(self, tokens: int, **options: Unpack[Options]) -> None:
        super().__init__()
        self._conversations = Conversations(LangChainFormat(), tokens, **options)
        self.tools = [self._tool(*tool) for tool in self._conversations.tools]

    def _tool(self, name: str, description: str, schema: dict[str, Any]) -> BaseTool:
        # An async agent runs this in a thread.
        def answer(runtime: ToolRuntime[Any, Any], **arguments: Any) -> str | list[dict[str, Any]]:
            history = runtime.state["messages"]
            content = self._conversations.call(history, name, arguments)
            if isinstance(content, str):
                return content
            source = content[0]["source"]
            if _takes_only_text(history):
                return f"This is a picture ({source['media_type']}). Tools can only return text."
            return [{"type": "image", "base64": source["data"], "mime_type": source["media_type"]}]

        return StructuredTool(name=name, description=description, args_schema=schema, func=answer)

    def wrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], ModelResponse[Any]],
    ) -> ModelResponse[Any]:
        messages = self._conversations.fit(self._request(request))
        return handler(request.override(messages=messages))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        messages = await self._conversations.afit(self._request(request))
        return await handler(request.override(messages=messages))

    def _request(self, request: ModelRequest[Any]) -> Request[AnyMessage]:
        return Request(
            request.state["messages"] or request.messages,
            request.messages,
            _name_of(request.model),
            partial(self._preamble, request),
        )

    def _preamble(self, request: ModelRequest[Any]) -> str:
        """Return the system prompt and the tools. It also refuses a tool that hides one of ours."""
        texts = [request.system_prompt or ""]
        others = []
        for tool in request.tools:
            if isinstance(tool, BaseTool):
                texts.append(json.dumps(convert_to_openai_tool(tool), default=str))
                if not any(tool is ours for ours in self.tools):
                    others.append(tool.name)
        self._conversations.refuse_clash(others)
        return "\n".join(texts)


def _name_of(model: object) -> str:
    for field in ("model_name", "model", "model_id"):
        name = getattr(model, field, None)
        if isinstance(name, str):
            return name
    return ""


def _takes_only_text(history: Sequence[AnyMessage]) -> bool:
    """Whether the last response came from an API that may refuse a tool's picture, as Chat does."""
    for message in reversed(history):
        if message.type == "ai":
            metadata = message.response_metadata
            provider = str(metadata.get("model_provider"))
            is_responses_api = "status" in metadata
            return not (is_responses_api or provider.startswith(_TAKE_PICTURES_FROM_TOOLS))
    return False
