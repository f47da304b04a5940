"""What pi and OpenCode share. Each runs a JavaScript adapter, and never rewrites its history."""

EVENTS = ("marks", "pass", "call", "guard")
"""Those that an adapter sends to `lcc hook`. `events.py` has their fields."""
