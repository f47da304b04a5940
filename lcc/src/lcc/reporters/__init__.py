"""The reporters that come with the host. Each is an ordinary plugin."""
