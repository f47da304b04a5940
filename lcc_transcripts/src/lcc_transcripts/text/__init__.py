"""Plain text, Markdown and logs."""
