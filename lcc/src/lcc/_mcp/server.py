"""The MCP server on stdio, on the official SDK."""

from __future__ import annotations

from importlib.metadata import version
from typing import Any

import anyio
import anyio.to_thread
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from lcc._core.errors import LccError
from lcc._mcp.toolbox import TOOLS, Toolbox
from lcc._stash.tools import Reply

_INSTRUCTIONS = "Where you see `[removed: … · lcc recall ID]`, call recall rather than guess."


def _content(reply: Reply) -> list[types.ContentBlock]:
    content: list[types.ContentBlock] = [types.TextContent(text=text) for text in reply.texts]
    if reply.image:
        content.append(types.ImageContent(mime_type=reply.image[0], data=reply.image[1]))
    return content


async def _list_tools(
    _context: ServerRequestContext[Any], _params: object
) -> types.ListToolsResult:
    tools = [
        types.Tool(
            name=tool.name,
            description=tool.description,
            input_schema=tool.schema,
            # Codex runs a read-only tool without asking.
            annotations=types.ToolAnnotations(
                read_only_hint=tool.read_only, destructive_hint=False
            ),
            _meta={"anthropic/alwaysLoad": True} if tool.name in ("recall", "search") else None,
        )
        for tool in TOOLS
    ]
    return types.ListToolsResult(tools=tools)


async def _serve(toolbox: Toolbox) -> None:
    one_at_a_time = anyio.CapacityLimiter(1)

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        # Codex itself names the calling thread here, out of the model's reach.
        thread = str(dict(context.meta or {}).get("threadId", ""))
        try:
            reply = await anyio.to_thread.run_sync(
                toolbox.call, params.name, params.arguments or {}, thread, limiter=one_at_a_time
            )
        except (LccError, OSError) as error:
            message = str(error).encode(errors="backslashreplace").decode()
            return types.CallToolResult(content=_content(Reply((message,))), is_error=True)
        return types.CallToolResult(content=_content(reply))

    server = Server(
        "lcc",
        version=version("lcc-host"),
        instructions=_INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=call_tool,
    )
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def serve(toolbox: Toolbox) -> None:
    anyio.run(_serve, toolbox)
