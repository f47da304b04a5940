"""Codex CLI: its rollouts, setup and checks."""

HOOK_EVENT = "summarised"
"""The name by which Codex calls `lcc hook`."""
