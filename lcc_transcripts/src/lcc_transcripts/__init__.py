"""Readers for Claude Code, Codex CLI, message arrays and plain text."""
