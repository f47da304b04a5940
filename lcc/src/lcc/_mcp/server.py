"""The MCP server on stdio, on the official SDK."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from functools import partial
from importlib.metadata import version
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from lcc._core.clients import ToolReply
from lcc._core.errors import LccError
from lcc._mcp.definitions import TOOLS
from lcc._mcp.roots import path_of_root
from lcc._mcp.toolbox import LongCall, Toolbox
from lcc._mcp.worker import Worker

T = TypeVar("T")

_INSTRUCTIONS = "Where a stub or a note says `lcc recall ID`, call recall rather than guess."
_ALWAYS_LISTED = ("recall", "search")
_ROOTS = "roots"
_SECONDS_FOR_ROOTS = 30
_NO_REQUESTS_FROM = "2026-07-28"
"""From this protocol on, a server asks the client in its reply to a call."""

Jobs = SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]
"""Work for the main thread, each with the future for its result. `None` ends it."""


def _content(reply: ToolReply) -> list[types.ContentBlock]:
    content: list[types.ContentBlock] = [types.TextContent(text=text) for text in reply.texts]
    if reply.image:
        media_type, data = reply.image
        content.append(types.ImageContent(mime_type=media_type, data=data))
    return content


async def _list_tools(
    _context: ServerRequestContext[Any], _params: object
) -> types.ListToolsResult:
    listed = []
    for tool in TOOLS:
        # Clients run a read-only tool without asking.
        hints = types.ToolAnnotations(read_only_hint=tool.read_only, destructive_hint=False)
        meta = {"anthropic/alwaysLoad": True} if tool.name in _ALWAYS_LISTED else None
        name, description, schema = tool.definition
        listed.append(
            types.Tool(
                name=name,
                description=description,
                input_schema=dict(schema),
                annotations=hints,
                _meta=meta,
            )
        )
    return types.ListToolsResult(tools=listed)


async def _ask_for_roots(
    context: ServerRequestContext[Any], params: types.CallToolRequestParams
) -> list[Path] | None:
    """Return the client's roots as they are now, or `None` if it must call again with them."""
    session = context.session
    capabilities = session.client_capabilities
    if capabilities is None or capabilities.roots is None:
        return []
    if session.protocol_version >= _NO_REQUESTS_FROM:
        answer = (params.input_responses or {}).get(_ROOTS)
        if not isinstance(answer, types.ListRootsResult):
            return None
    else:
        try:
            answer = await session.send_request(
                types.ListRootsRequest(), types.ListRootsResult, _SECONDS_FOR_ROOTS
            )
        except (MCPError, ValueError) as error:
            raise LccError(f"the client did not name its roots: {error}") from error
    return list(filter(None, [path_of_root(str(root.uri)) for root in answer.roots]))


async def _on_main_thread(jobs: Jobs, work: Callable[[], T]) -> T:
    result: Future[T] = Future()
    jobs.put((work, result))
    return await asyncio.wrap_future(result)


async def _speak_protocol(toolbox: Toolbox, jobs: Jobs) -> None:
    worker = Worker(toolbox.host)

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        arguments = params.arguments or {}
        try:
            roots: list[Path] | None = []
            if toolbox.needs_roots(params.name, arguments):
                roots = await _ask_for_roots(context, params)
            if roots is None:
                return types.InputRequiredResult(input_requests={_ROOTS: types.ListRootsRequest()})
            call = partial(toolbox.call, params.name, arguments, dict(context.meta or {}), roots)
            reply = await _on_main_thread(jobs, call)
            if isinstance(reply, LongCall):
                result = await worker.run(reply.work)
                reply = await _on_main_thread(jobs, partial(reply.reply, result))
        except (LccError, OSError) as error:
            message = str(error).encode(errors="backslashreplace").decode()
            return types.CallToolResult(content=_content(ToolReply((message,))), is_error=True)
        return types.CallToolResult(content=_content(reply))

    server = Server(
        "lcc",
        version=version("lcc-host"),
        instructions=_INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=call_tool,
    )
    async with stdio_server() as (incoming, outgoing):
        # The SDK cancels a call at the client's word, and all of them when stdin closes.
        with closing(worker):
            await server.run(incoming, outgoing, server.create_initialization_options())


def _run(work: Callable[[], Any], result: Future[Any]) -> None:
    if result.set_running_or_notify_cancel():
        try:
            result.set_result(work())
        except Exception as error:  # whoever waits for the result handles it
            result.set_exception(error)


def serve(toolbox: Toolbox) -> None:
    """Serve until stdin closes.

    Short tools run one at a time on the main thread, where a plugin may set a signal handler.
    The protocol runs in a second thread, and long work in a second process.
    """
    jobs: Jobs = SimpleQueue()
    ended: Future[None] = Future()
    ended.add_done_callback(lambda _: jobs.put(None))

    def speak() -> None:
        asyncio.run(_speak_protocol(toolbox, jobs))

    threading.Thread(target=_run, args=(speak, ended), daemon=True).start()
    for work, result in iter(jobs.get, None):
        _run(work, result)
    ended.result()
