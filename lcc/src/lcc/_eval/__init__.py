"""Replay sessions, and compare what each provider keeps with what the agent used next."""
