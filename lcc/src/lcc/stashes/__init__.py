"""The stash backends that come with the host. Each is an ordinary plugin."""
