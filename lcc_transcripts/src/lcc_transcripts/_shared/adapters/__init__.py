"""What pi and OpenCode share. Each runs a JavaScript adapter, and never rewrites its history."""
