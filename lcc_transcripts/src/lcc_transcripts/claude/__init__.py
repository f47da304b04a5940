"""Claude Code: its session files, its plugin's hook, setup and checks."""
