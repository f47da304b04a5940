"""lcc inside an agent: the tools that a model calls, the MCP server and the hook."""
