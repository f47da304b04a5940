"""Codex CLI: its rollouts, setup and checks."""
