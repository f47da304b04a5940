"""Find, load and configure plugins, call them, and decide what they may send."""
