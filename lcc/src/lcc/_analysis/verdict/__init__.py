"""Replay sessions under the window's policy, beside what really happened."""
