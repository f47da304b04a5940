"""lcc's MCP server in a process of its own, and the SDK's client for it."""

import os
import sys
from contextlib import asynccontextmanager

from mcp import ClientSession, StdioServerParameters, stdio_client

SERVER = [sys.executable, "-P", "-m", "lcc", "mcp"]


@asynccontextmanager
async def connected(*options):
    server = StdioServerParameters(
        command=SERVER[0], args=[*SERVER[1:], *options], env=dict(os.environ)
    )
    async with stdio_client(server, sys.__stderr__) as streams, ClientSession(*streams) as client:
        await client.initialize()
        yield client
