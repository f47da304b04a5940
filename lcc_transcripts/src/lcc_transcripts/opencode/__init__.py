"""OpenCode 1 and 2: a reader for their exports, and a client with a plugin."""

CLIENT = "opencode"
NO_TOKENS = {"input": 0, "output": 0, "reasoning": 0, "cache": {"read": 0, "write": 0}}
