"""lcc's window and tools for pydantic-ai."""

from __future__ import annotations

import asyncio
import base64
import json
from functools import partial
from typing import Any, Unpack

from pydantic_ai import BinaryContent, FunctionToolset, RunContext, Tool
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.models import ModelRequestContext

from lcc_loops._conversations import Conversations, Options, Request
from lcc_loops._pydantic_ai_messages import PydanticAIFormat

__all__ = ["WindowCapability"]


class WindowCapability(AbstractCapability[Any]):
    """Keeps each request within `tokens`, and gives the model `recall` and `search`.

    The options are those of `lcc.Window`, and `tool_prefix`. The run's history stays whole.
    """

    def __init__(self, tokens: int, **options: Unpack[Options]) -> None:
        self._conversations = Conversations(PydanticAIFormat(), tokens, **options)
        tools = []
        for name, description, schema in self._conversations.tools:
            tools.append(self._tool(name, description, schema))
        self._toolset = FunctionToolset[Any](tools, id="lcc")

    def _tool(self, name: str, description: str, schema: dict[str, Any]) -> Tool[Any]:
        async def answer(ctx: RunContext[Any], /, **arguments: Any) -> str | BinaryContent:
            call = self._conversations.call
            content = await asyncio.to_thread(call, list(ctx.messages), name, arguments)
            if isinstance(content, str):
                return content
            source = content[0]["source"]
            return BinaryContent(base64.b64decode(source["data"]), media_type=source["media_type"])

        return Tool.from_schema(answer, name, description, schema, takes_ctx=True, strict=False)

    def get_toolset(self) -> FunctionToolset[Any]:
        return self._toolset

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        request = Request(
            ctx.messages,
            request_context.messages,
            request_context.model.model_name,
            partial(_preamble, request_context),
        )
        request_context.messages = await self._conversations.afit(request)
        return request_context


def _preamble(request: ModelRequestContext) -> str:
    parameters = request.model_request_parameters
    texts = [part.content for part in parameters.instruction_parts or ()]
    for tool in (*parameters.function_tools, *parameters.output_tools):
        if not tool.defer_loading:
            texts.append(json.dumps([tool.name, tool.description, tool.parameters_json_schema]))
    return "\n".join(texts)
