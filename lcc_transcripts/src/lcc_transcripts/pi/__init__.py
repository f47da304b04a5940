"""pi: a reader for its session files, and a client with an extension."""

CLIENT = "pi"
