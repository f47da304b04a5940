"""lcc's MCP server, in a process of its own or in the test's, and the SDK's client for it."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, nullcontext
from types import SimpleNamespace
from unittest.mock import patch

import anyio
from click.testing import CliRunner
from mcp import Client, ClientSession, StdioServerParameters, stdio_client
from mcp.server.stdio import stdio_server
from mcp.shared.memory import create_client_server_memory_streams

from lcc._cli import main

SERVER = [sys.executable, "-P", "-m", "lcc", "mcp"]


@asynccontextmanager
async def connected(*options):
    server = StdioServerParameters(
        command=SERVER[0], args=[*SERVER[1:], *options], env=dict(os.environ)
    )
    async with stdio_client(server, sys.__stderr__) as streams, ClientSession(*streams) as client:
        await client.initialize()
        yield client


@contextmanager
def server_in_a_thread():
    """Run `lcc mcp` here, with its real worker. It yields the `stdin` and `stdout` of a process."""
    requests_out, requests_in = os.pipe()
    replies_out, replies_in = os.pipe()
    with (
        open(requests_out, encoding="utf-8") as requests,
        open(replies_in, "w", encoding="utf-8") as replies,
        open(replies_out, "rb") as stdout,
        patch("lcc._mcp.server.stdio_server") as transport,
        patch.dict(os.environ),
        ThreadPoolExecutor(1) as thread,
    ):
        transport.return_value = stdio_server(anyio.wrap_file(requests), anyio.wrap_file(replies))
        ended = thread.submit(main, ["mcp"], standalone_mode=False)
        ended.add_done_callback(lambda _: replies.close())  # so that no reader waits for ever
        with open(requests_in, "wb") as stdin:
            yield SimpleNamespace(stdin=stdin, stdout=stdout, pid=os.getpid())
        ended.result()


class _InlineWorker:
    def __init__(self, host):
        self.host = host

    async def run(self, work):
        return work(self.host)

    def close(self):
        pass


def talk_in_process(conversation, *options, worker=_InlineWorker, **client_options):
    """Run `lcc mcp` here until `await conversation(client)` ends, and return what that returns.

    The command and the protocol are the real ones. Memory stands in for stdio, and by default
    long work runs in the server. That saves the second which the two processes take to start.
    """
    results = []

    async def talk(streams):
        _, outgoing = streams
        async with outgoing, Client(nullcontext(streams), **client_options) as client:
            results.append(await conversation(client))

    @asynccontextmanager
    async def memory_server():
        async with (
            create_client_server_memory_streams() as (client_streams, server_streams),
            anyio.create_task_group() as tasks,
        ):
            tasks.start_soon(talk, client_streams)
            yield server_streams

    with (
        patch.multiple("lcc._mcp.server", stdio_server=memory_server, Worker=worker),
        patch.dict(os.environ),  # clients add their variables to the server's
    ):
        ended = CliRunner().invoke(main, ["mcp", *options], catch_exceptions=False)
    assert ended.exit_code == 0, ended.stderr
    return results[0]
